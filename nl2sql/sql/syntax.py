"""Questions about a query that need its syntax tree. Rewrites keep the author's spelling and layout."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence

import sqlglot
from sqlglot import exp

from nl2sql.sql.dialect import Dialect
from nl2sql.sql.names import Names
from nl2sql.sql.positions import Edit, apply_edits, read_with_positions, span
from nl2sql.sql.tables import Column, Table
from nl2sql.sql.text import normalise, quote_string, split_first_statement

# sqlglot logs a warning for syntax that it does not know. The engine is the judge of that.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

_COMPARISONS = (
    *(exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE),
    *(exp.Like, exp.Glob, exp.Is, exp.In, exp.Between),
)
# Between them, these read enough of any engine's SQL to tell its names and clauses.
_ANY_GRAMMAR = ("sqlite", "postgres")


def parse(sql: str, dialect: Dialect | None = None) -> exp.Expr | None:
    grammars = [dialect.grammar] if dialect else _ANY_GRAMMAR
    return next((tree for grammar in grammars if (tree := _parse(sql, grammar))), None)


def _parse(sql: str, grammar: str) -> exp.Expr | None:
    try:
        tree = read_with_positions(split_first_statement(sql)[0], grammar)
    except (sqlglot.errors.SqlglotError, RecursionError, ValueError):
        return None
    # PostgreSQL's E'...' and $$...$$ are strings like any other.
    for text in list(tree.find_all(exp.ByteString, exp.RawString)) if tree else []:
        text.replace(exp.Literal.string(text.name)).meta.update(text.meta)
    return tree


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
    try:
        return tree.sql(dialect.grammar, identify=True, comments=False, copy=False)
    except RecursionError:
        return normalise(sql)


def single_quote_strings(sql: str, columns: Mapping[str, Sequence[str]]) -> str:
    """Rewrite each double-quoted word that names no column, and is compared with one, as a string.

    `columns` gives each table's column names.
    """
    tree = parse(sql) if '"' in sql else None
    if tree is None:
        return sql
    used = {name.lower() for t in tree.find_all(exp.Table) for name in (t.name, f"{t.db}.{t.name}")}
    tables = [
        Table(table, tuple(Column(name, "") for name in own), schema=schema, own_name=own_name)
        for table, own in columns.items()
        if table.lower() in used
        for schema, _, own_name in [table.rpartition(".")]
    ]
    names = Names(tree, tables)

    def is_known(column: exp.Column) -> bool:
        bound = names.bind(column)
        return bool(bound and bound.output)

    edits = []
    for column in tree.find_all(exp.Column):
        comparison = column.parent
        if column.table or not isinstance(comparison, _COMPARISONS) or sql[span(column.this)[0]] != '"':
            continue
        if not is_known(column) and any(map(is_known, comparison.find_all(exp.Column))):
            edits.append((*span(column.this), quote_string(column.name)))
    return apply_edits(sql, edits)


def without_numbered_aliases(sql: str) -> str:
    """Write `city.name` for `T1.name`: a small model loses track of which number is which table.

    An alias stays wherever the table's own name would point somewhere else, as in a self-join.
    """
    tree = parse(sql) if re.search(r"\bt\d+\b", sql, re.IGNORECASE) else None
    if tree is None:
        return sql
    names, edits = Names(tree), list[Edit]()
    for table in tree.find_all(exp.Table):
        select = table.parent_select
        numbered = re.fullmatch(r"t\d+", table.alias, re.IGNORECASE)
        if not (select and numbered and isinstance(table.this, exp.Identifier)):
            continue
        near: Iterable[exp.Expr] = [
            *(source for sources in names.in_reach(select) for source in sources),
            *select.find_all(exp.Table, exp.Subquery),
        ]
        if any(s is not table and table.name.lower() in (s.name.lower(), s.alias.lower()) for s in near):
            continue
        start, end = span(table.this)
        edits.append((end, span(table.args["alias"].this)[1], ""))
        edits += [(*span(use.args["table"]), sql[start:end]) for use in names.uses(table) if use.table]
    return apply_edits(sql, edits)
