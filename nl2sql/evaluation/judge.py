"""A model's verdicts on answers and on queries."""

import hashlib
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from nl2sql.errors import ReplyError, StorageError
from nl2sql.evaluation import judge_prompts
from nl2sql.evaluation.report import METRICS, Query, ScoredAnswer
from nl2sql.evaluation.workers import Workers
from nl2sql.models.base import Limits, Message, Model
from nl2sql.runlog.log import RunLog
from nl2sql.settings import Settings
from nl2sql.sql.tables import Table
from nl2sql.words import one_line

_STOP = ("\nQuestion:",)
_MIN_REPLY_TOKENS = 16


@dataclass
class Judge:
    """Prompts of one kind are asked together, so that a model reads their shared opening once."""

    model: Model
    settings: Settings
    workers: Workers
    log: RunLog
    resume: bool
    failures: list[str] = field(default_factory=list)
    """Why some prompts got no reply."""
    _replies: dict[str, str] = field(default_factory=dict)

    def judge_answers(self, outcomes: Sequence[ScoredAnswer]) -> None:
        """Both results are worded by the judge, so that the contender's own wording plays no part."""

        def word(outcome: ScoredAnswer) -> None:
            def worded(query: Query | None) -> str:
                return (
                    one_line(self._ask(judge_prompts.wording(outcome.question, query.shown))) if query else ""
                )

            outcome.judge_replies["reference"] = outcome.gold_answer or worded(outcome.gold)
            outcome.judge_replies["candidate"] = worded(outcome.predicted) or outcome.answer or ""

        def prompt(outcome: ScoredAnswer) -> list[Message] | None:
            answers = outcome.judge_replies["reference"], outcome.judge_replies["candidate"]
            return judge_prompts.answer_check(outcome.question, *answers) if all(answers) else None

        answered = []
        for outcome in outcomes:
            if outcome.gold or outcome.gold_answer:
                outcome.verdicts["answer"] = False
                if outcome.predicted.shown if outcome.predicted else outcome.answer:
                    answered.append(outcome)
        self.workers.each(word, answered, "Wording results")
        self._decide("answer", answered, prompt)

    def judge_queries(self, metric: str, outcomes: Sequence[ScoredAnswer], tables: Sequence[Table]) -> None:
        def prompt(outcome: ScoredAnswer) -> list[Message]:
            assert outcome.predicted
            used = {name.lower() for name in outcome.predicted.tables}
            shown = [table for table in tables if metric == "sql_judge_all" or table.name.lower() in used]
            schema = [] if metric == "sql_judge_none" else list(map(Table.describe, shown))
            return judge_prompts.sql_check(outcome.question, outcome.predicted.sql, schema)

        for outcome in outcomes:
            outcome.verdicts[metric] = False
        self._decide(metric, [o for o in outcomes if o.predicted and not o.predicted.error], prompt)

    def _decide(
        self,
        metric: str,
        outcomes: Sequence[ScoredAnswer],
        prompt: Callable[[ScoredAnswer], list[Message] | None],
    ) -> None:
        def decide(outcome: ScoredAnswer) -> None:
            messages = prompt(outcome)
            outcome.judge_replies[metric] = reply = self._ask(messages).strip() if messages else ""
            outcome.verdicts[metric] = judge_prompts.read_verdict(reply)

        self.workers.each(decide, outcomes, METRICS[metric])

    def _ask(self, messages: list[Message]) -> str:
        """The reply, which is empty if there was none. One prompt is never asked twice."""
        settings, model = self.settings, self.model
        asked = [model.identity, settings.temperature, settings.seed, settings.max_tokens, messages]
        key = hashlib.sha256(repr(asked).encode()).hexdigest()
        if key in self._replies:
            return self._replies[key]
        if self.resume and (saved := self.log.judge_reply(key)):
            return saved
        try:
            if model.count_tokens(messages) + _MIN_REPLY_TOKENS > model.context_tokens:
                raise ReplyError("The prompt does not fit the judge's context. Raise context_tokens.")
            deadline = time.monotonic() + settings.max_seconds
            reply = model.reply(messages, "", Limits(_STOP, settings.max_tokens, deadline))
            if reply.prompt_may_be_cut:
                self.failures.append("The server may have truncated the prompt.")
        except ReplyError as error:
            self.failures.append(str(error))
            return ""
        self._replies[key] = reply.text
        with suppress(StorageError):  # It would only have saved time on a resume.
            self.log.save_judge_reply(key, reply.text)
        return reply.text
