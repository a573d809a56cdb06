"""What came of a question."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from nl2sql.agent.transcript import Candidate, Ending, Transcript
from nl2sql.answering.account import Account, account_of
from nl2sql.answering.confidence import Confidence
from nl2sql.answering.ranking import disagreement, first_empty
from nl2sql.answering.trials import Trials
from nl2sql.answering.wording import plain_wording
from nl2sql.checks import suite
from nl2sql.checks.conduct import on_dialogue, ungrounded_wording
from nl2sql.checks.coverage import times_lacking
from nl2sql.checks.question_values import substituted_values
from nl2sql.checks.relevance import Vocabulary
from nl2sql.context import Context
from nl2sql.examples.constants import written_rows
from nl2sql.examples.example import Match
from nl2sql.examples.support import Support
from nl2sql.findings import Finding
from nl2sql.sql.text import strings


@dataclass
class Outcome:
    chosen: Candidate | None = None
    answer: str | None = None
    headline: str | None = None
    """The same for a reader, with figures rounded and in their units."""
    account: Account | None = None
    confidence: Confidence | None = None
    reason: str | None = None
    """Why nothing was chosen."""
    findings: list[Finding] = field(default_factory=list)
    rests_on: Match | None = None
    """The example that asks this question and runs this query. It supports it, if no finding is shown."""
    starter: Match | None = None
    """The one whose query was taken in place of the model's."""
    change: str | None = None
    """From the answer that it follows or corrects."""


def of_example(chosen: Candidate, example: Match, context: Context) -> Outcome:
    # The user stored the query for this very question, and may well expect its 0.
    gap = times_lacking(chosen, context) if chosen.step.source == "adapted" else None
    outcome = _without_the_model(chosen, gap, context)
    return replace(outcome, rests_on=example) if outcome.chosen else outcome


def of_edit(chosen: Candidate, context: Context) -> Outcome:
    """For a query that code made from an earlier one."""
    if chosen.step.failed:
        return Outcome(reason=f"The changed query does not run. {chosen.findings[0].message}")
    return _without_the_model(chosen, times_lacking(chosen, context), context)


def _without_the_model(chosen: Candidate, gap: Finding | None, context: Context) -> Outcome:
    if gap and gap.severity == "fatal":
        return Outcome(reason=gap.message)
    findings = [*filter(None, [gap]), *suite.on_answer(chosen, context), *suite.skipped(context.probes)]
    return _answered(chosen, findings, context)


def of_typed(chosen: Candidate, context: Context) -> Outcome:
    findings = suite.on_answer(chosen, context) + suite.skipped(context.probes)
    return Outcome(chosen, account=account_of(chosen, context), findings=findings)


def _answered(
    chosen: Candidate, findings: list[Finding], context: Context, wording: str | None = None
) -> Outcome:
    """`wording` is the model's own."""
    account = account_of(chosen, context)
    answer = _after_gaps(wording or plain_wording(chosen.result), findings)
    return Outcome(
        chosen, answer, _after_gaps(wording or account.wording, findings), account, findings=findings
    )


def _after_gaps(answer: str, findings: Sequence[Finding]) -> str:
    """An answer for only part of the time that was asked about says so first."""
    gaps = [finding.message for finding in findings if finding.code == "missing_period"]
    return f"{gaps[0]} From the data that it has: {answer}" if gaps else answer


def of_dialogue(
    chosen: Candidate | None, ending: Ending, trials: Trials, support: Support, retrieved: Sequence[Match]
) -> Outcome:
    context, transcript, empty = trials.context, trials.transcript, first_empty(trials.ran)
    if chosen and chosen.count("fatal"):
        # It dropped a condition to get rows. No rows may be the truth, and its wording goes with it.
        chosen, ending = empty, replace(ending, wording=None)
    known = [match.question for match in retrieved if match.is_own]
    # A lesson has been found to be about this question, in whatever words.
    known += [context.question for match in retrieved if match.lesson in ("word", "meaning")]
    # What a search found is known too.
    searches = (step for step in transcript.steps if step.is_look and written_rows(step.observation))
    known += [text for step in searches for text in strings(step.input)]
    retriever = support.retriever
    vocabulary = Vocabulary(context.schema, known, retriever.meanings)
    doubts = [
        times_lacking(chosen, context),
        vocabulary.doubt(context.question, context.mentions, chosen.sql if chosen else "", transcript.errors),
    ]
    lacking = [doubt for doubt in doubts if doubt]
    # Times that the data lacks also explain why no query ran.
    if sure := [d for d in lacking if d.severity == "fatal" or (d.code == "missing_period" and not chosen)]:
        return Outcome(reason=sure[0].message)
    if ending.declined or chosen is None:
        missing = [doubt.message for doubt in lacking if doubt.code == "unknown_count" and not chosen]
        return Outcome(reason=" ".join([_why_no_query(ending, transcript), *missing]))

    chosen.step.is_look = False  # The model may have gone on from it, and come back to it.
    chosen.findings += disagreement(chosen)
    findings = lacking + suite.on_answer(chosen, context)
    findings += substituted_values(chosen.sql, empty.sql if empty and empty is not chosen else None, context)
    # The model's words are used only if they keep to the rows, and no rows give them nothing to keep to.
    wording = None if chosen.result.is_empty else ending.wording
    if wording and (strays := ungrounded_wording(wording, chosen, transcript, context, retriever.linker)):
        findings, wording = findings + strays, None
    findings += on_dialogue(chosen, ending, transcript, is_worded=bool(wording))
    findings += suite.skipped(context.probes)
    return replace(_answered(chosen, findings, context, wording), rests_on=support.behind(chosen.sql))


def _why_no_query(ending: Ending, transcript: Transcript) -> str:
    if ending.declined:
        return "The model found nothing in the database that answers this."
    if ending.is_stuck:
        return "The model wrote no query that runs, and began to repeat itself."
    lack = "having only looked around" if transcript.has_looked else "without a successful query"
    return f"The model reached {ending.limit_reached} {lack}."
