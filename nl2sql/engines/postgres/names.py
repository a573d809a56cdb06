"""Adding the schemas and the quotes that a query's names need.

PostgreSQL reads `createdAt` as `createdat`, and looks for a table only on its search path. A name that it
would find as it stands is left alone.
"""

import re
import string
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise, takewhile

from sqlglot import exp

from nl2sql.engines.postgres.dialect import POSTGRES
from nl2sql.sql.syntax import Edit, apply_edits, parse, span
from nl2sql.sql.tables import Table, find_table
from nl2sql.sql.text import quote_name

_FOLDING = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def resolve_names(sql: str, tables: Sequence[Table], reserved: Collection[str]) -> str:
    """A query that cannot be parsed is left for the server to judge."""
    tree = parse(sql, POSTGRES)
    try:
        return apply_edits(sql, list(_Names(tables, reserved).edits(tree))) if tree else sql
    except RecursionError:
        return sql


def _folded(name: exp.Expr) -> str:
    return name.name if name.args.get("quoted") else name.name.translate(_FOLDING)


def _match(name: exp.Expr, candidates: Iterable[str]) -> str | None:
    """The candidate that the server would take, or else the one that was meant."""
    alike = [candidate for candidate in candidates if candidate.lower() == name.name.lower()]
    return next((one for one in (_folded(name), name.name, *alike) if one in alike), None)


def _ancestors(node: exp.Expr) -> Iterator[exp.Expr]:
    while node.parent:
        node = node.parent
        yield node


def _sources(owner: exp.Expr) -> list[exp.Expr]:
    """What FROM and its JOINs name, with the brackets around joins taken off."""
    clauses = [owner.args.get("from_"), *owner.args.get("joins", [])]
    found = []
    for source in (clause.this for clause in clauses if clause):
        if isinstance(source, exp.Subquery) and isinstance(source.this, exp.Table) and not source.alias:
            source = source.this
        found += [source, *_sources(source)]
    return found


def _scopes(node: exp.Expr) -> Iterator[list[exp.Expr]]:
    """The sources that a name can see, the nearest SELECT's first."""
    path = [node, *_ancestors(node)]
    around = set(map(id, path))
    for below, select in pairwise(path):
        if isinstance(select, exp.Select) and not isinstance(below, exp.With):
            every = _sources(select)
            own = next((s for s in every if id(s) in around and not s.args.get("joins")), None)
            if not isinstance(own, exp.Subquery):  # A function or a LATERAL sees what comes before it.
                yield list(takewhile(lambda source, own=own: source is not own, every))  # type: ignore[misc]


def _cte(source: exp.Table) -> exp.CTE | None:
    around = set(map(id, _ancestors(source)))
    for node in () if source.db else _ancestors(source):
        if defined := node.args.get("with_"):
            ctes = defined.expressions
            if not defined.args.get("recursive"):  # Within its own definition, the name is still the table's.
                ctes = takewhile(lambda cte: id(cte) not in around, ctes)
            named: dict[str, exp.CTE] = {_folded(cte.args["alias"].this): cte for cte in ctes}
            if name := _match(source.this, named):
                return named[name]
    return None


