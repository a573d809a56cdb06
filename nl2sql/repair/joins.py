"""Joins rebuilt from the keys.

A small model often names the right columns, but takes them from the wrong table, joins on the wrong ones, or
does not join at all. Where the keys leave one shortest way to connect what it named, code can do the rest.
"""

from dataclasses import dataclass, field

from sqlglot import exp

from nl2sql.catalog.keys import Key, shortest_paths
from nl2sql.context import Context
from nl2sql.repair.join_rules import JoinRules, joined_pairs, own_name
from nl2sql.sql.parsed import sources, within
from nl2sql.sql.tables import ColumnRef, Table
from nl2sql.sql.text import display_name, tokens


class NoOneWayError(Exception):
    """Code cannot tell what was meant. A message, if there is one, asks the model to choose."""


def rebuild_joins(sql: str, context: Context) -> str | None:
    """The mended query, or `None` if its joins are in order. A join that an example makes is never wrong."""
    schema, own = context.schema, [example for example in context.examples if example.is_own]
    parsed = schema.parse(sql)
    trusted = {pair for example in own for pair in joined_pairs(schema.parse_as_meant(example.sql or ""))}
    rules = JoinRules(parsed, schema.keys, trusted, context.probes)
    if "CROSS" in (token[0].upper() for token in tokens(sql)):
        return None  # Every pairing was asked for. The parser reads a comma as the same thing.
    changed = [_Select(select, rules).mend() for select in list(parsed.tree.find_all(exp.Select))]
    return parsed.write(parsed.tree) if any(changed) else None


def _name(name: str) -> exp.Identifier:
    return exp.to_identifier(name, quoted=display_name(name) != name)


def _parts(condition: exp.Expr | None) -> list[exp.Expr]:
    if isinstance(condition, exp.And):
        return _parts(condition.this) + _parts(condition.expression)
    return [] if condition is None or condition == exp.true() else [condition]


