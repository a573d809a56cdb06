"""A query after one table's column has been renamed. Other columns of that name are left alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.errors import InputError
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.names import Output
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import Edit, apply_edits, span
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
        parsed = ParsedQuery(sql, self.tables, self.dialect)
        if not parsed.is_readable:
            raise InputError(f"the query cannot be parsed, so which {self.old} it means is unknown.")
        return apply_edits(sql, _Renamer(self, parsed).edits())


class _Renamer:
    def __init__(self, rename: Rename, parsed: ParsedQuery) -> None:
        self._rename, self._parsed = rename, parsed
        self._old, self._new = rename.old.lower(), rename.dialect.exact_name(rename.new)

    def edits(self) -> Iterator[Edit]:
        for column in self._parsed.tree.find_all(exp.Column):
            if "start" in column.this.meta:
                yield from self._of_column(column)
        for join in self._parsed.tree.find_all(exp.Join):
            yield from self._of_join(join)

    def _of_column(self, column: exp.Column) -> Iterator[Edit]:
        name, new = column.name.lower(), self._rename.new.lower()
        bound = self._parsed.bind(column) if name in (self._old, new) else None
        if bound is None:
            return
        around = [source for sources in self._parsed.in_reach(column) for source in sources]
        qualifier = self._parsed.qualifier(bound.source) if bound.source and not column.table else ""
        start, end = span(column.this)
        if self._is_renamed(bound.output):
            # The new name may belong to another table or to an alias as well.
            items = column.parent_select.selects if column.parent_select else []
            is_shared = any(self._has(other, new) for other in around)
            is_shared |= sum(map(self._is_renamed_in, around)) > 1
            is_shared |= any(item.alias.lower() == new for item in items)
            yield start, end, (qualifier if is_shared else "") + self._new
        elif name == new and any(map(self._is_renamed_in, around)):
            yield start, start, qualifier

    def _of_join(self, join: exp.Join) -> Iterator[Edit]:
        joined = next(self._parsed.in_reach(join), [])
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
            self._parsed.qualifier(side)
            + (self._new if self._is_renamed_in(side) else self._parsed.text(key))
            for side in sharing
        )
        yield opening.start(), sql.index(")", span(key)[1]) + 1, f"ON {' = '.join(sides)}"

    def _has(self, source: exp.Expr, name: str) -> bool:
        return any(output.name.lower() == name for output in self._parsed.outputs(source))

    def _is_renamed(self, output: Output | None) -> bool:
        """Whether it is the table's column, and goes by its name."""
        return output is not None and (output.named_by, output.name.lower()) == (
            self._rename.table,
            self._old,
        )

    def _is_renamed_in(self, source: exp.Expr) -> bool:
        return any(map(self._is_renamed, self._parsed.outputs(source)))
