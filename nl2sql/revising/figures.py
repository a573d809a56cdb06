"""Changing what a SELECT shows, and how its lines are grouped and sorted."""

from sqlglot import exp

from nl2sql.errors import InputError
from nl2sql.revising.columns import Column
from nl2sql.revising.edit import FUNCTIONS, NO_REPEATS, OF_TWO, Edit
from nl2sql.revising.filters import condition, number
from nl2sql.revising.outline import Outline, Piece
from nl2sql.revising.target import Target
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.measures import measures

_OF_TWO = dict(
    zip(OF_TWO, ("{} - {}", "1.0 * {} / NULLIF({}, 0)", "100.0 * {} / NULLIF({}, 0)"), strict=True)
)


def edit_measure(target: Target, edit: Edit) -> None:
    outline = target.outline
    if edit.how == NO_REPEATS or isinstance(target.node, exp.Distinct):
        outline.is_distinct = True
        return
    had_totals, sql = outline.has_totals, _measure(target, edit)
    if target.node is None:
        outline.items.append(Piece(sql))
    elif outline.is_total(Piece(sql)) and not outline.is_total(target.piece):
        target.piece.sql, target.piece.after = sql, ""  # What it was grouped by, it still is.
    else:
        outline.replace(target.piece.sql, sql)
    regroup(outline, had_totals)


def _measure(target: Target, edit: Edit) -> str:
    node, how, dialect = target.node and target.node.unalias(), edit.how, target.parsed.dialect
    column = target.column(edit.column) if edit.column else target.column_in(node) if node else None
    if how == "count" and not edit.column:
        return "COUNT(*)"
    if column is None:
        raise InputError("Name the column to work it out from.")
    if not how and node and (moved := target.with_column(node, column)):
        return moved
    value = column.text(dialect).column(column.field)
    if how in ("total", "average", "median", *OF_TWO) and not column.holds_numbers:
        raise InputError(f"‘{column.heading}’ does not hold numbers.")
    if how in OF_TWO:
        if not edit.other:
            raise InputError(f"{how!r} takes another column too.")
        other = target.column(edit.other)
        both = value, other.text(dialect).column(other.field)
        is_summed = target.outline.has_totals
        return _OF_TWO[how].format(*(f"SUM({one})" if is_summed else one for one in both))
    if how == "share":
        return share(condition(column, "is", edit.values, target.context), None, dialect)
    if how == "median":
        return dialect.median(value)
    if how in FUNCTIONS:
        return f"{FUNCTIONS[how]}({value})"
    return {"count": f"COUNT({column.sql})", "count different": f"COUNT(DISTINCT {column.sql})"}.get(
        how or "", column.sql
    )


def share(test: str, summed: str | None, dialect: Dialect) -> str:
    """The percentage of the rows, or of a column's total, that passes a test."""
    if summed:
        return f"100.0 * SUM(CASE WHEN {test} THEN {summed} ELSE 0 END) / SUM({summed})"
    return f"100.0 * {dialect.count_where(test)} / COUNT(*)"


def regroup(outline: Outline, had_totals: bool) -> None:
    """A total beside a name is a total for each name. Without totals, there is nothing to group."""
    if not outline.has_totals:
        outline.groups = [] if had_totals else outline.groups
        return
    outline.items = [item for item in outline.items if not item.sql.endswith("*")]
    if not (had_totals and outline.groups):
        plain = [item for item in outline.items if not outline.is_total(item)]
        outline.groups += [Piece(i.sql) for i in plain if not any(g.is_like(i.sql) for g in outline.groups)]
        outline.orders = [
            key
            for key in outline.orders
            if outline.is_total(key) or any(group.is_like(key.sql) for group in outline.groups)
        ]


def edit_group(target: Target, edit: Edit) -> None:
    outline = target.outline
    old = target.node and target.parsed.spelt_out(target.node, target.select)
    column = target.column(edit.column) if edit.column else target.column_in(old) if old else None
    if column is None:
        raise InputError("Name the column to break it down by.")
    sql = group_key(column, edit.how or "value", target.parsed.dialect)
    if target.node:
        outline.replace(target.piece.sql, sql)
    elif outline.has_totals and not any(group.is_like(sql) for group in outline.groups):
        outline.groups.append(Piece(sql))
        outline.orders += [Piece(sql)] if column.field.is_time and not outline.orders else []
    if not any(item.is_like(sql) for item in outline.items):
        totals = (place for place, item in enumerate(outline.items) if outline.is_total(item))
        outline.items.insert(next(totals, 0), Piece(sql))


def group_key(column: Column, how: str, dialect: Dialect) -> str:
    field = column.field
    if how == "value":
        return column.sql
    if not field.is_time or (how == "month" and field.profile.kind != "date"):
        raise InputError(f"‘{column.heading}’ holds no {'dates' if how == 'month' else 'dates or years'}.")
    if how == "month":
        return dialect.month(column.sql, field.type)
    year, example = column.text(dialect).year(field)
    if how == "year":
        return year
    is_whole = year == column.sql and example.isdigit() and "int" in field.type
    return f"({year if is_whole else f'CAST({year} AS INTEGER)'} {dialect.whole_division} 10) * 10"


def edit_order(target: Target, edit: Edit) -> None:
    outline = target.outline
    if figure := target.figure(edit.column):
        sql = figure.sql
    elif edit.column:
        sql = _sort_key(target, target.column(edit.column), edit.other)
    elif target.node:
        sql = target.piece.sql
    else:
        raise InputError("Name the column or the figure to sort by.")
    was_rising = bool(target.node and not target.node.args.get("desc"))
    is_rising = edit.how == "lowest first" if edit.how else was_rising
    meets_gaps_first = target.parsed.dialect.sorts_missing_first(descending=not is_rising)
    key = Piece(sql, (" ASC" if is_rising else " DESC") + " NULLS LAST" * meets_gaps_first)
    if target.node:
        outline.orders[outline.orders.index(target.piece)] = key
    else:
        outline.orders = [key, *(other for other in outline.orders if not other.is_like(sql))]


def _sort_key(target: Target, column: Column, other: str | None) -> str:
    """Grouped lines are sorted by a column's total, or by the kind of figure that they were sorted by."""
    dialect, outline = target.parsed.dialect, target.outline
    old = target.node and target.parsed.spelt_out(target.node.this, target.select)
    if old and not other and outline.is_total(target.piece) and (moved := target.with_column(old, column)):
        return moved
    columns = [column, *([target.column(other)] if other else [])]
    is_summed = bool(measures(target.select)) and column.field.is_measure
    values = [
        ("SUM({})" if is_summed else "{}").format(one.text(dialect).column(one.field)) for one in columns
    ]
    return _OF_TWO["divided by"].format(*values) if other else values[0]


def edit_limit(target: Target, edit: Edit) -> None:
    count = number(edit.values[0]) if len(edit.values) == 1 else 0
    if not isinstance(count, int) or not 1 <= count <= 10**9:
        raise InputError("A limit takes one whole number, from 1 to 1,000,000,000.")
    word, limits = "OFFSET" if isinstance(target.node, exp.Offset) else "LIMIT", target.outline.limits
    limits[:] = [one for one in limits if isinstance(one.node, exp.Offset) != (word == "OFFSET")]
    limits.insert(word == "OFFSET", Piece(f"{word} {count}"))
