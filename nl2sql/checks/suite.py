"""Which checks run when. Those that ask the data much are kept for the one query that is the answer."""

from collections.abc import Iterator

from nl2sql.agent.transcript import Candidate
from nl2sql.basis.counting import count_basis
from nl2sql.catalog.probes import MAX_READ, Probes
from nl2sql.checks.arbitrary_rows import arbitrary_rows
from nl2sql.checks.borrowed_values import borrowed_values, part_of_answer
from nl2sql.checks.idle_arithmetic import idle_arithmetic
from nl2sql.checks.question_values import (
    copied_values,
    fixed_dates,
    ignored_values,
    missing_values,
    unmatched_patterns,
)
from nl2sql.checks.question_words import wording_hints
from nl2sql.checks.revisions import as_last_said, on_revision
from nl2sql.checks.text_numbers import numbers_as_text
from nl2sql.context import Context
from nl2sql.engines.base import Result
from nl2sql.findings import Finding
from nl2sql.help import Help
from nl2sql.traps.twin import TRAPS
from nl2sql.words import counted, one_line

_OF_ONE_KIND = 5


def on_models_query(sql: str, result: Result, context: Context) -> list[Finding]:
    """For each query that the model writes. These decide whether it tries again, and which query wins."""
    parsed = context.schema.parse_as_meant(sql)
    errors = [
        *missing_values(parsed, context, context.mentions),
        *(on_revision(parsed, context) if context.earlier else ignored_values(parsed, context)),
        *copied_values(parsed, context),
        *borrowed_values(parsed, context),
        *part_of_answer(parsed, context),
        *idle_arithmetic(parsed),
        *fixed_dates(parsed, context),
    ]
    hints = wording_hints(parsed, result, as_last_said(context))
    return [*dict.fromkeys(errors), *hints]


def on_look(sql: str, result: Result, context: Context) -> list[Finding]:
    """For a query with which the model looks around. It need not fit the whole question."""
    parsed = context.schema.parse_as_meant(sql)
    found = [*missing_values(parsed, context, context.mentions), *copied_values(parsed, context)]
    return [*found, *unmatched_patterns(parsed, context.probes)] if result.is_empty else found


def on_users_query(sql: str, context: Context) -> list[Finding]:
    """For one that is typed or from an example. It is held to the question's values, but not its words."""
    parsed = context.schema.parse(sql)
    context.probes.look_for_values(parsed.conditions())
    return [
        *missing_values(parsed, context),
        *([] if context.earlier else ignored_values(parsed, context)),
        *fixed_dates(parsed, context),
    ]


def on_answer(chosen: Candidate, context: Context) -> list[Finding]:
    """For every answer. It includes what was found when the query was tried, and fills in its `basis`."""
    parsed, result, probes = context.schema.parse(chosen.sql), chosen.result, context.probes
    is_asked = all(finding.code != "unasked_limit" for finding in chosen.findings)
    chosen.basis, left_out = count_basis(parsed, result, context.glossary, probes, is_limit_asked=is_asked)
    # A trap comes first, as it may be why there are no rows.
    traps = [one for one in chosen.findings if one.code in {trap.code for trap in TRAPS}]
    found = [*traps, *_amount_of_rows(result), *chosen.findings, *numbers_as_text(parsed, probes)]
    found += [*left_out, *arbitrary_rows(parsed, probes), *_caveats(result, context.schema.notes)]
    if not parsed.is_readable:
        message = "nl2sql cannot read this query's syntax, or it is nested too deeply, so it was not checked."
        found.append(Finding.warning("not_checked", message))
    if result.truncated:
        chosen.whole_result = probes.digest(chosen.sql, ordered=bool(parsed.tree.args.get("order")))
    return _few_of_each(found)


def skipped(probes: Probes) -> list[Finding]:
    if probes.ran_out_of_time:
        message = (
            "Some checks on this answer were skipped, as the data is large. --effort high gives them longer."
        )
    elif probes.saw_only_part:
        message = f"Some checks on this answer saw only the first {MAX_READ:,} rows or values."
    else:
        return []
    return [Finding.warning("checks_skipped", message)]


def _few_of_each(findings: list[Finding]) -> list[Finding]:
    """A list of 200 names would otherwise bury the answer."""
    by_code: dict[str, list[Finding]] = {}
    for finding in dict.fromkeys(findings):
        by_code.setdefault(finding.code, []).append(finding)
    for alike in by_code.values():
        if (more := len(alike) - _OF_ONE_KIND) > 0:
            last = alike[_OF_ONE_KIND - 1]
            message = f"{last.message} The same is so in {counted(more, 'more case')}."
            alike[_OF_ONE_KIND - 1 :] = [last.model_copy(update={"message": message})]
    return [finding for alike in by_code.values() for finding in alike]


def _amount_of_rows(result: Result) -> Iterator[Finding]:
    if not result.rows:
        message = "The query returned no rows. That may be the truth, or a condition may be wrong."
        yield Finding.warning("no_rows", message)
    elif result.is_empty:
        message = "The query returned only empty values, so its conditions may match no rows."
        yield Finding.warning("no_rows", message)
    if result.truncated:
        message = f"Only the first {len(result.rows):,} rows are shown and recorded. --csv has all."
        yield Finding.warning("truncated", message)


def _caveats(result: Result, notes: Help) -> Iterator[Finding]:
    for table in result.tables:
        if caveat := notes.table(table).caveat:
            yield Finding.warning("caveat", f"Caveat on {table}: {one_line(caveat)}")