class _Names:
    def __init__(self, tables: Sequence[Table], reserved: Collection[str]) -> None:
        self._tables = tables
        self._reserved = reserved
        self._columns_of: dict[int, list[str]] = {}
        self._table_of: dict[int, Table | None] = {}

    def edits(self, tree: exp.Expr) -> Iterator[Edit]:
        for node in tree.walk():
            if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
                if cte := _cte(node):
                    yield from self._respelt(node.this, _folded(cte.args["alias"].this))
                elif table := self._table(node):
                    yield from self._table_edits(node.args.get("db"), node.this, table, table.needs_schema)
            elif isinstance(node, exp.Column):
                yield from self._column_edits(node)
            elif isinstance(node, exp.Join):
                names = [name for source in next(_scopes(node), []) for name in self._columns(source)]
                for shared in node.args.get("using") or []:
                    yield from self._respelt(shared, _match(shared, names))

    def _spelt(self, name: str) -> str:
        is_plain = re.fullmatch(r"[a-z_][a-z0-9_]*", name) and name not in self._reserved
        return name if is_plain else quote_name(name)

    def _respelt(self, name: exp.Expr, real: str | None, *, after_dot: bool = False) -> Iterator[Edit]:
        # A bare `user` would be the login's name, not the column.
        is_keyword = real in self._reserved and not name.args.get("quoted") and not after_dot
        if real and "start" in name.meta and (real != _folded(name) or is_keyword):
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
        source = self._qualifying(column) if column.table else None
        if source and not source.alias and (table := self._table(source)):
            yield from self._table_edits(column.args.get("db"), column.args["table"], table, adds=False)
        elif source:
            yield from self._respelt(column.args["table"], self._label(source))
        if not column.is_star:
            yield from self._respelt(column.this, self._real(column), after_dot=bool(column.table))

    def _table(self, source: exp.Expr) -> Table | None:
        if id(source) not in self._table_of:
            self._table_of[id(source)] = None
            if isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier) and not _cte(source):
                self._table_of[id(source)] = find_table(self._tables, _folded(source.this), source.db)
        return self._table_of[id(source)]

    def _label(self, source: exp.Expr) -> str:
        """What the query's columns must call a source."""
        if source.alias:
            return _folded(source.args["alias"].this)
        if table := self._table(source):
            return table.own_name
        cte = _cte(source) if isinstance(source, exp.Table) and source.name else None
        return _folded(cte.args["alias"].this) if cte else source.name

    def _qualifying(self, column: exp.Column) -> exp.Expr | None:
        alike = []
        for source in (source for scope in _scopes(column) for source in scope):
            table = None if source.alias else self._table(source)
            names = [self._label(source), *([table.name] if table else [])]
            if _match(column.args["table"], names) and (
                not column.db or (table and table.schema.lower() == column.db.lower())
            ):
                alike.append(source)
        return min(
            alike, key=lambda source: self._label(source) != _folded(column.args["table"]), default=None
        )

    def _real(self, column: exp.Column) -> str | None:
        if column.table:
            source = self._qualifying(column)
            return _match(column.this, self._columns(source)) if source else None
        scopes = list(_scopes(column))
        names = [[name for source in scope for name in self._columns(source)] for scope in scopes]
        # In `id IN (SELECT id FROM other)`, other's "Id" is meant, though the server takes the outer `id`.
        if isinstance(column.parent, exp.Select) and names and (own := _match(column.this, names[0])):
            return own
        rows = [self._label(source) for scope in scopes for source in scope]  # As in `to_json(users)`.
        return _match(
            column.this, [*self._results_for(column), *(name for own in names for name in own), *rows]
        )

    def _results_for(self, column: exp.Column) -> list[str]:
        """Only a whole term of ORDER BY, GROUP BY or DISTINCT ON can name a column of the result."""
        clause = column.parent
        if isinstance(clause, exp.Ordered | exp.Tuple):
            clause = clause.parent
        query = clause.parent if isinstance(clause, exp.Order | exp.Group | exp.Distinct) else None
        return self._results(query) if isinstance(query, exp.Query) else []

    def _columns(self, source: exp.Expr) -> list[str]:
        if id(source) not in self._columns_of:
            self._columns_of[id(source)] = []  # A recursive WITH comes back here.
            if table := self._table(source):
                own = [column.name for column in table.columns]
            elif isinstance(source, exp.Table) and source.name and (cte := _cte(source)):
                own = self._columns(cte)
            else:
                own = self._results(source)
            alias = source.args.get("alias")
            given = (
                [_folded(c.this if isinstance(c, exp.ColumnDef) else c) for c in alias.columns]
                if alias
                else []
            )
            self._columns_of[id(source)] = given + own[len(given) :]
        return self._columns_of[id(source)]

    def _results(self, query: exp.Expr) -> list[str]:
        while isinstance(query, exp.Subquery | exp.SetOperation | exp.Lateral | exp.CTE):
            query = query.this
        if not isinstance(query, exp.Select):
            return []
        names = []
        for item in query.expressions:
            while isinstance(item, exp.Cast | exp.Paren):  # These keep their column's name.
                item = item.this
            if isinstance(item, exp.Alias):
                names.append(_folded(item.args["alias"]))
            elif isinstance(item, exp.Column) and not item.is_star:
                names.append(self._real(item) or "")
            elif isinstance(item, exp.Column | exp.Star):
                starred = [self._qualifying(item)] if isinstance(item, exp.Column) else _sources(query)
                names += [name for source in starred if source for name in self._columns(source)]
            else:
                names.append("")
        return names
