"""The way of every question: its context, its candidates, the choice among them, and the outcome."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from nl2sql.agent.chat import Chat
from nl2sql.agent.dialogue import Dialogue
from nl2sql.agent.moves import Moves
from nl2sql.agent.prompt import Prompt, build_prompt
from nl2sql.agent.transcript import Transcript
from nl2sql.answering.confidence import Confidence, in_a_models_answer, in_an_examples_answer
from nl2sql.answering.contest import Contest
from nl2sql.answering.outcome import Outcome, of_dialogue, of_example, of_typed
from nl2sql.answering.search import search
from nl2sql.answering.trials import Trials
from nl2sql.catalog.actions import Actions
from nl2sql.catalog.database import Database
from nl2sql.catalog.glossary import Sheet
from nl2sql.catalog.probes import Probes
from nl2sql.context import Context
from nl2sql.examples.example import Match
from nl2sql.examples.retrieval import Retriever
from nl2sql.examples.support import Support
from nl2sql.findings import Finding
from nl2sql.models.base import Model, ModelIdentity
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
        probes = self._probes(CHECK_SECONDS if self.database.is_small() else LARGE_DATA_CHECK_SECONDS)
        context = Context(request.question, support.mentions, support.schema, probes, sheets=self.sheets())

        outcome = self._from_example(context, support, transcript)
        outcome = outcome or self._from_model(request, context, support, transcript)
        outcome.findings += self.workspace_findings(outcome, request.question)
        used = transcript.prompt.examples if transcript.prompt else list(filter(None, [outcome.rests_on]))
        outcome.confidence = self._confidence(outcome, replace(context, examples=used), transcript.model)
        transcript.note_steps_followed(used, outcome.chosen, context.schema)
        return outcome

    def _confidence(
        self, outcome: Outcome, context: Context, model: ModelIdentity | None
    ) -> Confidence | None:
        if outcome.chosen and model:
            return in_a_models_answer(outcome.chosen, outcome.findings, context, model, self.settings)
        return in_an_examples_answer(outcome.findings) if outcome.chosen else None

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

    def _from_example(self, context: Context, support: Support, transcript: Transcript) -> Outcome | None:
        if (reuse := support.reusable()) is None:
            return None
        context = self._with_examples(context, [reuse.example])
        looks = context.rehearsals[reuse.example.id].searches()
        trials = Trials(replace(context, looks=looks), self._actions, transcript)
        chosen = trials.try_query(Step(action=QUERY, input=reuse.sql, source=reuse.source))
        return None if chosen.step.failed else of_example(chosen, reuse.example, context)

    def _from_model(
        self, request: Request, context: Context, support: Support, transcript: Transcript
    ) -> Outcome:
        question, settings, prompt = request.question, self.settings, request.prompt
        retrieved = prompt.examples if prompt else self.retriever.select(question, settings, request.tags)
        context = self._with_examples(context, retrieved)
        context = replace(context, lead=self.retriever.lead(question, retrieved, context.rehearsals))
        model = self.load_model()
        transcript.model = model.identity
        prompt = prompt or build_prompt(context, retrieved, self.retriever.linker, model, settings)
        transcript.prompt = prompt

        context = replace(context, examples=prompt.examples)
        lead = context.lead if context.lead and context.lead.example in prompt.examples else None
        trials = Trials(context, self._actions, transcript)
        chat = Chat(model, prompt.first_parts, settings, transcript)
        dialogue = Dialogue(context, chat, Moves(self._actions, trials.try_query, transcript))
        contest = Contest(model, prompt, trials)
        chosen, ending = search(dialogue, contest, lead, settings.effort)
        return replace(of_dialogue(chosen, ending, trials, support, prompt.retrieved), starter=contest.winner)

    def _with_examples(self, context: Context, examples: Sequence[Match]) -> Context:
        return replace(context, examples=examples, rehearsals=self.retriever.rehearsals(examples))

    def run_typed(self, sql: str, transcript: Transcript) -> Outcome:
        """A query with no question."""
        context = Context("", [], self.database.schema(), self._probes(CHECK_SECONDS), sheets=self.sheets())
        chosen = Trials(context, self._actions, transcript).try_typed(sql)
        outcome = of_typed(chosen, context)
        outcome.findings += self.workspace_findings(outcome, "")
        return outcome

    def _probes(self, seconds: float) -> Probes:
        most = self.settings.query_seconds
        return Probes(self.database, most if self.settings.effort == "high" else min(seconds, most))

    @property
    def _actions(self) -> Actions:
        return Actions(self.database, self.settings.max_rows)
