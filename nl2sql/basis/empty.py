"""Rows that are left out because a value is empty."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from nl2sql.basis.rows import Rows, count_if
from nl2sql.basis.tally import LARGE, LeftOut
from nl2sql.sql.clauses import all_of, sort_keys
from nl2sql.sql.measures import Measure, is_summary, measures
from nl2sql.sql.parsed import within
from nl2sql.words import counted

# Such a figure is true of the known values, and is not asked for as one of all rows.
_OF_THE_KNOWN = ("min", "max", "ranking", "groupconcat")
_MATCHES = exp.EQ | exp.In | exp.Like | exp.ILike | exp.Is


def measured(rows: Rows) -> list[Measure]:
    """Its aggregates. Without any, what a LIMIT picks rows by."""
    select, keys = rows.select, sort_keys(rows.select)
    if is_summary(select) or not (keys and select.args.get("limit")):
        return measures(select)
    offset = select.args.get("offset")
    name = "median" if offset and offset.find(exp.Select) else "ranking"
    return [Measure(keys[0], name, rows.parsed.spelt_out(keys[0], select), [], is_distinct=False)]


def is_lacking(measure: Measure, rows: Rows) -> list[str]:
    """Tests that a row would count, but for an empty value. None if that cannot happen, or cannot be told."""
    value = measure.value
    if value is None:
        return []
    # A CASE on another column picks rows. On the value's own, it passes over what it cannot read.
    if (
        value.find(exp.Case, exp.If)
        and len({column.name.lower() for column in value.find_all(exp.Column)}) > 1
    ):
        return []
    return [*_is_taken(measure, rows), f"({rows.text(value)}) IS NULL"]


def _is_taken(measure: Measure, rows: Rows) -> list[str]:
    return [*map(rows.text, measure.conditions), *rows.are_present(measure.value or measure.call)]


def under_measures(rows: Rows) -> Iterator[LeftOut]:
    taking = [(measure, tests) for measure in measured(rows) if (tests := is_lacking(measure, rows))]
    figures = [
        f for measure, tests in taking for f in (count_if(*_is_taken(measure, rows)), count_if(*tests))
    ]
    counts = rows.count(figures) if figures else None
    for number, (measure, _) in enumerate(taking if counts else []):
        assert counts and measure.value
        total, empty = counts[2 * number : 2 * number + 2]
        if empty:
            text = f"{rows.name(measure.value)} is missing in {empty:,} of {counted(total, 'row')}. "
            text += f"The {measure.word} covers {total - empty:,}."
            is_large = empty >= LARGE * total and _stands_for_all(measure)
            yield LeftOut("missing", empty, text, "missing_values", is_large)


def _stands_for_all(measure: Measure) -> bool:
    counts_matches = measure.is_sum and isinstance(measure.value and measure.value.unnest(), _MATCHES)
    return measure.name not in _OF_THE_KNOWN and not (measure.is_distinct or counts_matches)


def under_filters(rows: Rows) -> tuple[int, list[LeftOut]]:
    """How many rows no filter refused, but one could not judge; and which filters those were."""
    joins = [part for part in rows.filters if len(rows.read_by(part)) != 1]
    filters = [part for part in rows.filters if len(rows.read_by(part)) == 1]
    gaps = [_is_unjudged(part, rows) for part in filters]
    passes = [f"({rows.text(part)}) OR {gap}" for part, gap in zip(filters, gaps, strict=True)]
    figures = [count_if(*passes, " OR ".join(gaps))]
    for number, gap in enumerate(gaps):
        others = passes[:number] + passes[number + 1 :]
        figures += [count_if(*others), count_if(*others, gap)]
    unfiltered = replace(rows.clauses.over_rows(*figures), conditions=list(map(rows.text, joins)))
    counts = rows.probes.counts(str(unfiltered)) if filters else None
    found = []
    for number, part in enumerate(filters if counts else []):
        assert counts
        total, empty = counts[2 * number + 1 : 2 * number + 3]
        if empty:
            text = f"{rows.name(part)} is empty or unreadable in {empty:,} of {counted(total, 'row')}, "
            text += "which the filter leaves out."
            is_large = empty >= LARGE * total and _may_hold_for_empty(part, rows)
            found.append(LeftOut("missing", empty, text, "missing_values", is_large))
    return counts[0] if counts else 0, found


def _asked_to_be_filled(condition: exp.Expr) -> exp.Expr | None:
    """The `x` of `x IS NOT NULL`."""
    test = condition.this if isinstance(condition, exp.Not) else condition
    is_negated = test is not condition or test.args.get("negate")
    return (
        test.this
        if isinstance(test, exp.Is) and isinstance(test.expression, exp.Null) and is_negated
        else None
    )


def _is_unjudged(condition: exp.Expr, rows: Rows) -> str:
    tests = [
        f"({rows.text(_asked_to_be_filled(condition) or condition)}) IS NULL",
        *rows.are_present(condition),
    ]
    if condition.find(exp.Select):  # The NULL may be the subquery's.
        columns = [f"{rows.text(column)} IS NULL" for column in within(condition, exp.Column)]
        tests.append(" OR ".join(columns) or "1 = 0")
    return f"({all_of(tests)})"


def _may_hold_for_empty(condition: exp.Expr, rows: Rows) -> bool:
    """Whether a reader would wonder about the empty rows. One whose status is empty is plainly not 'paid'."""
    if value := _asked_to_be_filled(condition):
        values = (one.value for one in measured(rows) if one.value and _stands_for_all(one))
        return rows.name(value) in map(rows.name, values)
    tests = within(condition, exp.Predicate)
    is_match = all(isinstance(test, _MATCHES) for test in tests)
    is_negated = bool(within(condition, exp.Not)) or any(test.args.get("negate") for test in tests)
    is_derived = any(isinstance(test.this, exp.TimeToStr | exp.Date) for test in tests)
    return not is_match or is_negated or is_derived
