"""Joins rebuilt from the keys.

A small model often names the right columns, but takes them from the wrong table, joins on the wrong ones, or
does not join at all. Where the keys leave one shortest way to connect what it named, code can do the rest.
"""

from dataclasses import dataclass, field

from sqlglot import exp

from nl2sql.catalog.keys import Key, shortest_paths
from nl2sql.context import Context
from nl2sql.repair.join_rules import JoinRules, joined_pairs, own_name
from nl2sql.sql.parsed import conjuncts, within
from nl2sql.sql.positions import Edit, span
from nl2sql.sql.tables import ColumnRef, Table
from nl2sql.sql.text import display_name, tokens


class NoOneWayError(Exception):
    """Code cannot tell what was meant. A message, if there is one, asks the model to choose."""


def rebuild_joins(sql: str, context: Context) -> str | None:
    """The mended query, or `None` if its joins are in order. A join that an example makes is never wrong."""
    if "CROSS" in (token[0].upper() for token in tokens(sql)):
        return None  # Every pairing was asked for. The parser reads a comma as the same thing.
    schema, own = context.schema, [example for example in context.examples if example.is_own]
    parsed = schema.parse(sql)
    trusted = {pair for example in own for pair in joined_pairs(schema.parse_as_meant(example.sql or ""))}
    # One SELECT at a time, as a condition that is moved may hold another.
    for _ in list(parsed.tree.find_all(exp.Select)):
        rules = JoinRules(parsed, schema.keys, trusted, context.probes)
        mendings = (_Select(select, rules).edits() for select in parsed.tree.find_all(exp.Select))
        if not (edits := next(filter(None, mendings), None)):
            break
        parsed = parsed.edited(edits)
    return None if parsed.sql == sql else parsed.sql


