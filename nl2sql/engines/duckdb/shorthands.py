"""DuckDB's shorthands, written out. The checks and the explanation can then read a query like any other."""

from collections.abc import Iterator
from functools import lru_cache

from sqlglot import exp

from nl2sql.sql.dialect import Dialect
from nl2sql.sql.positions import Edit, apply_edits, span
from nl2sql.sql.syntax import parse
from nl2sql.sql.text import quote_name, tokens, unquote

# Any of these in a column may hide an aggregate, or stand for several columns.
_UNCLEAR = exp.Anonymous, exp.Window, exp.Query, exp.Columns
_MOST_PASSES = 20


@lru_cache(maxsize=256)
def written_out(sql: str, dialect: Dialect) -> str:
    sql = apply_edits(sql, _double_quotes(sql))
    # One shorthand may lie inside another, so each pass makes only edits that do not overlap.
    for _ in range(_MOST_PASSES):
        tree, edits = parse(sql, dialect), list[Edit]()
        for start, end, text in sorted(_edits(tree, sql)) if tree else []:
            if not edits or start > edits[-1][1]:
                edits.append((start, end, text))
        if not edits:
            break
        sql = apply_edits(sql, edits)
    return sql


def _double_quotes(sql: str) -> Iterator[Edit]:
    for token in tokens(sql):
        if token.lastgroup == "quoted_name" and token[0].startswith("`"):
            yield *token.span(), quote_name(unquote(token[0]))


def _edits(tree: exp.Expr, sql: str) -> Iterator[Edit]:
    for node in tree.walk():
        if isinstance(node, exp.Select):
            yield from _select_first(node, sql)
            yield from _group_keys(node)
        elif isinstance(node, exp.TimeToStr):
            yield from _date_first(node, sql)
        elif isinstance(node, exp.Anonymous) and node.name.lower() in ("date_part", "datepart"):
            yield from _extract(node, sql)


def _select_first(select: exp.Select, sql: str) -> Iterator[Edit]:
    """`FROM staff`, and `FROM staff SELECT name`."""
    source = select.args.get("from_")
    if not (source and select.expressions and "begins" in source.this.meta):
        return
    if "begins" not in source.meta:  # The parser made this clause itself, with a star to go before it.
        before = list(tokens(sql[: span(source.this)[0]]))
        if before and before[-1][0].upper() == "FROM":
            yield before[-1].start(), before[-1].start(), "SELECT * "
        return
    (start, end), last = span(source), span(select.expressions[-1])[1]
    if last > end:
        yield start, last, f"{sql[end:last].lstrip(' ')} {sql[start:end]}"


def _group_keys(select: exp.Select) -> Iterator[Edit]:
    """`GROUP BY ALL` groups by each column that reads the data and has no aggregate."""
    group, items = select.args.get("group"), select.expressions
    if not (group and group.args.get("all")) or any(item.is_star or item.find(*_UNCLEAR) for item in items):
        return
    aliases = {item.alias.lower() for item in items}
    keys = [n for n, item in enumerate(items, 1) if item.find(exp.Column) and not item.find(exp.AggFunc)]
    # A column may be worked out from another's alias, and so from its aggregate.
    reads_alias = any(
        column.name.lower() in aliases - {items[n - 1].alias.lower()}
        for n in keys
        for column in items[n - 1].find_all(exp.Column)
    )
    if keys and not reads_alias and not group.expressions:
        yield *span(group), f"GROUP BY {', '.join(map(str, keys))}"


def _date_first(call: exp.TimeToStr, sql: str) -> Iterator[Edit]:
    """DuckDB also takes strftime's arguments in SQLite's order."""
    first, second = call.this, call.args["format"]
    if first.is_string and "%" in first.name and not second.is_string:
        (start, comma), (after, end) = span(first), span(second)
        yield start, end, sql[after:end] + sql[comma:after] + sql[start:comma]


def _extract(call: exp.Anonymous, sql: str) -> Iterator[Edit]:
    if len(call.expressions) != 2 or "start" not in call.meta or isinstance(call.parent, exp.Dot):
        return
    part, date = call.expressions
    if part.is_string and part.name.isalpha():
        yield call.meta["start"], span(date)[0], f"EXTRACT({part.name} FROM "