@dataclass
class _Select:
    select: exp.Select
    rules: JoinRules
    _aliases: dict[str, str] = field(default_factory=dict)
    """Each table to be joined, by its real name, with what the query calls it."""
    _resolved: list[tuple[exp.Column, ColumnRef]] = field(default_factory=list)
    _changed: bool = False

    def mend(self) -> bool:
        select, parsed = self.select, self.rules.parsed
        joins = select.args.get("joins", [])
        named = sources(select)
        real = [table for source in named if (table := parsed.table(source))]
        is_plain = not any(join.side or join.method or join.args.get("using") for join in joins)
        only_tables = all(
            isinstance(s.this, exp.Identifier) and s.name.lower() not in parsed.cte_names for s in named
        )
        has_namesakes = len({(s.text("db"), s.name) for s in named}) > len({s.name for s in named})
        if not (real and only_tables and is_plain) or has_namesakes:
            return False
        for source in named:
            table = parsed.table(source)
            if table and self._aliases.setdefault(table.name, source.alias_or_name) != source.alias_or_name:
                return False  # A table joined twice plays two parts, which only the model knows.
        self._changed = len(self._aliases) < len(named)

        where = _parts(select.args["where"].this if select.args.get("where") else None)
        on = [part for join in joins for part in _parts(join.args.get("on"))]
        links, filters = self._sort_conditions(on, where)
        clauses = [*select.expressions, *filters, *(select.args.get(c) for c in ("group", "having", "order"))]
        inside = {id(column) for clause in filter(None, clauses) for column in clause.find_all(exp.Column)}
        self._resolve_columns([c for c in within(select, exp.Column) if id(c) in inside])

        # A table that nothing reads and no sound condition joins was named in error.
        linked = {ref.table for link in links for pair in link.pairs for ref in pair}
        if self._changed and self._resolved:
            wanted = {ref.table for _, ref in self._resolved} | linked
            has_star = any(not isinstance(star.parent, exp.Column) for star in within(select, exp.Star))
            self._aliases = {t: a for t, a in self._aliases.items() if t in wanted or has_star}
        if not self._changed and self._is_related_otherwise(filters):
            return False
        order = self._connect(links)
        if self._changed:
            self._write(order, filters)
        return self._changed

    def _sort_conditions(self, on: list[exp.Expr], where: list[exp.Expr]) -> tuple[list[Key], list[exp.Expr]]:
        """The sound joins, and the conditions that are no joins."""
        links, filters = [], []
        for part in [*on, *where]:
            sides = [part.this, part.expression] if isinstance(part, exp.EQ) else []
            if not sides or not all(isinstance(s, exp.Column) and not self._is_outer(s) for s in sides):
                filters.append(part)
                continue
            left, right = map(self._as_written, sides)
            is_on = any(part is other for other in on)
            if left and right and left.table != right.table and self.rules.can_join(left, right):
                links.append(Key(((left, right),)))
                for ref in (left, right):
                    self._add(ref.table)
            elif is_on or (not on and self._stands_for_join(left, right)):
                self._changed = True
            else:
                filters.append(part)
        # `ON a.x = b.id AND a.y = b.id` is as the model wrote it, but one table named twice was two joins.
        pairs = [frozenset((link.child, link.parent)) for link in set(links)]
        if len(set(pairs)) < len(pairs) and len(self._aliases) < len(sources(self.select)):
            raise NoOneWayError
        return list(dict.fromkeys(links)), filters

    def _stands_for_join(self, left: ColumnRef | None, right: ColumnRef | None) -> bool:
        """Whether an equality in WHERE was meant as a join, as it is after a comma."""
        if left and right:
            return left.table != right.table and len(self._aliases) <= 2
        known = left or right
        return known is not None and self.rules.is_key(known)

    def _is_related_otherwise(self, filters: list[exp.Expr]) -> bool:
        """Whether a condition that is no plain equality ties two tables together."""
        parsed = self.rules.parsed
        tables = ({ref.table for c in f.find_all(exp.Column) if (ref := parsed.resolve(c))} for f in filters)
        return any(len(found) > 1 for found in tables)

    def _is_outer(self, column: exp.Column) -> bool:
        source = self.rules.parsed.source_of(column)
        return source is not None and source.parent_select is not self.select

    def _named_table(self, column: exp.Column) -> Table | None:
        wanted = column.table.lower()
        real = next((table for table, alias in self._aliases.items() if alias.lower() == wanted), wanted)
        return self.rules.parsed.tables.get(real.lower())

    def _as_written(self, column: exp.Column) -> ColumnRef | None:
        table = self._named_table(column)
        found = table.column(column.name) if table else None
        return ColumnRef(table.name, found.name) if table and found else self.rules.parsed.resolve(column)

    def _add(self, table: str) -> None:
        self._changed |= table not in self._aliases
        self._aliases.setdefault(table, table)

    def _resolve_columns(self, columns: list[exp.Column]) -> None:
        results = {item.alias.lower() for item in self.select.expressions if item.alias}
        # Columns that say which table they are from go first: their tables help to place the others.
        for column in sorted(columns, key=lambda column: not column.table):
            is_result = (
                not column.table and column.name.lower() in results and not column.find_ancestor(exp.Alias)
            )
            # In `id IN (SELECT id FROM other)`, SQL quietly takes the outer `id` if `other` has none.
            is_listed = column.parent is self.select and self.select.find_ancestor(exp.In) is not None
            if is_result or (self._is_outer(column) and not is_listed):
                continue
            outer = self.rules.parsed.resolve(column) if self._is_outer(column) else None
            ref = self._without_join(outer) if outer else self._meant_by(column)
            self._add(ref.table)
            self._resolved.append((column, ref))
        for column, ref in self._resolved:
            alias = self._aliases[ref.table]
            is_right = (
                column.table.lower() in ("", alias.lower()) and column.name.lower() == ref.column.lower()
            )
            holders = [table for table in self._present() if table.column(ref.column)]
            self._changed |= not is_right or (not column.table and len(holders) > 1)

    def _present(self) -> list[Table]:
        return [self.rules.parsed.tables[name.lower()] for name in self._aliases]

    def _meant_by(self, column: exp.Column) -> ColumnRef:
        named, name = self._named_table(column), column.name
        if named and column.is_star:
            return ColumnRef(named.name, "*")
        if named and (own := own_name(named, name)):
            return self._without_join(ColumnRef(named.name, own))
        present = self._present()
        everywhere = [table for table in self.rules.parsed.tables.values() if not table.is_view]
        for found in (
            [ColumnRef(table.name, c.name) for table in present if (c := table.column(name))],
            [ColumnRef(table.name, own) for table in present if not named and (own := own_name(table, name))],
            self._nearest([ColumnRef(t.name, c.name) for t in everywhere if (c := t.column(name))]),
        ):
            if len({self.rules.root(ref) for ref in found}) == 1:
                return found[0]
            if found:
                break
        raise NoOneWayError

    def _without_join(self, ref: ColumnRef) -> ColumnRef:
        """A key's target needs no join to be read: the table that points to it holds the same value."""
        pairs = (pair for key in self.rules.keys for pair in key.pairs if key.child in self._aliases)
        pointers = [child for child, parent in pairs if parent == ref]
        return pointers[0] if len(pointers) == 1 and ref.table not in self._aliases else ref

    def _nearest(self, refs: list[ColumnRef]) -> list[ColumnRef]:
        paths = shortest_paths(self.rules.keys, self._aliases, {ref.table for ref in refs})
        reached = {table for path in paths for table in (path[-1].child, path[-1].parent)}
        return [ref for ref in refs if ref.table in reached]

    def _connect(self, links: list[Key]) -> list[tuple[str, list[Key]]]:
        """The tables in the order of joining, each with its conditions."""
        waiting = list(self._aliases)
        order: dict[str, list[Key]] = {waiting.pop(0): []}
        while waiting:
            ready = [t for t in waiting if any({k.child, k.parent} - set(order) == {t} for k in links)]
            if ready:
                order[ready[0]] = [k for k in links if {k.child, k.parent} - set(order) == {ready[0]}]
            else:
                for key in self._one_path(list(order), waiting):
                    table = key.parent if key.child in order else key.child
                    order[table] = [key]
                    self._add(table)
                self._changed = True
            waiting = [table for table in waiting if table not in order]
        return list(order.items())

    def _one_path(self, joined: list[str], waiting: list[str]) -> list[Key]:
        keys = self.rules.keys
        by_table = [paths for table in waiting if (paths := shortest_paths(keys, joined, [table]))]
        if not by_table:
            raise NoOneWayError
        paths = min(by_table, key=lambda paths: (len(paths[0]), len(paths)))
        if len(paths) > 1:
            ways = "; or ".join(" and ".join(map(str, path)) for path in paths[:4])
            raise NoOneWayError(f"The keys leave several ways to join these tables. Choose one: {ways}.")
        return paths[0]

    def _write(self, order: list[tuple[str, list[Key]]], filters: list[exp.Expr]) -> None:
        def source(table: str) -> exp.Table:
            alias = self._aliases[table]
            named = None if alias.lower() == table.lower() else exp.TableAlias(this=_name(alias))
            return exp.Table(this=_name(table), alias=named)

        def column(ref: ColumnRef) -> exp.Column:
            return exp.Column(this=_name(ref.column), table=_name(self._aliases[ref.table]))

        for node, ref in self._resolved:
            if node.table or len(order) > 1:
                node.set("table", _name(self._aliases[ref.table]))
                node.set("db", None)
            if not node.is_star:
                node.set("this", _name(ref.column))
        joins = [
            exp.Join(
                this=source(table),
                on=exp.and_(*(column(left).eq(column(right)) for key in keys for left, right in key.pairs)),
            )
            for table, keys in order[1:]
        ]
        self.select.set("from_", exp.From(this=source(order[0][0])))
        self.select.set("joins", joins)
        self.select.set("where", exp.Where(this=exp.and_(*filters, copy=False)) if filters else None)
