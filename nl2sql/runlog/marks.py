"""What the runs that were marked wrong say against examples, and against the answers that rest on them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from nl2sql.examples.example import Example, question_key
from nl2sql.findings import Finding
from nl2sql.runlog.record import Run
from nl2sql.sql.text import split_first_statement, tokens, unquote

WRONG_RUNS = """
    SELECT id, question, sql, record ->> '$.written_sql',
        record ->> '$.rests_on.id', record ->> '$.rests_on.question', record ->> '$.rests_on.sql'
    FROM runs WHERE mark = 'wrong' AND json_valid(record) ORDER BY number DESC"""
_ORIGIN = re.compile(r"^origin:\W*run (\w+)", re.IGNORECASE | re.MULTILINE)


@dataclass
class WrongRun:
    id: str
    question: str
    sql: str | None
    written_sql: str | None
    example_id: str | None
    """Of the example that it rested on, as are the next two."""
    example_question: str | None
    example_sql: str | None

    def ran(self, sql: str | None) -> bool:
        return is_same_query(sql, self.sql) or is_same_query(sql, self.written_sql)

    def finding(self, example: Example) -> Finding:
        return Finding.warning(
            "marked_wrong",
            f"Run {self.id} had the query of the example {example.id}, and was marked wrong. "
            f"Mend it with `nl2sql examples edit {example.id}`. If the query is right, mark that run right.",
        )


class Marks:
    """A mark is held against a query, not a file: new tags, thoughts or layout correct nothing."""

    def __init__(self, rows: Iterable[tuple[Any, ...]]) -> None:
        """The rows of `WRONG_RUNS`."""
        self.runs = [WrongRun(*row) for row in rows]
        self._by_id = {run.id: run for run in self.runs}
        self._by_question: dict[str, list[WrongRun]] = defaultdict(list)
        self._by_example: dict[str | None, list[WrongRun]] = defaultdict(list)
        self._by_examples_question: dict[str, list[WrongRun]] = defaultdict(list)
        for run in self.runs:
            self._by_question[question_key(run.question)].append(run)
            self._by_example[run.example_id].append(run)
            self._by_examples_question[question_key(run.example_question or "")].append(run)

    def against(self, example: Example) -> WrongRun | None:
        """One that the example came from, that asked its question, or that rested on it."""
        if not (self.runs and example.is_own):
            return None
        question, sql, named = question_key(example.question), example.sql, _ORIGIN.search(example.text)
        origin = self._by_id.get(named[1]) if named else None
        own = (run for run in filter(None, [origin, *self._by_question[question]]) if run.ran(sql))
        resting = self._by_example[example.id] + self._by_examples_question[question]
        return next(own, None) or next((run for run in resting if is_same_query(sql, run.example_sql)), None)

    def withdraw_support(self, run: Run) -> None:
        """From a recorded run, as it is read. The record stays, so a mark of right undoes this."""
        if not (run.rests_on and run.supported_by):
            return
        same = (other for other in self._by_question[question_key(run.question)] if other.ran(run.sql))
        if wrong := next(same, None) or self.against(run.rests_on):
            run.support, run.supported_by = "unverified", None
            run.findings.append(finding := wrong.finding(run.rests_on))
            run.confidence, run.confidence_band, run.doubt = None, "low", finding.message


def is_same_query(first: str | None, second: str | None) -> bool:
    return first is not None and second is not None and _essentials(first) == _essentials(second)


def query_key(sql: str) -> str:
    """One text for all the queries that are the same."""
    return "\0".join(_essentials(sql))


@lru_cache(10_000)  # Each answer is held against every wrong run.
def _essentials(sql: str) -> list[str]:
    """Its tokens, without layout, quoting, optional words and the headings of its columns."""
    found = [_spelling(token) for token in tokens(split_first_statement(sql)[0])]
    for place in reversed(range(len(found) - 2)):
        word, name, after = [*found[place : place + 3], "", ""][:3]
        if word == "as" and after in (",", "from") and found.count(name) == 1:
            del found[place : place + 2]
    return [word for word in found if word not in ("asc", "inner", "outer")]


def _spelling(token: re.Match[str]) -> str:
    if token.lastgroup == "word":
        return token[0].lower()
    # A double-quoted word may be a text, so its letter case counts.
    return unquote(token[0]) if token.lastgroup in ("double_quoted", "quoted_name") else token[0]
