"""Making one edit to a query. No model has a part in it."""

import re
from collections.abc import Sequence

from sqlglot import exp

from nl2sql.context import Context
from nl2sql.errors import InputError
from nl2sql.revising.edit import DROP, EVERY_STEP, HOWS, Edit
from nl2sql.revising.figures import edit_group, edit_limit, edit_measure, edit_order, regroup
from nl2sql.revising.filters import edit_filter
from nl2sql.revising.sources import edit_source
from nl2sql.revising.target import Target, column_of_any_step, places_reading
from nl2sql.sql.names import lineage

_EDITORS = {
    "filter": edit_filter,
    "measure": edit_measure,
    "group": edit_group,
    "order": edit_order,
    "limit": edit_limit,
}


def edited_by_all(sql: str, edits: Sequence[Edit], context: Context) -> str:
    """Each id is of the first query. The last go first, as a drop renumbers the clauses after it."""

    def turn(edit: Edit) -> tuple[bool, bool, int]:
        number = re.search(r"\d{1,9}\Z", edit.clause)
        return edit.how == DROP, edit.clause.startswith("step"), -int(number[0]) if number else 0

    drops = list({edit.clause: edit for edit in edits if edit.how == DROP}.values())
    for edit in sorted([*(edit for edit in edits if edit.how != DROP), *drops], key=turn):
        sql = edited(sql, edit, context)
    return sql


def edited(sql: str, edit: Edit, context: Context) -> str:
    """An edit that cannot be made is refused, with the reason."""
    parsed = context.schema.parse_as_meant(sql)
    if edit.clause == EVERY_STEP:
        column = column_of_any_step(parsed, edit.column or "", context)
        for place in places_reading(parsed, column.field.ref.table, context):
            sql = edited(sql, edit.model_copy(update={"clause": place, "column": column.id}), context)
        return sql
    target = Target(parsed, edit.clause, context)
    if edit.how == DROP:
        return dropped(target)
    if edit.how and edit.how not in HOWS[target.kind]:
        hows = ", ".join([*HOWS[target.kind], DROP])
        raise InputError(f"A clause of the kind {target.kind} takes no {edit.how!r}. It takes: {hows}.")
    target = target.reaching(edit.column).reaching(edit.other)
    if target.kind == "source":
        return edit_source(target, edit)
    _EDITORS[target.kind](target, edit)
    return target.outline.query()


def dropped(target: Target) -> str:
    outline, node = target.outline, target.node
    if node is None:
        raise InputError(f"Say which {target.kind} to drop, as in {target.kind}1.")
    if isinstance(node, exp.Distinct):
        outline.is_distinct = False
        return outline.query()
    had_totals, (pieces, piece) = outline.has_totals, outline.home_of(node)
    if target.kind == "source":
        uses = target.parsed.uses(node.this) if isinstance(node, exp.Join) else [node]
        if any(all(holder is not node for holder in lineage(use.parent or use)) for use in uses):
            raise InputError("The answer reads from these rows, so they cannot be dropped.")
    pieces.remove(piece)
    if target.kind == "group":
        outline.items = [item for item in outline.items if not item.is_like(piece.sql)] or outline.items
        outline.orders = [key for key in outline.orders if not key.is_like(piece.sql)]
        if not outline.groups and had_totals:  # One line is left.
            totals = [item for item in (*outline.items, *outline.orders[:1]) if outline.is_total(item)]
            outline.items = [item for item in totals if item in outline.items] or totals or outline.items
            for item in totals:
                item.after = item.after if item.node in target.select.expressions else ""
            outline.group_filters, outline.orders, outline.limits = [], [], []
    elif target.kind == "limit" and isinstance(node, exp.Limit):
        outline.limits = []
    elif target.kind == "measure":
        if not outline.items:
            raise InputError("That is all that the answer shows. Change it instead.")
        if outline.groups:
            outline.is_distinct |= had_totals and not outline.has_totals
            regroup(outline, had_totals)
    return outline.query()
