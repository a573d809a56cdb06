"""From a query in plain names to one that the database runs.

A table that help.yaml changes is replaced by a subquery of the columns that may be seen. The engine then does
the resolving, so no `*`, join or filter can reach a hidden column.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from nl2sql.catalog.schema import Schema
from nl2sql.engines import name_errors
from nl2sql.engines.base import Cursor, Engine
from nl2sql.engines.statement import only_statement
from nl2sql.errors import QueryError
from nl2sql.sql.names import Names
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import Edit, apply_edits, span
from nl2sql.sql.tables import Column, Table
from nl2sql.sql.text import tokens, unquote

_INDEX_HINT = re.compile(r"\s+(NOT\s+INDEXED|INDEXED\s+BY)\b", re.IGNORECASE)
_HIDING = "help.yaml hides some of the data, so"


def start(engine: Engine, schema: Schema, sql: str, seconds: float | None = None) -> Cursor:
    if schema.is_as_stored:
        return engine.execute(sql, seconds=seconds)
    only_statement(sql)
    cursor = engine.execute(_in_real_names(sql, schema), schema.tables, seconds=seconds)
    if schema.hides_any(cursor.columns_read):  # The engine's own account, should it differ from the parser's.
        cursor.rows.close()
        raise QueryError(f"{_HIDING} this query was not run. Name the columns that you need.")
    return cursor


def _in_real_names(sql: str, schema: Schema) -> str:
    parsed = schema.parse(sql)
    if schema.hides:
        _refuse_detours(parsed)
    return apply_edits(sql, _StandIns(parsed, schema).edits())


def _refuse_detours(parsed: ParsedQuery) -> None:
    found = list(tokens(parsed.sql))
    for token, following in zip(found, [*(later[0] for later in found[1:]), ""], strict=True):
        name = unquote(token[0]).lower()
        is_call = following == "(" and token.lastgroup != "string"
        if is_call and parsed.dialect.bypassing_functions.fullmatch(name):
            raise QueryError(f"{_HIDING} {name} may not be used.")
    if parsed.dialect.obscures_names(parsed.sql):
        raise QueryError(f"{_HIDING} a query must name its tables and columns plainly, in a SELECT.")
    if not (parsed.selected() or isinstance(parsed.tree, exp.Values | exp.SetOperation)):
        raise QueryError(
            f"This does not read as one SELECT statement, or is nested too deeply, and {_HIDING} it was not "
            "run. Check its syntax."
        )


class _StandIns:
    def __init__(self, parsed: ParsedQuery, schema: Schema) -> None:
        self._parsed, self._schema = parsed, schema
        self._named = {identifier.name.lower() for identifier in parsed.tree.find_all(exp.Identifier)}
        self._after: dict[str, set[str]] = defaultdict(set)
        """The names that are written after each qualifier, and after none."""
        for column in parsed.tree.find_all(exp.Column):
            self._after[column.table.lower()].add(column.name.lower())
        self._meant: dict[int, set[str]] = defaultdict(set)
        for source, name in self._names_sought():
            self._meant[id(source)].add(name.lower())

    def edits(self) -> Iterator[Edit]:
        parsed = self._parsed
        for source in parsed.tree.find_all(exp.Table):
            if (
                not isinstance(source.this, exp.Identifier)
                or source.arg_key == "indexed"
                or parsed.cte(source)
            ):
                continue
            table = parsed.table(source)
            if self._schema.hides and table is None:
                raise name_errors.unknown_table(source.name, self._schema.tables)
            columns = self._columns(source, table) if table else []
            if columns:
                begin, end = span(source.parts[0])[0], span(source.this)[1]
                alias = "" if source.alias else f" AS {parsed.text(source.this)}"
                yield begin, end, f"(SELECT {', '.join(columns)} FROM {parsed.sql[begin:end]}){alias}"
            # A subquery takes no hint, and a hidden column's index would give away its order.
            if (columns or self._schema.hides) and (index := source.args.get("indexed")) is not None:
                hint = _INDEX_HINT.search(parsed.sql, span(source.this)[1])
                yield from [(hint.start(), span(index.this)[1] if index else hint.end(), "")] if hint else []

    def _names_sought(self) -> Iterator[tuple[exp.Expr, str]]:
        """The names looked for in each source. One that meant something before help.yaml still means that."""
        parsed = self._parsed
        read = {
            table.name: table for node in parsed.tree.find_all(exp.Table) if (table := parsed.table(node))
        }
        before = Names(
            parsed.tree, list(map(_as_stored, read.values())), sees_later_ctes=parsed.dialect.sees_later_ctes
        )
        for column in parsed.tree.find_all(exp.Column):
            source = parsed.source_of(column)
            if source is None or column.table:
                yield from [(source, column.name)] if source else []
                continue
            beside = next(group for group in parsed.in_reach(column) if any(one is source for one in group))
            older = before.bind(column)
            if not (
                older and older.output and (not older.source or any(one is older.source for one in beside))
            ):
                yield from ((one, column.name) for one in beside)  # If two have it, the engine says so.
        for join in parsed.tree.find_all(exp.Join):
            for shared in join.args.get("using") or []:
                yield from ((source, shared.name) for source in next(parsed.in_reach(join), []))

    def _columns(self, source: exp.Table, table: Table) -> list[str]:
        """Those of the subquery that must take a table's place. None if the table can stay."""
        named, dialect = self._named, self._schema.dialect
        added = [column for column in table.columns if column.real_name or column.expression]
        wanted = [column for column in added if column.name.lower() in self._meant[id(source)]]
        hidden, is_whole = self._schema.hidden_in(table.name), self._is_read_whole(source, table)
        if not (wanted or hidden & named or (is_whole and (hidden or added))):
            return []

        name, columns = dialect.exact_name, []
        for column in table.columns:
            real = "" if column.expression else column.real_name or column.name
            is_real = real.lower() in named or (is_whole and column not in added)
            if real and is_real:
                columns.append(name(real))
            if column in wanted or (is_whole and not is_real):
                columns.append(f"{column.expression or name(real)} AS {name(column.name)}")
        columns += [f"{n} AS {n}" for n in dialect.row_columns if n in named and not table.column(n)]
        return columns or ["1 AS present"]

    def _is_read_whole(self, source: exp.Table, table: Table) -> bool:
        """Through `*`, a NATURAL JOIN, names given by position, or PostgreSQL's use of a row as a value."""
        select, alias = source.parent_select, source.alias_or_name.lower()
        if (
            select is None
            or source.alias_column_names
            or any(isinstance(i, exp.Star) for i in select.selects)
        ):
            return True
        if any(join.method == "NATURAL" for join in select.find_all(exp.Join)):
            return True
        if isinstance(source.find_ancestor(exp.Select, exp.Subquery), exp.Subquery):  # In a bracketed join.
            return True
        # PostgreSQL reads `users.to_json` as `to_json(users)`.
        is_value = any(alias in names for names in self._after.values()) and not table.column(alias)
        return is_value or not all(map(table.column, self._after.get(alias, ())))


def _as_stored(table: Table) -> Table:
    own = (Column(column.real_name or column.name, "") for column in table.columns if not column.expression)
    return replace(table, columns=tuple(own))


def respelt(sql: str, schema: Schema, *, real: bool) -> str:
    """The query with each renamed column under its real name, or else under its plain one."""
    if not any(column.real_name for table in schema.tables for column in table.columns):
        return sql
    parsed, edits = schema.parse(sql), []
    for node in parsed.tree.find_all(exp.Column):
        table = parsed.table(parsed.source_of(node))
        column = table.column(node.name) if table else None
        if column and column.real_name and "start" in node.this.meta:
            name = schema.dialect.exact_name(column.real_name if real else column.name)
            edits.append((*span(node.this), name))
    return apply_edits(sql, edits)
