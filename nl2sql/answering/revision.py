"""A follow-up or a correction: the request that it makes, and what it has changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from nl2sql.agent.transcript import Candidate, Ending
from nl2sql.answering.outcome import Outcome
from nl2sql.answering.ranking import is_sound
from nl2sql.answering.trials import Trials
from nl2sql.catalog.glossary import quoted
from nl2sql.context import Context
from nl2sql.earlier import Earlier
from nl2sql.examples.example import Match
from nl2sql.explaining.differences import difference
from nl2sql.explaining.explanation import explain, explain_sql
from nl2sql.findings import Finding
from nl2sql.linking.meaning import Meanings
from nl2sql.revising.conversation import joined, values_in, with_value
from nl2sql.revising.proposing import Proposal, propose
from nl2sql.revising.said import Said
from nl2sql.sql.syntax import canonical
from nl2sql.sql.text import normalise
from nl2sql.trace import QUERY, Step
from nl2sql.words import MAX_QUESTION_LENGTH, listed, one_line, shorten

_NOTHING_CHANGED = (
    "The correction changed nothing: the query came back as it was, so the answer is still wrong. "
    "Say it in other words, or edit a clause."
)


@dataclass
class Revision:
    """What code makes of a follow-up or a correction."""

    proposals: Sequence[Proposal] = ()
    said: Said | None = None

    @classmethod
    def of(cls, context: Context, meanings: Meanings) -> Self:
        earlier = context.earlier
        if not (earlier and earlier.sql and earlier.said):
            return cls()
        parsed = context.schema.parse_as_meant(earlier.sql)
        said = Said(earlier.said, earlier.question, parsed, context, meanings)
        return cls(propose(said, parsed, context, meanings), said)

    @property
    def sure(self) -> Proposal | None:
        return next((one for one in self.proposals if one.is_sure), None)

    def choose(
        self, chosen: Candidate | None, ending: Ending, trials: Trials
    ) -> tuple[Candidate | None, Ending]:
        """The model has read every word, so its query stands unless another has more of what they name."""
        context, said = trials.context, self.said
        if not (said and context.earlier):
            return chosen, ending
        before = context.schema.parse_as_meant(context.earlier.sql)
        written = list(filter(is_sound, [chosen, *chosen.others] if chosen else []))
        edits = [(trials.try_query(edit_step(one.sql)), one) for one in self.proposals]
        edits = [pair for pair in edits if pair[0].result.sha256() != context.earlier.result_sha256]
        edits = sorted((pair for pair in edits if is_sound(pair[0])), key=lambda pair: len(pair[1].unread))

        def misses(candidate: Candidate) -> int:
            return said.misses(before, context.schema.parse_as_meant(candidate.sql))

        best = min([*written, *(edit for edit, _ in edits)], key=misses, default=None)
        if best is None:
            return chosen, ending
        # With the same rows, an edit is the safer: it has changed nothing else, whereas the model may have.
        best, proposal = next(
            (pair for pair in edits if pair[0].result.rows == best.result.rows), (best, None)
        )
        if proposal and all(one.result.rows != best.result.rows for one in written):
            best.findings.append(_guessed(proposal))
        rest = [chosen, *chosen.others] if chosen else []
        best.others = [one for one in [*rest, *(edit for edit, _ in edits[:1])] if one is not best]
        return best, ending if best is chosen else Ending()


def _guessed(proposal: Proposal) -> Finding:
    passed_over = (
        f" It passed over: {listed(list(map(quoted, proposal.unread)), 6)}." if proposal.unread else ""
    )
    message = f"The model did not make this change, so nl2sql guessed it from your words.{passed_over}"
    return Finding.warning("guessed_change", message)


def whole_request(earlier: Earlier, context: Context, meanings: Meanings) -> str:
    """`context` is that of the earlier question."""
    proposal = Revision.of(context, meanings).sure
    named = [one.written for one in values_in(earlier.said, context.said_mentions)]
    old = proposal.old_value if proposal and len(named) == 1 else None
    if old and (question := with_value(earlier.question, context.mentions, old, named[0])):
        return question
    if len(whole := joined(earlier.question, earlier.said)) <= MAX_QUESTION_LENGTH:
        return whole
    # The explanation says all that a long conversation has come to.
    told = one_line(explain_sql(earlier.sql, context.glossary).text)
    return joined(shorten(told, MAX_QUESTION_LENGTH), earlier.said)


def edited_request(earlier: Earlier, sql: str, context: Context) -> str:
    """The whole request of a follow-up that was made by an edit, and so has no words of its own."""
    new, old = explain_sql(sql, context.glossary), explain_sql(earlier.sql, context.glossary)
    whole = earlier.question if new.text == old.text else joined(earlier.question, difference(new, old))
    return whole if len(whole) <= MAX_QUESTION_LENGTH else shorten(one_line(new.text), MAX_QUESTION_LENGTH)


def edit_step(sql: str) -> Step:
    return Step(action=QUERY, input=sql, source="edited")


def beside_earlier(retrieved: Sequence[Match], earlier: Earlier) -> list[Match]:
    """The earlier query is a better start than any starter. An example that has it would only repeat it."""
    return [one for one in retrieved if one.is_own and normalise(one.sql or "") != normalise(earlier.sql)]


def with_change(outcome: Outcome, context: Context) -> Outcome:
    """The same figure again would look like a confirmation, so it is never given without a word."""
    earlier, chosen, account = context.earlier, outcome.chosen, outcome.account
    if not (earlier and earlier.sql and chosen and account):
        return outcome
    before = context.schema.parse_as_meant(earlier.sql)
    told = explain(before, context.glossary)
    is_same = canonical(before.sql, before.dialect) == canonical(chosen.sql, before.dialect)
    is_same = is_same or told.text == account.explanation.text
    if is_same and (earlier.said or earlier.is_corrected or chosen.result.sha256() == earlier.result_sha256):
        if earlier.is_corrected:
            return Outcome(reason=_NOTHING_CHANGED, change="Nothing changed.")
        return replace(outcome, change="Nothing changed: this is the earlier answer again.")
    if chosen.result.sha256() == earlier.result_sha256:
        figure = "That changed nothing in the result."
    elif earlier.answer and outcome.headline != earlier.answer:
        figure = f"Before: {earlier.answer}\nNow: {outcome.headline}"
    else:
        figure = "The rows have changed."
    what = "The same query, on today's data." if is_same else difference(account.explanation, told)
    return replace(outcome, change=f"{what}\n{figure}")