@dataclass
class _Select:
    select: exp.Select
    rules: JoinRules
    _aliases: dict[str, str] = field(default_factory=dict)
    """Each table to be joined, by its real name, with what the query calls it."""
    _resolved: list[tuple[exp.Column, ColumnRef]] = field(default_factory=list)
    _changed: bool = False

    def edits(self) -> list[Edit]:
        select, parsed = self.select, self.rules.parsed
        joins, named = select.args.get("joins", []), parsed.sources(select)
        is_plain = not any(join.side or join.method or join.args.get("using") for join in joins)
        only_tables = all(
            isinstance(s.this, exp.Identifier)
            and isinstance(s.parent, exp.From | exp.Join)
            and s.parent.parent is select
            and s.name.lower() not in parsed.cte_names
            for s in named
        )
        has_namesakes = len({(s.text("db"), s.name) for s in named}) > len({s.name for s in named})
        has_tables = select.args.get("from_") and any(map(parsed.table, named))
        if not (has_tables and only_tables and is_plain) or has_namesakes:
            return []
        for source in named:
            table = parsed.table(source)
            if table and self._aliases.setdefault(table.name, source.alias_or_name) != source.alias_or_name:
                return []  # A table joined twice plays two parts, which only the model knows.
        self._changed = len(self._aliases) < len(named)

        on = [part for join in joins for part in conjuncts(join.args.get("on"))]
        links, filters = self._sort_conditions(on, conjuncts(select.args.get("where")))
        clauses = [*select.expressions, *filters, *(select.args.get(c) for c in ("group", "having", "order"))]
        inside = {id(column) for clause in filter(None, clauses) for column in clause.find_all(exp.Column)}
        self._resolve_columns([c for c in within(select, exp.Column) if id(c) in inside])

        if self._changed and self._resolved:
            self._drop_strays(links)
        if not self._changed and any(len(self._tables_of(part)) > 1 for part in filters):
            return []
        # A join that is no plain equality, as on a range of dates, must not gain a key.
        if any(not _are_linked(self._tables_of(part), links) for part in filters if _is_among(part, on)):
            raise NoOneWayError
        order = self._connect(links)
        return self._write(order, links, filters) if self._changed else []

    def _sort_conditions(self, on: list[exp.Expr], where: list[exp.Expr]) -> tuple[list[Key], list[exp.Expr]]:
        """The sound joins, and the conditions that are no joins."""
        links, filters, doubted = [], [], []
        for part in [*on, *where]:
            sides = [part.this, part.expression] if isinstance(part, exp.EQ) else []
            if not sides or not all(isinstance(s, exp.Column) and not self._is_outer(s) for s in sides):
                filters.append(part)
                continue
            left, right = map(self._as_written, sides)
            if left and right and left.table != right.table and self.rules.can_join(left, right):
                links.append(Key(((left, right),)))
                for ref in (left, right):
                    self._add(ref.table)
            elif _is_among(part, on) or (not on and self._stands_for_join(left, right)):
                doubted.append((part, left, right))
            else:
                filters.append(part)
        by_key = [part for part, *refs in doubted if any(map(self.rules.is_key, filter(None, refs)))]
        for part, left, right in doubted:
            # Beside a join by a key, or within one table, an equality only narrows the rows.
            is_beside = bool(by_key) and not _is_among(part, by_key)
            if (
                left
                and right
                and (is_beside or _are_linked({left.table, right.table}, links))
                and self._runs(part)
            ):
                filters.append(part)
            else:
                self._changed = True
        # `ON a.x = b.id AND a.y = b.id` is as the model wrote it, but one table named twice was two joins.
        pairs = [frozenset((link.child, link.parent)) for link in set(links)]
        if len(set(pairs)) < len(pairs) and len(self._aliases) < len(self.rules.parsed.sources(self.select)):
            raise NoOneWayError
        return list(dict.fromkeys(links)), sorted(filters, key=span)

    def _drop_strays(self, links: list[Key]) -> None:
        """A table that nothing reads, and that nothing could join, was named in error."""
        wanted = {ref.table for _, ref in self._resolved}
        if all(isinstance(star.parent, exp.Column) for star in within(self.select, exp.Star)):
            ways = [*self.rules.keys, *links]
            kept = wanted | {table for table in self._aliases if shortest_paths(ways, wanted, [table])}
            self._aliases = {table: alias for table, alias in self._aliases.items() if table in kept}

    def _runs(self, equality: exp.Expr) -> bool:
        return all(map(self.rules.parsed.resolve, equality.find_all(exp.Column)))

    def _stands_for_join(self, left: ColumnRef | None, right: ColumnRef | None) -> bool:
        """Whether an equality in WHERE was meant as a join, as it is after a comma."""
        if left and right:
            return left.table != right.table and len(self._aliases) <= 2
        known = left or right
        return known is not None and self.rules.is_key(known)

    def _tables_of(self, condition: exp.Expr) -> set[str]:
        """Those of this SELECT that a condition reads."""
        parsed = self.rules.parsed
        sources = (parsed.source_of(column) for column in condition.find_all(exp.Column))
        return {
            table.name for s in sources if s and s.parent_select is self.select and (table := parsed.table(s))
        }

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
        if table and found:
            return ColumnRef(table.name, found.name)
        return self.rules.parsed.resolve(column) if self.rules.parsed.source_of(column) else None

    def _add(self, table: str) -> None:
        self._changed |= table not in self._aliases
        self._aliases.setdefault(table, table)

    def _resolve_columns(self, columns: list[exp.Column]) -> None:
        # Columns that say which table they are from go first: their tables help to place the others.
        for column in sorted(columns, key=lambda column: not column.table):
            is_result = (bound := self.rules.parsed.bind(column)) is not None and bound.source is None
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

    def _connect(self, links: list[Key]) -> list[str]:
        """The tables in the order of joining. The keys that this takes are added to `links`."""
        waiting = list(self._aliases)
        order = [waiting.pop(0)]
        while waiting:
            if ready := [t for t in waiting if any({k.child, k.parent} - set(order) == {t} for k in links)]:
                order.append(ready[0])
            else:
                for key in self._one_path(order, waiting):
                    order.append(key.parent if key.child in order else key.child)
                    links.append(key)
                    self._add(order[-1])
                self._changed = True
            waiting = [table for table in waiting if table not in order]
        return order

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

    def _write(self, order: list[str], links: list[Key], filters: list[exp.Expr]) -> list[Edit]:
        """FROM and WHERE are written anew. Elsewhere only the columns' names change."""
        parsed = self.rules.parsed

        def source(table: str) -> str:
            alias = self._aliases[table]
            return display_name(table) + (
                "" if alias.lower() == table.lower() else f" AS {display_name(alias)}"
            )

        def column(ref: ColumnRef, *, qualified: bool = True) -> str:
            name = "*" if ref.column == "*" else display_name(ref.column)
            return f"{display_name(self._aliases[ref.table])}.{name}" if qualified else name

        def condition(part: exp.Expr) -> str:
            text = parsed.text(part, renamed)
            return f"({text})" if isinstance(part, exp.Or) and len(filters) > 1 else text

        renamed = [
            (*span(node), column(ref, qualified=bool(node.table) or len(order) > 1))
            for node, ref in self._resolved
        ]
        text = f"FROM {source(order[0])}"
        for number, table in enumerate(order[1:], 1):
            keys = [key for key in links if {key.child, key.parent} - set(order[:number]) == {table}]
            on = " AND ".join(
                f"{column(left)} = {column(right)}" for key in keys for left, right in key.pairs
            )
            text += f" JOIN {source(table)} ON {on}"
        text += f" WHERE {' AND '.join(map(condition, filters))}" if filters else ""
        arguments = self.select.args
        start, end = (
            span(arguments["from_"])[0],
            span(arguments.get("where") or [arguments["from_"], *arguments.get("joins", [])][-1])[1],
        )
        return [(start, end, text), *(edit for edit in renamed if not start <= edit[0] < end)]


def _is_among(part: exp.Expr, parts: list[exp.Expr]) -> bool:
    return any(part is other for other in parts)


def _are_linked(tables: set[str], links: list[Key]) -> bool:
    first, *others = sorted(tables) or [""]
    return all(shortest_paths(links, [first], [other]) for other in others)
