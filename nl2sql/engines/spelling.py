"""Adding the schemas and the quotes that a query's names need.

An engine looks for a table only on its search path, and PostgreSQL reads `createdAt` as `createdat`. A name
that it would find as it stands is left alone.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from sqlglot import exp

from nl2sql.sql.dialect import Dialect
from nl2sql.sql.names import folded, match
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import Edit, apply_edits, span
from nl2sql.sql.tables import Table
from nl2sql.sql.text import quote_name


def resolve_names(sql: str, tables: Sequence[Table], dialect: Dialect, reserved: Collection[str]) -> str:
    """A query that cannot be parsed is left for the engine to judge."""
    return apply_edits(sql, _Speller(ParsedQuery(sql, tables, dialect), reserved).edits())


class _Speller:
    def __init__(self, parsed: ParsedQuery, reserved: Collection[str]) -> None:
        self._parsed, self._reserved = parsed, reserved

    def edits(self) -> Iterator[Edit]:
        parsed = self._parsed
        for node in parsed.tree.walk():
            if cte := parsed.cte(node):
                yield from self._respelt(node.this, folded(cte.args["alias"].this))
            elif table := parsed.table(node):
                yield from self._table_edits(node.args.get("db"), node.this, table, table.needs_schema)
            elif isinstance(node, exp.Column):
                yield from self._column_edits(node)
            elif isinstance(node, exp.Join):
                names = [o.name for source in next(parsed.in_reach(node), []) for o in parsed.outputs(source)]
                for shared in node.args.get("using") or []:
                    yield from self._respelt(shared, match(shared, names))

    def _spelt(self, name: str) -> str:
        is_plain = re.fullmatch(r"[a-z_][a-z0-9_]*", name) and name not in self._reserved
        return name if is_plain else quote_name(name)

    def _respelt(self, name: exp.Expr, real: str | None, *, after_dot: bool = False) -> Iterator[Edit]:
        # A bare `user` would be the login's name, not the column.
        is_keyword = (real or "").lower() in self._reserved and not name.args.get("quoted") and not after_dot
        read_as = (
            real if self._parsed.dialect.ignores_case_of_names and match(name, [real or ""]) else folded(name)
        )
        if real and "start" in name.meta and (real != read_as or is_keyword):
            yield *span(name), self._spelt(real)

    def _table_edits(
        self, schema: exp.Expr | None, name: exp.Expr, table: Table, adds: bool
    ) -> Iterator[Edit]:
        if schema:
            yield from self._respelt(schema, table.schema)
        elif "start" in name.meta and (adds or name.name.lower() != table.own_name.lower()):
            yield *span(name), f"{self._spelt(table.schema)}.{self._spelt(table.own_name)}"
            return
        yield from self._respelt(name, table.own_name, after_dot=bool(schema))

    def _column_edits(self, column: exp.Column) -> Iterator[Edit]:
        parsed, bound = self._parsed, self._parsed.bind(column)
        if column.table and bound and bound.source:
            table = None if bound.source.alias else parsed.table(bound.source)
            if table:
                yield from self._table_edits(column.args.get("db"), column.args["table"], table, adds=False)
            else:
                yield from self._respelt(column.args["table"], parsed.label(bound.source))
        if not column.is_star:
            yield from self._respelt(column.this, self._real(column), after_dot=bool(column.table))

    def _real(self, column: exp.Column) -> str | None:
        parsed, bound = self._parsed, self._parsed.bind(column)
        meant = bound.output.name if bound and bound.output else None
        if column.table:
            return meant
        sources = [source for scope in parsed.in_reach(column) for source in scope]
        rows = list(map(parsed.label, sources))  # As in `to_json(users)`.
        # In `id IN (SELECT id FROM other)`, other's "Id" is meant, though the server takes the outer `id`.
        is_settled = meant and (isinstance(column.parent, exp.Select) or not (bound and bound.source))
        others = [] if is_settled else [o.name for source in sources for o in parsed.outputs(source)] + rows
        return match(column.this, [*filter(None, [meant]), *others])
