"""The answers that the user has vouched for: runs that were marked right, checks and examples."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nl2sql.errors import InputError, StorageError
from nl2sql.evaluation.kept_checks import read_checks
from nl2sql.examples.example import Example, question_key
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.marks import query_key

log = logging.getLogger(__name__)


@dataclass
class Kept:
    """One query, however often it was kept."""

    sql: str
    run_ids: list[str] = field(default_factory=list)
    """Of those that were marked right, the newest first."""
    examples: list[Example] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    """Their questions."""
    last_run_id: str | None = None
    """Of the newest run that asked an example's or a check's question, and ran its query."""


def kept_answers(root: Path | None, runs: RunLog, examples: Sequence[Example]) -> list[Kept]:
    kept: dict[str, Kept] = {}
    asked = defaultdict(set)

    def entry(sql: str, question: str = "") -> Kept:
        if question:
            asked[question_key(question)].add(query_key(sql))
        return kept.setdefault(query_key(sql), Kept(sql))

    try:
        for run_id, sql in runs.marked_right():
            entry(sql).run_ids.append(run_id)
    except StorageError as error:
        log.warning("The runs that were marked right are not compared. %s", error)
    try:
        for check in read_checks(root) if root else []:
            for sql in check.gold_sql[:1]:
                entry(sql, check.text).checks.append(check.text)
    except InputError as error:
        log.warning("The checks are not compared. %s", error)
    for example in examples:
        if example.sql:
            entry(example.sql, example.question).examples.append(example)

    with suppress(StorageError):  # That was said above.
        for run_id, question, sql in runs.last_answers(lambda question: question_key(question) in asked):
            if query_key(sql) in asked[question_key(question)]:
                kept[query_key(sql)].last_run_id = run_id
    return list(kept.values())
