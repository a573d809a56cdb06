"""Changing which rows a SELECT starts from: each thing once, or matched by another column."""

from sqlglot import exp

from nl2sql.errors import InputError
from nl2sql.revising.columns import Column
from nl2sql.revising.edit import ONCE, Edit
from nl2sql.revising.outline import TOO_INTRICATE
from nl2sql.revising.target import Target
from nl2sql.sql.measures import Measure, measures
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import apply_edits, span
from nl2sql.sql.text import display_name, quote_name


def edit_source(target: Target, edit: Edit) -> str:
    if not edit.column:
        raise InputError(
            "Name the column that tells one thing from another, or that the rows are matched by."
        )
    column = target.column(edit.column)
    if edit.how == ONCE or not isinstance(target.node, exp.Join):
        _refuse_if_it_varies(target, column)
        return each_once(target.parsed, target.select, column)
    return _matched_by(target, target.node, column)


def _refuse_if_it_varies(target: Target, key: Column) -> None:
    """Gifts of equal size from one donor are no repeats. A budget on each row of its film is."""
    ref, context = key.field.ref, target.context
    figures = [one for one in measures(target.select) if one.minds_repeats and one.name != "count"]
    for value in filter(None, (target.parsed.resolve(one.value) for one in figures if one.value)):
        kinds = (
            f"SELECT COUNT(DISTINCT {quote_name(value.column)}) AS n FROM {quote_name(ref.table)} "
            f"GROUP BY {quote_name(ref.column)} HAVING COUNT(*) > 1"
        )
        sql = f"SELECT COUNT(*), COUNT(CASE WHEN n > 1 THEN 1 END) FROM ({kinds}) AS things"
        counts = context.probes.counts(sql) if value.table == ref.table else None
        if counts and 2 * counts[1] > counts[0]:
            raise InputError(
                f"Rows with the same ‘{key.heading}’ mostly differ in {context.glossary.column(value)}, so "
                "they are no repeats, and no one of them can stand for the others."
            )


def _matched_by(target: Target, join: exp.Join, column: Column) -> str:
    on = join.args.get("on")
    sides = [on.this, on.expression] if isinstance(on, exp.EQ) else []
    own = [s for s in sides if isinstance(s, exp.Column) and target.parsed.source_of(s) is column.source]
    if len(own) != 1:
        raise InputError(f"These rows cannot be matched by ‘{column.heading}’.")
    return apply_edits(target.parsed.sql, [(*span(own[0]), column.sql)])


def each_once(parsed: ParsedQuery, select: exp.Select, key: Column) -> str:
    """Rows that have the same value in `key` are one thing."""
    figures = [one for one in measures(select) if one.minds_repeats]
    counts = [_count_once(parsed, one, key) for one in figures]
    if figures and all(counts):
        return apply_edits(
            parsed.sql, [(*span(one.call), sql) for one, sql in zip(figures, counts, strict=True)]
        )
    if measures(select) and not figures:
        counted = [
            one for one in measures(select) if one.name == "count" and isinstance(one.value, exp.Column)
        ]
        return apply_edits(parsed.sql, [(*span(one.value), key.sql) for one in counted if one.value])
    return _without_repeats(parsed, key)


def _count_once(parsed: ParsedQuery, figure: Measure, key: Column) -> str:
    """Empty if the figure is no count of rows."""
    tests = list(figure.conditions)
    if figure.is_sum and figure.value and isinstance(figure.value.unnest(), exp.Predicate | exp.Connector):
        tests.append(figure.value)
    elif not (figure.name == "count" or (figure.is_sum and figure.value is None and tests)):
        return ""
    written = [f"({parsed.text(test)})" if tests[1:] else parsed.text(test) for test in tests]
    if figure.name == "count" and figure.value and parsed.resolve(figure.value) != key.field.ref:
        written.append(f"{parsed.text(figure.value)} IS NOT NULL")
    value = f"CASE WHEN {' AND '.join(written)} THEN {key.sql} END" if written else key.sql
    return f"COUNT(DISTINCT {value})"


def _without_repeats(parsed: ParsedQuery, key: Column) -> str:
    """One row for each thing, or more where its rows differ in a column that the query uses."""
    source = key.source
    if not parsed.table(source):
        raise InputError(TOO_INTRICATE)
    used = [use.name for use in parsed.uses(source) if not use.is_star]
    names = {name.lower(): display_name(name) for name in (key.field.ref.column, *used)}
    table = parsed.sql[span(source)[0] : span(source.this)[1]]
    name = parsed.text(source.args["alias"].this if source.alias else source.this)
    rows = f"(SELECT DISTINCT {', '.join(names.values())} FROM {table}) AS {name}"
    return apply_edits(parsed.sql, [(*span(source), rows)])
