"""A query after one table's column has been renamed. Other columns of that name are left alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.errors import InputError
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.parsed import ParsedQuery, sources
from nl2sql.sql.syntax import Edit, apply_edits, parse, selects_around, span
from nl2sql.sql.tables import Table
from nl2sql.words import has_word


@dataclass(frozen=True)
class Rename:
    tables: Sequence[Table]
    """As they were before."""
    dialect: Dialect
    table: str
    old: str
    new: str

    def in_query(self, sql: str) -> str:
        may_change = any(has_word(sql, name) for name in (self.old, self.new, "natural"))
        if not (may_change and has_word(sql, self.table.rpartition(".")[2])):
            return sql
        if parse(sql, self.dialect) is None:
            raise InputError(f"the query cannot be parsed, so which {self.old} it means is unknown.")
        return apply_edits(sql, list(_Renamer(self, ParsedQuery(sql, self.tables, self.dialect)).edits()))


class _Renamer:
    def __init__(self, rename: Rename, parsed: ParsedQuery) -> None:
        self._rename, self._parsed = rename, parsed
        self._old, self._new = rename.old.lower(), rename.dialect.exact_name(rename.new)
        self._within: set[int] = set()
        """The subqueries that are being looked into, as a recursive one holds itself."""

    def edits(self) -> Iterator[Edit]:
        for column in self._parsed.tree.find_all(exp.Column):
            if "start" in column.this.meta:
                yield from self._of_column(column)
        for join in self._parsed.tree.find_all(exp.Join):
            yield from self._of_join(join)

    def _of_column(self, column: exp.Column) -> Iterator[Edit]:
        name, new = column.name.lower(), self._rename.new.lower()
        source = self._source_of(column) if name in (self._old, new) else None
        if source is None:
            return
        around = [other for select in selects_around(column) for other in sources(select)]
        start, end = span(column.this)
        if name == self._old and self._is_renamed_in(source):
            # The new name may belong to another table or to an alias as well.
            items = column.parent_select.selects if column.parent_select else []
            is_shared = any(self._has(other, new) for other in around)
            is_shared |= sum(map(self._is_renamed_in, around)) > 1
            is_shared |= any(item.alias.lower() == new for item in items)
            yield start, end, (self._qualifier(source) if is_shared and not column.table else "") + self._new
        elif name == new and not column.table and any(map(self._is_renamed_in, around)):
            yield start, start, self._qualifier(source)

    def _of_join(self, join: exp.Join) -> Iterator[Edit]:
        joined = sources(join.parent) if isinstance(join.parent, exp.Select) else []
        joined = joined[: next((n + 1 for n, one in enumerate(joined) if one is join.this), 0)]
        sharing = [source for source in joined if self._has(source, self._old)]
        is_involved = any(map(self._is_renamed_in, joined))
        if join.method == "NATURAL" and is_involved:
            if len(sharing) > 1 or any(self._has(source, self._rename.new.lower()) for source in joined):
                raise InputError("its NATURAL JOIN would match other columns. Write it with ON first.")
            return
        using = [name.this if isinstance(name, exp.Column) else name for name in join.args.get("using") or []]
        if not (is_involved and self._old in (name.name.lower() for name in using)):
            return
        sql, key = self._parsed.sql, using[0]
        opening = re.search(r"using\s*\(\s*\Z", sql[: span(key)[0]], re.IGNORECASE)
        if not opening or join.side in ("RIGHT", "FULL") or len(using) > 1 or len(sharing) != 2:
            raise InputError(f"it joins with USING ({self._rename.old}). Write that with ON first.")
        sides = (
            self._qualifier(side) + (self._new if self._is_renamed_in(side) else _text(key, sql))
            for side in sharing
        )
        yield opening.start(), sql.index(")", span(key)[1]) + 1, f"ON {' = '.join(sides)}"

    def _qualifier(self, source: exp.Expr) -> str:
        name = source.args["alias"].this if source.alias else source.this
        return f"{_text(name, self._parsed.sql)}." if isinstance(name, exp.Identifier) else ""

    def _source_of(self, column: exp.Column) -> exp.Expr | None:
        name, selects = column.name.lower(), list(selects_around(column))
        if isinstance(owner := column.find_ancestor(exp.Select, exp.SetOperation), exp.SetOperation):
            return owner if name in map(str.lower, owner.named_selects) else None  # In a UNION's ORDER BY.
        is_sort_key = isinstance(column.parent, exp.Ordered) and column.parent.parent.parent is owner  # type: ignore[union-attr]
        if is_sort_key and not column.table and any(i.alias.lower() == name for i in selects[0].selects):
            return None
        for source in (source for select in selects for source in sources(select)):
            if (
                source.alias_or_name.lower() == column.table.lower()
                if column.table
                else self._has(source, name)
            ):
                return source
        return None

    def _has(self, source: exp.Expr, name: str) -> bool:
        return self._origin(source, name) is not None

    def _is_renamed_in(self, source: exp.Expr) -> bool:
        """Whether its column of the old name will go by the new one."""
        return self._origin(source, self._old) == self._rename.table

    def _origin(self, source: exp.Expr, name: str) -> str | None:
        """The table that a source's column has its name from, or "" if the query itself gives that name."""
        if table := self._parsed.table(source):
            return table.name if table.column(name) else None
        if isinstance(source, exp.Table):
            ctes = self._parsed.tree.find_all(exp.CTE)
            source = next((cte for cte in ctes if cte.alias.lower() == source.name.lower()), source)
        if source.alias_column_names:
            return "" if name in map(str.lower, source.alias_column_names) else None
        select: exp.Expr | None = source
        while isinstance(select, exp.CTE | exp.Subquery | exp.SetOperation):
            select = select.this
        if not isinstance(select, exp.Select) or id(select) in self._within:
            return None
        self._within.add(id(select))
        found = next((one for one in self._origins(select, name) if one is not None), None)
        self._within.remove(id(select))
        return found

    def _origins(self, select: exp.Select, name: str) -> Iterator[str | None]:
        for item in select.selects:
            if item.is_star:
                covered = (one for one in sources(select) if item.text("table") in ("", one.alias_or_name))
                yield from (self._origin(source, name) for source in covered)
            elif item.alias_or_name.lower() == name:
                source = self._source_of(item) if isinstance(item, exp.Column) else None
                yield (self._origin(source, name) or "") if source else ""


def _text(name: exp.Expr, sql: str) -> str:
    return sql[slice(*span(name))]
