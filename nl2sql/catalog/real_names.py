"""From a query in plain names to one that the database runs.

A table that help.yaml changes is replaced by a subquery of the columns that may be seen. The engine then does
the resolving, so no `*`, join or filter can reach a hidden column.
"""

from sqlglot import exp

from nl2sql.catalog.schema import Schema
from nl2sql.engines import name_errors
from nl2sql.engines.base import Cursor, Engine
from nl2sql.engines.statement import only_statement
from nl2sql.errors import QueryError
from nl2sql.sql.parsed import ParsedQuery, sources
from nl2sql.sql.syntax import Edit, apply_edits, span
from nl2sql.sql.tables import Column, Table, find_table
from nl2sql.sql.text import tokens, unquote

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
    edits: list[Edit] = []
    for source in parsed.tree.find_all(exp.Table):
        if not isinstance(source.this, exp.Identifier) or _is_cte(source):
            continue
        table = find_table(schema.tables, source.name, source.db)
        if schema.hides and table is None:
            raise name_errors.unknown_table(source.name, schema.tables)
        if table and (columns := _stand_in(source, table, parsed, schema)):
            edits += _replacement(source, columns, parsed)
    return apply_edits(sql, edits)


def _refuse_detours(parsed: ParsedQuery) -> None:
    found = list(tokens(parsed.sql))
    for token, following in zip(found, [*(later[0] for later in found[1:]), ""], strict=True):
        name = unquote(token[0]).lower()
        is_call = following == "(" and token.lastgroup != "string"
        if is_call and parsed.dialect.bypassing_functions.fullmatch(name):
            raise QueryError(f"{_HIDING} {name} may not be used.")
    if parsed.dialect.obscures_names(parsed.sql):
        raise QueryError(f"{_HIDING} a query must name its tables and columns plainly, in a SELECT.")
    if not (isinstance(parsed.tree, exp.Query) and parsed.tree.selects):
        raise QueryError(
            f"This does not read as one SELECT statement, and {_HIDING} it was not run. Check its syntax."
        )


def _is_cte(source: exp.Table) -> bool:
    """Whether a WITH that is in reach defines the name. Within its own definition it is still the table."""
    node: exp.Expr = source
    while node.parent and not source.db:
        defined = node.parent if isinstance(node.parent, exp.With) else node.parent.args.get("with_")
        if defined and defined is not node:
            is_inside = defined is node.parent and not defined.args.get("recursive")
            for cte in defined.expressions[: node.index] if is_inside else defined.expressions:
                if _folded(cte.args["alias"].this) == _folded(source.this):
                    return True
        node = node.parent
    return False


def _folded(name: exp.Identifier) -> str:
    return name.name if name.quoted else name.name.lower()


def _stand_in(source: exp.Table, table: Table, parsed: ParsedQuery, schema: Schema) -> list[str]:
    """The columns of the subquery that must take a table's place. None if the table can stay."""
    named = {identifier.name.lower() for identifier in parsed.tree.find_all(exp.Identifier)}
    added = [column for column in table.columns if column.real_name or column.expression]
    wanted = [column for column in added if _is_meant(column.name.lower(), source, parsed)]
    hidden, is_whole = schema.hidden_in(table.name), _is_read_whole(source, table, parsed)
    if not (wanted or hidden & named or (is_whole and (hidden or added))):
        return []

    name = schema.dialect.exact_name
    columns = []
    for column in table.columns:
        real = "" if column.expression else column.real_name or column.name
        is_real = real.lower() in named or (is_whole and column not in added)
        if real and is_real:
            columns.append(name(real))
        if column in wanted or (is_whole and not is_real):
            columns.append(f"{column.expression or name(real)} AS {name(column.name)}")
    columns += [f"{n} AS {n}" for n in schema.dialect.row_columns if n in named and not table.column(n)]
    return columns or ["1 AS present"]


def _is_meant(name: str, source: exp.Table, parsed: ParsedQuery) -> bool:
    """Whether the query uses an added name. One that meant something before it was added still means that."""
    for identifier in parsed.tree.find_all(exp.Identifier):
        node = identifier.parent
        if identifier.name.lower() != name:
            continue
        if isinstance(node, exp.Join):  # In USING.
            return True
        if isinstance(node, exp.Column) and node.this is identifier:
            if node.table.lower() == source.alias_or_name.lower():
                return True
            if not node.table and not _has_older_meaning(node, parsed):
                return True
    return False


def _has_older_meaning(node: exp.Column, parsed: ParsedQuery) -> bool:
    select, name = node.parent_select, node.name.lower()
    if select is None:
        return False
    is_selected = any(node is inner for item in select.selects for inner in item.find_all(exp.Column))
    if not is_selected and any(item.alias.lower() == name for item in select.selects):
        return True
    for source in sources(select):
        column = table.column(name) if (table := parsed.table(source)) else None
        if column and not column.expression and (column.real_name or column.name).lower() == name:
            return True
    return False


def _is_read_whole(source: exp.Table, table: Table, parsed: ParsedQuery) -> bool:
    """Through `*`, a NATURAL JOIN, names given by position, or PostgreSQL's use of a row as a value."""
    select, alias = source.parent_select, source.alias_or_name.lower()
    if (
        select is None
        or source.alias_column_names
        or any(isinstance(item, exp.Star) for item in select.selects)
    ):
        return True
    if any(join.method == "NATURAL" for join in select.find_all(exp.Join)):
        return True
    if isinstance(source.find_ancestor(exp.Select, exp.Subquery), exp.Subquery):  # In a bracketed join.
        return True
    for column in parsed.tree.find_all(exp.Column):
        # PostgreSQL reads `users.to_json` as `to_json(users)`.
        if column.table.lower() == alias and not table.column(column.name):
            return True
        if column.name.lower() == alias and not table.column(alias):
            return True
    return False


def _replacement(source: exp.Table, columns: list[str], parsed: ParsedQuery) -> list[Edit]:
    sql = parsed.sql
    begin, end = span(source.parts[0])[0], span(source.this)[1]
    alias = "" if source.alias else f" AS {sql[span(source.this)[0] : end]}"
    return [(begin, end, f"(SELECT {', '.join(columns)} FROM {sql[begin:end]}){alias}")]


def respelt(sql: str, schema: Schema, *, real: bool) -> str:
    """The query with each renamed column under its real name, or else under its plain one."""
    if not any(column.real_name for table in schema.tables for column in table.columns):
        return sql
    parsed, edits = schema.parse(sql), []
    for node in parsed.tree.find_all(exp.Column):
        source = parsed.source_of(node)
        table = parsed.table(source) if source else None
        column: Column | None = table.column(node.name) if table else None
        if column and column.real_name and "start" in node.this.meta:
            name = schema.dialect.exact_name(column.real_name if real else column.name)
            edits.append((*span(node.this), name))
    return apply_edits(sql, edits)
