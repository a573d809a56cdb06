"""An evaluation from start to end: read the questions, get each contender's answers, score and judge them."""

import logging
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

from nl2sql.agent.prompt import render_instructions
from nl2sql.errors import InputError
from nl2sql.evaluation.asking import Asker, from_nearest_example, from_prediction
from nl2sql.evaluation.judge import Judge
from nl2sql.evaluation.plan import COMPARED, NO_MODEL, Plan, changed
from nl2sql.evaluation.predictions import Prediction, read_predictions
from nl2sql.evaluation.questions import Question, from_examples, read_questions
from nl2sql.evaluation.report import Contender, LeftOut, Report, ScoredAnswer
from nl2sql.evaluation.scoring import BrokenGoldError, Scorer
from nl2sql.evaluation.summary import summarise
from nl2sql.evaluation.validity import check_questions, overlap_warnings
from nl2sql.evaluation.workers import Workers
from nl2sql.examples.index import leaving_out
from nl2sql.models.base import Model
from nl2sql.models.loading import check_model
from nl2sql.progress import track
from nl2sql.runlog.recorder import Recorder
from nl2sql.settings import Settings, is_server_model
from nl2sql.words import counted

log = logging.getLogger(__name__)

BASELINE = "no-model baseline"


class Evaluation:
    """Making one reads and checks all input, so that a mistake shows before any model has run."""

    def __init__(self, plan: Plan, recorder: Recorder, load_model: Callable[[Settings], Model]) -> None:
        self._plan, self._recorder, self._load_model = plan, recorder, load_model
        settings, self._database = recorder.pipeline.settings, recorder.pipeline.database
        self._retriever = recorder.pipeline.retriever
        self._store = self._retriever.store
        self._scorer = Scorer(self._database)
        self._left_out: dict[str, LeftOut] = {}
        self._warnings: list[str] = []

        if plan.file:
            questions = read_questions(plan.file, plan.encoding, plan.labels)
        else:
            questions = from_examples(self._store.examples(plan.tags))
        self._predictions = self._read_predictions(questions)
        self._questions = self._chosen(questions)
        self._judged = plan.judged_metrics(recorded=any(q.gold_result for q in self._questions))
        check_questions(self._questions, plan, self._judged)

        self._variants = plan.variants(settings)
        self._judge = changed(settings, {"model": plan.judge_model, "temperature": 0})
        judges = [self._judge] if self._judged else []
        for used in [*self._variants.values(), *judges]:
            render_instructions(used)
            check_model(used)
        self._baseline = self._wants_baseline()

    def run(self) -> Report:
        plan = self._plan
        if (self._variants or self._baseline) and not plan.leave_one_out:
            self._warn(overlap_warnings(self._questions, self._store.examples(plan.tags)))
        if self._variants:
            for question in track(self._questions, "Running gold queries"):
                with self._leaving_out_if_broken(question):
                    self._scorer.gold(question)

        answers = [self._ask(name, settings) for name, settings in self._variants.items()]
        answers += [self._score_predictions(name, found) for name, found in self._predictions.items()]
        answers += [self._ask_baseline()] if self._baseline else []
        # A gold query that failed only once, at its time limit, is left out for every contender.
        for contender, outcomes in answers:
            contender.outcomes = [outcomes[question.place] for question in self._remaining()]
        contenders = [contender for contender, _ in answers]

        judge_name = self._judge_all([c for c in contenders if c.kind != "baseline"] or contenders)
        source = str(plan.file or "the stored examples, each left out in turn")
        return summarise(source, contenders, plan, judge_name, list(self._left_out.values()), self._warnings)

    # Before asking

    def _read_predictions(self, questions: Sequence[Question]) -> dict[str, dict[str, Prediction]]:
        plan = self._plan
        if plan.labels and not plan.predictions:
            return {"labelled predictions": {q.place: Prediction(q.predicted_sql) for q in questions}}
        return {str(path): read_predictions(path, plan.encoding, questions) for path in plan.predictions}

    def _chosen(self, questions: list[Question]) -> list[Question]:
        if self._plan.sample and self._plan.sample < len(questions):
            chance = random.Random(self._recorder.pipeline.settings.seed)
            questions = [
                questions[n] for n in sorted(chance.sample(range(len(questions)), self._plan.sample))
            ]
        return questions[: self._plan.limit]

    def _wants_baseline(self) -> bool:
        plan = self._plan
        asked_for = plan.baseline or NO_MODEL in plan.models
        if not asked_for and (plan.baseline is False or not self._variants):
            return False
        has_examples = any(example.sql for example in self._store.examples(plan.tags))
        if asked_for and not has_examples:
            raise InputError("The no-model baseline needs stored examples. See `nl2sql add --help`.")
        return has_examples

    def _warn(self, warnings: list[str]) -> None:
        """Said at once, since the report may be an hour away, and again in the report."""
        self._warnings += warnings
        for warning in warnings if self._variants else []:
            log.warning("%s", warning)

    @contextmanager
    def _leaving_out_if_broken(self, question: Question) -> Iterator[None]:
        try:
            yield
        except BrokenGoldError as error:
            left_out = LeftOut(place=question.place, question=question.text, reason=str(error))
            self._left_out[question.place] = left_out
            if self._variants:
                log.warning("Leaving out %s. %s", question.place, error)

    def _remaining(self) -> list[Question]:
        remaining = [question for question in self._questions if question.place not in self._left_out]
        if not remaining:
            first = next(iter(self._left_out.values()))
            raise InputError(
                "No question can be scored, as every gold query failed. Are they for this database?\n"
                f"{first.place}: {first.reason}"
            )
        return remaining

    # Asking

    @contextmanager
    def _using(self, settings: Settings) -> Iterator[tuple[Model, Workers]]:
        """One model is in memory at a time."""
        if self._plan.jobs > 1 and not is_server_model(settings.model):
            log.warning("--jobs is for model servers. A local model already uses every core.")
        workers = Workers(self._plan.jobs if is_server_model(settings.model) else 1)
        with closing(self._load_model(settings)) as model:
            yield workers.sharing(model), workers

    def _collect(
        self,
        answer: Callable[[Question], ScoredAnswer],
        questions: Sequence[Question],
        workers: Workers,
        name: str,
    ) -> dict[str, ScoredAnswer]:
        """Each question's scored outcome, by its place."""
        outcomes = {}

        def work(question: Question) -> None:
            with leaving_out(question.text if self._plan.leave_one_out else None):
                outcome = answer(question)
            with self._leaving_out_if_broken(question):
                self._scorer.score(question, outcome)
                outcomes[question.place] = outcome

        workers.each(work, questions, name)
        return outcomes

    def _ask(self, name: str, settings: Settings) -> tuple[Contender, dict[str, ScoredAnswer]]:
        questions, plan = self._remaining(), self._plan
        if settings.compared_form and settings.k != 0:
            # Otherwise the first question's time would include embedding the store.
            self._retriever.embed_new(settings.retrieval)
            self._retriever.embedder.embed([questions[0].text])
        with self._using(settings) as (model, workers):
            if settings.model in (None, "auto"):
                name = name.replace("auto", model.identity.name, 1)
                settings = settings.changed({"model": model.identity.name})
            pipeline = replace(self._recorder.pipeline, settings=settings, load_model=lambda: model)
            asker = Asker(replace(self._recorder, pipeline=pipeline), plan.tags, plan.leave_one_out)
            earlier = {q.place: found for q in questions if plan.resume and (found := asker.earlier(q))}
            if plan.resume:
                log.info(
                    "%s: %s of %s already answered with these settings, examples and data.",
                    *(name, f"{len(earlier):,}", counted(len(questions), "question")),
                )
            before = asker.conditions(questions[0])
            done = [question for question in questions if question.place in earlier]
            outcomes = self._collect(lambda question: earlier[question.place], done, Workers(1), "Scoring")
            outcomes |= self._collect(
                asker.ask, [q for q in questions if q.place not in earlier], workers, name
            )
            if asker.conditions(questions[0]) != before:
                self._warnings.append(f"The examples, notes or data changed while {name} was answering.")
        compared = settings.model_dump(include=set(COMPARED))
        return Contender(name=name, kind="model", settings=compared, outcomes=[]), outcomes

    def _score_predictions(
        self, name: str, found: dict[str, Prediction]
    ) -> tuple[Contender, dict[str, ScoredAnswer]]:
        questions = self._remaining()
        if missing := sum(question.place not in found for question in questions):
            self._warnings.append(
                f"{name} has no prediction for {counted(missing, 'question')}: counted as wrong."
            )
        outcomes = self._collect(
            lambda q: from_prediction(q, found.get(q.place)), questions, Workers(1), name
        )
        return Contender(name=name, kind="predictions", outcomes=[]), outcomes

    def _ask_baseline(self) -> tuple[Contender, dict[str, ScoredAnswer]]:
        def answer(question: Question) -> ScoredAnswer:
            return from_nearest_example(question, self._retriever, self._database, self._plan.tags)

        outcomes = self._collect(answer, self._remaining(), Workers(1), BASELINE)
        return Contender(name=BASELINE, kind="baseline", outcomes=[]), outcomes

    # Judging

    def _judge_all(self, contenders: Sequence[Contender]) -> str | None:
        """Add the judge's verdicts, and return its name."""
        if not self._judged:
            return None
        outcomes = [outcome for contender in contenders for outcome in contender.outcomes]
        with self._using(self._judge) as (model, workers):
            judge = Judge(model, self._judge, workers, self._recorder.log, self._plan.resume)
            for metric in self._judged:
                if metric == "answer":
                    judge.judge_answers(outcomes)
                else:
                    judge.judge_queries(metric, outcomes, self._database.schema().tables)
        if judge.failures:
            failed = counted(len(judge.failures), "prompt")
            self._warnings.append(f"The judge had trouble with {failed}. The first: {judge.failures[0]}")
        return model.identity.name
