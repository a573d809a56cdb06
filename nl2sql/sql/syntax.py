"""Questions about a query that need its syntax tree. Rewrites keep the author's spelling and layout."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence

import sqlglot
from sqlglot import exp

from nl2sql.sql.dialect import Dialect
from nl2sql.sql.text import normalise, quote_string, split_first_statement

# sqlglot logs a warning for syntax that it does not know. The engine is the judge of that.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

_COMPARISONS = (
    *(exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE),
    *(exp.Like, exp.Glob, exp.Is, exp.In, exp.Between),
)
# Between them, these read enough of any engine's SQL to tell its names and clauses.
_ANY_GRAMMAR = ("sqlite", "postgres")
Edit = tuple[int, int, str]


def parse(sql: str, dialect: Dialect | None = None) -> exp.Expr | None:
    grammars = [dialect.grammar] if dialect else _ANY_GRAMMAR
    return next((tree for grammar in grammars if (tree := _parse(sql, grammar))), None)


def _parse(sql: str, grammar: str) -> exp.Expr | None:
    try:
        tree = sqlglot.parse_one(split_first_statement(sql)[0], read=grammar)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    # PostgreSQL's E'...' and $$...$$ are strings like any other.
    for text in list(tree.find_all(exp.ByteString, exp.RawString)):
        text.replace(exp.Literal.string(text.name)).meta.update(text.meta)
    return tree


def span(identifier: exp.Expr) -> tuple[int, int]:
    return identifier.meta["start"], identifier.meta["end"] + 1


def apply_edits(sql: str, edits: list[Edit]) -> str:
    for start, end, text in sorted(edits, reverse=True):
        sql = sql[:start] + text + sql[end:]
    return sql


def table_names(sql: str, dialect: Dialect | None = None) -> dict[str, str]:
    """The tables that a query names, by the lower-case name or alias that it knows each by."""
    tree = parse(sql, dialect)
    return {table.alias_or_name.lower(): table.name for table in tree.find_all(exp.Table)} if tree else {}


def is_ordered(sql: str) -> bool:
    """Whether the query itself, not a subquery or a window, sorts its rows."""
    tree = parse(sql)
    return bool(tree and tree.args.get("order"))


def canonical(sql: str, dialect: Dialect) -> str:
    """One spelling for queries that differ only in layout, case, quoting, `T1` aliases and optional words."""
    tree = parse(without_numbered_aliases(sql), dialect)
    if tree is None:
        return normalise(sql)
    for join in tree.find_all(exp.Join):
        if join.kind in ("INNER", "OUTER"):
            join.set("kind", None)
    for ordered in tree.find_all(exp.Ordered):
        ordered.set("desc", ordered.args.get("desc") or None)
    for identifier in tree.find_all(exp.Identifier):
        identifier.set("this", identifier.name.lower())
    return tree.sql(dialect.grammar, identify=True, comments=False, copy=False)


def single_quote_strings(sql: str, columns: Mapping[str, Sequence[str]]) -> str:
    """Rewrite each double-quoted word that names no column, and is compared with one, as a string.

    `columns` gives each table's column names.
    """
    tree = parse(sql) if '"' in sql else None
    if tree is None:
        return sql
    used = {name.lower() for t in tree.find_all(exp.Table) for name in (t.name, f"{t.db}.{t.name}")}
    known = {name.lower() for table, names in columns.items() if table.lower() in used for name in names}
    known |= {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
    known |= {name.name.lower() for alias in tree.find_all(exp.TableAlias) for name in alias.columns}

    edits = []
    for column in tree.find_all(exp.Column):
        if column.table or column.name.lower() in known or "start" not in column.this.meta:
            continue
        start, end = span(column.this)
        comparison = column.parent
        if sql[start] == '"' and isinstance(comparison, _COMPARISONS):
            others = comparison.find_all(exp.Column)
            if any(other.name.lower() in known for other in others):
                edits.append((start, end, quote_string(column.name)))
    return apply_edits(sql, edits)


def _sources(select: exp.Select) -> list[exp.Expr]:
    return [node for node in select.find_all(exp.Table, exp.Subquery) if node.parent_select is select]


def selects_around(node: exp.Expr) -> Iterator[exp.Select]:
    select = node.parent_select
    while select:
        yield select
        select = select.parent_select


def without_numbered_aliases(sql: str) -> str:
    """Write `city.name` for `T1.name`: a small model loses track of which number is which table.

    An alias stays wherever the table's own name would point somewhere else, as in a self-join.
    """
    tree = parse(sql) if re.search(r"\bt\d+\b", sql, re.IGNORECASE) else None
    if tree is None:
        return sql
    edits: list[Edit] = []
    for table in tree.find_all(exp.Table):
        select = table.parent_select
        numbered = re.fullmatch(r"t\d+", table.alias, re.IGNORECASE)
        if not (select and numbered and isinstance(table.this, exp.Identifier)):
            continue
        name, alias = table.name.lower(), table.alias.lower()
        in_reach = [source for around in selects_around(table) for source in _sources(around)]
        in_reach += select.find_all(exp.Table, exp.Subquery)
        uses = [column for column in tree.find_all(exp.Column) if _owner(column, alias) is table]
        namesakes = [
            source
            for source in in_reach
            if source is not table and name in (source.name.lower(), source.alias.lower())
        ]
        if namesakes:
            continue
        start, end = span(table.this)
        edits.append((end, span(table.args["alias"].this)[1], ""))
        edits += [(*span(column.args["table"]), sql[start:end]) for column in uses]
    return apply_edits(sql, edits)


def _owner(column: exp.Column, alias: str) -> exp.Expr | None:
    """The source that a column written as `alias.name` reads from."""
    if column.table.lower() != alias:
        return None
    selects = list(selects_around(column))
    # The ORDER BY of a UNION stands outside its SELECTs, and reads from the first that fits.
    selects = selects or list(column.root().find_all(exp.Select))
    sources = (source for select in selects for source in _sources(select))
    return next((source for source in sources if source.alias_or_name.lower() == alias), None)
