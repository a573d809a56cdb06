"""A count or a total, as a percentage."""

from collections.abc import Collection

from sqlglot import exp

from nl2sql.errors import InputError
from nl2sql.revising.figures import share
from nl2sql.revising.target import Target
from nl2sql.sql.measures import measures
from nl2sql.sql.tables import ColumnRef


def as_share(target: Target, whole: Collection[ColumnRef]) -> tuple[str, bool]:
    """And whether it can be of nothing else. The filters on the columns of the `whole` stay filters."""
    outline, parsed = target.outline, target.parsed
    totals = [item for item in outline.items if outline.is_total(item)]
    figure = next(
        (
            m
            for m in measures(target.select)
            if totals and totals[0].node and m.call is totals[0].node.unalias()
        ),
        None,
    )
    if len(totals) != 1 or not figure or figure.conditions or not (figure.is_sum or figure.name == "count"):
        raise InputError("Only a count or a total can be made a share.")
    old = totals[0].sql
    if outline.groups and not whole:
        outline.replace(old, f"100.0 * {old} / SUM({old}) OVER ()")
        return outline.query(), not (outline.group_filters or outline.filters)
    columns = {one: one.node and target.column_in(one.node) for one in outline.filters}
    parts = [one for one, column in columns.items() if not (column and column.field.ref in whole)]
    if not parts or (figure.value and not figure.is_sum and not figure.is_distinct):
        raise InputError("Nothing says what it is a share of.")
    outline.filters.remove(part := parts[-1])
    value = parsed.text(figure.value) if isinstance(figure.value, exp.Expr) else None
    if figure.is_distinct:
        outline.replace(old, f"100.0 * COUNT(DISTINCT CASE WHEN {part} THEN {value} END) / {old}")
    else:
        outline.replace(old, share(part.sql, value, parsed.dialect))
    return outline.query(), len(parts) == 1
