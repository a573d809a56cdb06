"""The way of every question: its context, its candidates, the choice among them, and the outcome."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from nl2sql.agent.chat import Chat
from nl2sql.agent.dialogue import Dialogue
from nl2sql.agent.moves import Moves
from nl2sql.agent.prompt import Prompt, build_prompt
from nl2sql.agent.transcript import Transcript
from nl2sql.answering.carrying import offer_what_is_left_out, taught_query, taught_starters
from nl2sql.answering.confidence import Confidence, in_a_models_answer, in_a_revision, in_an_examples_answer
from nl2sql.answering.contest import Contest
from nl2sql.answering.outcome import Outcome, of_dialogue, of_edit, of_example, of_typed
from nl2sql.answering.ranking import first_empty
from nl2sql.answering.revision import (
    Revision,
    beside_earlier,
    edit_step,
    whole_request,
    with_change,
)
from nl2sql.answering.search import search
from nl2sql.answering.trials import Trials
from nl2sql.catalog.actions import Actions
from nl2sql.catalog.database import Database
from nl2sql.catalog.glossary import Sheet
from nl2sql.catalog.probes import Probes
from nl2sql.context import Context
from nl2sql.earlier import Earlier
from nl2sql.examples.example import Match
from nl2sql.examples.retrieval import Retriever
from nl2sql.examples.support import Support
from nl2sql.findings import Finding
from nl2sql.models.base import Model, ModelIdentity
from nl2sql.revising.conversation import is_follow_up
from nl2sql.revising.proposing import Proposal
from nl2sql.settings import Settings
from nl2sql.trace import QUERY, Step

# For all the checks on one answer. On large data they would all take as long as the query, and few would end.
CHECK_SECONDS = 3
LARGE_DATA_CHECK_SECONDS = 0.4


@dataclass(frozen=True)
class Request:
    question: str
    tags: Sequence[str] = ()
    prompt: Prompt | None = None
    """A replay brings the recorded one. Today's examples then have no part in the answer."""
    earlier: Earlier | None = None
    sql: str | None = None
    """A correction by an edit brings the edited query."""


