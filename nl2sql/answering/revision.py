"""A follow-up or a correction: the request that it makes, and what it has changed."""

from collections.abc import Sequence
from dataclasses import replace

from nl2sql.agent.transcript import Candidate, Ending
from nl2sql.answering.outcome import Outcome
from nl2sql.answering.ranking import is_sound
from nl2sql.answering.trials import Trials
from nl2sql.catalog.glossary import quoted
from nl2sql.context import Context
from nl2sql.earlier import Earlier
from nl2sql.examples.example import Match
from nl2sql.explaining.differences import difference
from nl2sql.explaining.explanation import explain
from nl2sql.findings import Finding
from nl2sql.linking.meaning import Meanings
from nl2sql.revising.conversation import joined, values_in, with_value
from nl2sql.revising.proposing import Proposal, propose
from nl2sql.revising.said import Said
from nl2sql.sql.syntax import canonical
from nl2sql.sql.text import normalise
from nl2sql.trace import QUERY, Step
from nl2sql.words import MAX_QUESTION_LENGTH, one_line, shorten

_NOTHING_CHANGED = (
    "The correction changed nothing: the query came back as it was, so the answer is still wrong. "
    "Say it in other words, or edit a clause."
)


def proposal_for(context: Context, meanings: Meanings) -> Proposal | None:
    earlier = context.earlier
    if not (earlier and earlier.sql and earlier.said):
        return None
    parsed = context.schema.parse_as_meant(earlier.sql)
    return propose(Said(earlier.said, earlier.question, parsed, context, meanings), parsed, context, meanings)


def whole_request(earlier: Earlier, context: Context, meanings: Meanings) -> str:
    """`context` is that of the earlier question."""
    proposal = proposal_for(context, meanings)
    named = [one.written for one in values_in(earlier.said, context.said_mentions)]
    old = proposal.old_value if proposal and proposal.is_sure and len(named) == 1 else None
    if old and (question := with_value(earlier.question, context.mentions, old, named[0])):
        return question
    if len(whole := joined(earlier.question, earlier.said)) <= MAX_QUESTION_LENGTH:
        return whole
    # The explanation says all that a long conversation has come to.
    told = one_line(explain(context.schema.parse_as_meant(earlier.sql), context.glossary).text)
    return joined(shorten(told, MAX_QUESTION_LENGTH), earlier.said)


def edit_step(sql: str) -> Step:
    return Step(action=QUERY, input=sql, source="edited")


def beside_earlier(retrieved: Sequence[Match], earlier: Earlier) -> list[Match]:
    """The earlier query is a better start than any starter. An example that has it would only repeat it."""
    return [one for one in retrieved if one.is_own and normalise(one.sql or "") != normalise(earlier.sql)]


def against_proposal(
    chosen: Candidate | None, ending: Ending, proposal: Proposal, trials: Trials
) -> tuple[Candidate | None, Ending]:
    """The model has read every word, so its query stands unless a check finds fault with it."""
    edit = trials.try_query(edit_step(proposal.sql))
    if not is_sound(edit):
        return chosen, ending
    if chosen and is_sound(chosen) and chosen.result.rows == edit.result.rows:
        return edit, Ending()  # It has changed nothing else, whereas the model may have.
    if chosen and is_sound(chosen):
        chosen.others.append(edit)
        return chosen, ending
    passed_over = f" It passed over: {', '.join(map(quoted, proposal.unread))}." if proposal.unread else ""
    message = f"The model could not make this change, so nl2sql guessed it from your words.{passed_over}"
    edit.findings.append(Finding.warning("guessed_change", message))
    edit.others = [chosen, *chosen.others] if chosen else []
    return edit, Ending()


def with_change(outcome: Outcome, context: Context) -> Outcome:
    """The same figure again would look like a confirmation, so it is never given without a word."""
    earlier, chosen, account = context.earlier, outcome.chosen, outcome.account
    if not (earlier and earlier.sql and chosen and account):
        return outcome
    before = context.schema.parse_as_meant(earlier.sql)
    told = explain(before, context.glossary)
    is_same = canonical(before.sql, before.dialect) == canonical(chosen.sql, before.dialect)
    if is_same or told.text == account.explanation.text:
        if earlier.is_corrected:
            return Outcome(reason=_NOTHING_CHANGED, change="Nothing changed.")
        return replace(outcome, change="Nothing changed: this is the earlier answer again.")
    if chosen.result.sha256() == earlier.result_sha256:
        figure = "That changed nothing in the result."
    elif earlier.answer and outcome.headline != earlier.answer:
        figure = f"Before: {earlier.answer}\nNow: {outcome.headline}"
    else:
        figure = "The rows have changed."
    return replace(outcome, change=f"{difference(account.explanation, told)}\n{figure}")
