"""Writing a filter: a column, a comparison, and values as the data has them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from sqlglot import exp

from nl2sql.context import Context
from nl2sql.documents import read_date
from nl2sql.errors import InputError
from nl2sql.linking.field_text import literal
from nl2sql.linking.fields import Field, Test
from nl2sql.revising.columns import Column
from nl2sql.revising.edit import COMPARISONS, GAPS, SEARCHES, Edit
from nl2sql.revising.outline import Piece
from nl2sql.revising.target import Target
from nl2sql.sql.clauses import standalone
from nl2sql.words import shorten

Value = str | int | float
_HOWS = {"eq": "is", "neq": "is not", "gt": "over", "gte": "at least", "lt": "under", "lte": "at most"}
_HOWS |= {"in": "is", "between": "between", "like": "contains", "ilike": "contains", "is": "is empty"}
_OPPOSITES = {"is": "is not", "contains": "does not contain", "is empty": "is not empty"}
_NUMBER = re.compile(r"(-?)[$€£]?(\d{1,3}(?:,\d{3})+|\d*)(\.\d+)?%?")


@dataclass
class Filter:
    """One that is plain enough to be changed in part."""

    subject: exp.Expr
    how: str
    values: list[Value]

    @classmethod
    def of(cls, node: exp.Expr) -> Self | None:
        node = node.unnest()
        if isinstance(node, exp.Or) and isinstance(node.expression, exp.Is):
            kept = cls.of(node.this)  # As `condition` writes an exclusion.
            is_ours = kept and kept.how in _OPPOSITES.values()
            return kept if is_ours and node.expression.this in set(node.this.find_all(exp.Column)) else None
        is_denied = isinstance(node, exp.Not) or bool(node.args.get("negate"))
        node = node.this.unnest() if isinstance(node, exp.Not) else node
        how = _HOWS.get(node.key)
        how = _OPPOSITES.get(how or "") if is_denied else how
        given = [node.args.get(name) for name in ("expression", "low", "high")] + node.expressions
        if not how or isinstance(node.this, exp.Literal):
            return None
        values = [one.name if one.is_string else one.to_py() for one in given if one and _is_constant(one)]
        values = [value if isinstance(value, str | int) else float(value) for value in values]
        return cls(node.this, how, [str(one).strip("%") for one in values] if how in SEARCHES else values)


def _is_constant(node: exp.Expr) -> bool:
    return node.is_string or node.is_number


def edit_filter(target: Target, edit: Edit) -> None:
    outline, figure = target.outline, target.figure(edit.column)
    sql = _written(target, edit, figure)
    if target.node:
        pieces, old = outline.home_of(target.node)
        place = pieces.index(old)
        pieces.remove(old)
    home = outline.group_filters if outline.is_total(Piece(sql)) else outline.filters
    home.insert(place if target.node else len(home), Piece(sql))


def _written(target: Target, edit: Edit, figure: Piece | None) -> str:
    old = Filter.of(target.node) if target.node else None
    column = target.column(edit.column) if edit.column and not figure else None
    is_only_column = not (edit.how or edit.values or edit.other or (old and old.values))
    if target.node and column and is_only_column and (moved := target.with_column(target.node, column)):
        return f"({moved})" if isinstance(target.node, exp.Or) else moved
    how, values = edit.how or (old.how if old else "is"), edit.values or (old.values if old else [])
    subject = figure.sql if figure else ""
    if not (column or figure):
        if not old:
            raise InputError("Name the column to filter on.")
        subject = standalone(target.parsed, old.subject)
        is_derived = not isinstance(old.subject, exp.Column | exp.Lower | exp.Upper)
        column = None if is_derived else target.column_in(old.subject)
    if edit.other:
        if how not in COMPARISONS:
            raise InputError(f"Two columns are compared by one of: {', '.join(COMPARISONS)}.")
        return f"{column.sql if column else subject} {COMPARISONS[how]} {target.column(edit.other).sql}"
    if column:
        return condition(column, how, values, target.context)
    is_text = bool(old and old.values and isinstance(old.values[0], str) and not figure)
    return _on_expression(subject, how, [str(one) if is_text else number(one) for one in values])


def condition(column: Column, how: str, values: Sequence[Value], context: Context) -> str:
    field, text = column.field, column.text(context.schema.dialect)
    if how in GAPS:
        return f"{column.sql} {GAPS[how]}"
    _check_count(how, values)
    known = [str(one) if how in SEARCHES else _as_stored(one, field, how, context) for one in values]
    if how == "between":
        low, high = sorted(known)
        return text.conditions([Test(field, ">=", low), Test(field, "<=", high)])
    tests = [Test(field, (COMPARISONS | SEARCHES)[how], value) for value in known]
    if field.is_time and len(tests) > 1:  # Together they would be taken for a range.
        sql = (" OR " if how == "is" else " AND ").join(text.conditions([test]) for test in tests)
        sql = f"({sql})"
    elif how == "is not" and len(tests) > 1:
        sql = f"{text.column(field)} NOT IN ({', '.join(map(literal, known))})"
    else:
        sql = text.conditions(tests)
    # To leave out one value is not to leave out the rows that have none.
    if how in ("is not", "does not contain") and _may_be_empty(column, context):
        return f"({sql} OR {column.sql} IS NULL)"
    return sql


def _may_be_empty(column: Column, context: Context) -> bool:
    if not column.field.ref.table or (column.source.parent and column.source.parent.args.get("side")):
        return True
    return context.probes.has_gaps(column.field.ref)


def _on_expression(subject: str, how: str, values: Sequence[Value]) -> str:
    if how in GAPS:
        return f"{subject} {GAPS[how]}"
    _check_count(how, values)
    written = list(map(literal, sorted(values) if how == "between" else values))
    if how == "between":
        return f"{subject} BETWEEN {written[0]} AND {written[1]}"
    if how in SEARCHES:
        raise InputError("Name the column to search in.")
    if len(written) > 1:
        return f"{subject} {'NOT ' * (how == 'is not')}IN ({', '.join(written)})"
    return f"{subject} {COMPARISONS[how]} {written[0]}"


def _check_count(how: str, values: Sequence[Value]) -> None:
    takes_many = how in ("is", "is not", *SEARCHES)
    if not values or (not takes_many and len(values) != 1 + (how == "between")):
        wanted = "two values" if how == "between" else "one value or more" if takes_many else "one value"
        raise InputError(f"A filter with {how!r} takes {wanted}.")


def _as_stored(value: Value, field: Field, how: str, context: Context) -> Value:
    held, text = field.profile.values, str(value).strip()
    if field.is_time:
        if re.fullmatch(r"\d{4}(-\d\d)?" if field.profile.kind == "date" else r"\d{4}", text):
            return text
        if field.profile.kind == "date":
            try:
                return read_date(text).isoformat()
            except ValueError as error:
                raise InputError(f"{context.glossary.column(field.ref)} holds dates. {error}") from error
    if field.is_measure or field.is_time or (held and not any(isinstance(one, str) for one in held)):
        if (
            text.endswith("%")
            and held
            and all(isinstance(one, float) and abs(one) <= 1 for one in held)
            and not context.glossary.unit(field.ref)
        ):
            name = context.glossary.column(field.ref)
            raise InputError(
                f"{name} holds numbers such as {held[0]:.3g}. Write the value as they are, with no %."
            )
        return text if held and isinstance(held[0], bool) else number(value)
    if not field.ref.table or (not held and not isinstance(value, str)):
        return value
    if how not in ("is", "is not") or not context.probes.lacks(field.ref, str(value)):
        return str(value)
    if len(spellings := context.probes.spellings(field.ref, text)) == 1:
        return spellings[0]
    near = spellings or context.probes.nearest(field.ref, text)
    advice = f" Its nearest values are {', '.join(map(repr, near))}." if near else ""
    raise InputError(f"{context.glossary.column(field.ref)} never holds {shorten(text, 80)!r}.{advice}")


def number(value: Value) -> int | float:
    found = _NUMBER.fullmatch(f"{value:f}" if isinstance(value, float) else str(value).strip())
    if not found or not (found[2] or found[3]) or len(found[2]) > 30:
        raise InputError(f"{shorten(str(value), 80)!r} is not a number. Write one as in 1200 or 0.5.")
    digits = found[1] + found[2].replace(",", "") + (found[3] or "")
    return value if isinstance(value, float) else float(digits) if found[3] else int(digits)