@dataclass
class Pipeline:
    settings: Settings
    database: Database
    retriever: Retriever
    load_model: Callable[[], Model]
    workspace_findings: Callable[[Outcome, str], list[Finding]]
    """Given the question too, what only the workspace knows: a changed spreadsheet, a mark of wrong."""
    sheets: Callable[[], Mapping[str, Sheet]] = dict

    def answer(self, request: Request, transcript: Transcript) -> Outcome:
        support = self._support(request)
        context = self.context(request.question, request.earlier, support)
        if support.form and not context.is_correction:
            lessons = self.retriever.lessons_for(request.question, support.form, request.tags)
            context = replace(context, examples=lessons)
        revision = Revision.of(context, self.retriever.meanings)

        edit = Proposal(request.sql, is_sure=True) if request.sql else revision.sure
        outcome = self._from_edit(edit, context, support, transcript) if edit else None
        outcome = outcome or self._from_example(context, support, transcript)
        outcome = outcome or self._from_model(request, context, support, revision, transcript)
        outcome = with_change(outcome, context)
        outcome.findings += self.workspace_findings(outcome, request.question)
        used = transcript.prompt.examples if transcript.prompt else list(filter(None, [outcome.rests_on]))
        context = replace(context, examples=used or context.examples)
        offer_what_is_left_out(
            outcome, Trials(context, self.actions, transcript), self.retriever if support.form else None
        )
        outcome.confidence = self._confidence(outcome, context, transcript.model)
        transcript.note_steps_followed(used, outcome.chosen, context.schema)
        return outcome

    def context(
        self, question: str, earlier: Earlier | None = None, support: Support | None = None
    ) -> Context:
        linker = self.retriever.linker
        probes = self._probes(CHECK_SECONDS if self.database.is_small() else LARGE_DATA_CHECK_SECONDS)
        mentions = support.mentions if support else linker.mentions(question)
        schema = support.schema if support else linker.schema()
        context = Context(question, mentions, schema, probes, sheets=self.sheets(), earlier=earlier)
        return replace(context, said_mentions=linker.mentions(earlier.said)) if earlier else context

    def following(self, earlier: Earlier, tags: Sequence[str]) -> Request:
        """The request that some words make after an answer."""
        context = self.context(earlier.question, earlier)
        if not (earlier.question and is_follow_up(earlier.said, context.said_mentions)):
            return Request(earlier.said, tags)
        question = whole_request(earlier, context, self.retriever.meanings)
        return Request(question, tags, earlier=earlier if earlier.sql else None)

    def _confidence(
        self, outcome: Outcome, context: Context, model: ModelIdentity | None
    ) -> Confidence | None:
        chosen, findings = outcome.chosen, outcome.findings
        if not chosen:
            return None
        own = None
        if model and chosen.step.source != "edited":
            own = in_a_models_answer(chosen, findings, context, model, self.settings)
        elif outcome.rests_on:
            return in_an_examples_answer(findings)
        return in_a_revision(own, findings, context.earlier) if context.earlier else own

    def examples_for(self, question: str) -> list[str]:
        """The ids of those that an answer would come from. No model is asked."""
        if reuse := self._support(Request(question)).reusable():
            return [reuse.example.id]
        return [match.id for match in self.retriever.select(question, self.settings, ())]

    def _support(self, request: Request) -> Support:
        question, linker = request.question, self.retriever.linker
        form = None if request.prompt or self.settings.k == 0 else self.settings.compared_form
        return Support(
            question, linker.mentions(question), linker.schema(), self.retriever, form, request.tags
        )

    def _from_edit(
        self, proposal: Proposal, context: Context, support: Support, transcript: Transcript
    ) -> Outcome | None:
        # A lesson says what words mean. A query that the user gave or edited is run as it is.
        is_from_words = context.earlier and context.earlier.said
        sql = taught_query(proposal.sql, context) if is_from_words else proposal.sql
        chosen = Trials(context, self.actions, transcript).try_query(edit_step(sql))
        # "And in Texas?" after a city finds nothing as a further filter. The model may know to drop the city.
        is_doubtful = chosen.step.failed or (first_empty([chosen]) and not proposal.old_value)
        if is_doubtful and is_from_words:
            return None
        return replace(of_edit(chosen, context), rests_on=support.behind(chosen.sql))

    def _from_example(self, context: Context, support: Support, transcript: Transcript) -> Outcome | None:
        # What an example says of the question is what is being corrected.
        if context.is_correction or (reuse := support.reusable()) is None:
            return None
        if reuse.source == "adapted" and taught_query(reuse.sql, context) != reuse.sql:
            return None  # A lesson says that the new value means more than itself.
        context = self._with_examples(context, [reuse.example])
        looks = context.rehearsals[reuse.example.id].searches()
        trials = Trials(replace(context, looks=looks), self.actions, transcript)
        chosen = trials.try_query(Step(action=QUERY, input=reuse.sql, source=reuse.source))
        return None if chosen.step.failed else of_example(chosen, reuse.example, context)

    def _from_model(
        self,
        request: Request,
        context: Context,
        support: Support,
        revision: Revision,
        transcript: Transcript,
    ) -> Outcome:
        question, settings, prompt = request.question, self.settings, request.prompt
        retrieved = prompt.examples if prompt else self.retriever.select(question, settings, request.tags)
        if context.earlier:
            retrieved = beside_earlier(retrieved, context.earlier)
        retrieved = retrieved if prompt else taught_starters(retrieved, context)
        context = self._with_examples(context, retrieved)
        context = replace(context, lead=self.retriever.lead(question, retrieved, context.rehearsals))
        model = self.load_model()
        transcript.model = model.identity
        prompt = prompt or build_prompt(context, retrieved, self.retriever.linker, model, settings)
        transcript.prompt = prompt

        context = replace(context, examples=prompt.examples)
        lead = context.lead if context.lead and context.lead.example in prompt.examples else None
        trials = Trials(context, self.actions, transcript)
        chat = Chat(model, prompt.first_parts, settings, transcript)
        dialogue = Dialogue(context, chat, Moves(self.actions, trials.try_query, transcript))
        contest = Contest(model, prompt, trials)
        chosen, ending = revision.choose(*search(dialogue, contest, lead, settings.effort), trials)
        return replace(of_dialogue(chosen, ending, trials, support, prompt.retrieved), starter=contest.winner)

    def _with_examples(self, context: Context, examples: Sequence[Match]) -> Context:
        return replace(context, examples=examples, rehearsals=self.retriever.rehearsals(examples))

    def run_typed(self, sql: str, transcript: Transcript) -> Outcome:
        """A query with no question."""
        context = Context("", [], self.database.schema(), self._probes(CHECK_SECONDS), sheets=self.sheets())
        chosen = Trials(context, self.actions, transcript).try_typed(sql)
        outcome = of_typed(chosen, context)
        outcome.findings += self.workspace_findings(outcome, "")
        return outcome

    def _probes(self, seconds: float) -> Probes:
        most = self.settings.query_seconds
        return Probes(self.database, most if self.settings.effort == "high" else min(seconds, most))

    @property
    def actions(self) -> Actions:
        return Actions(self.database, self.settings.max_rows)
