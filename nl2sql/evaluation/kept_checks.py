"""`checks.jsonl`: questions with their right queries, kept as tests. The model is never shown them."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from nl2sql.catalog.actions import Actions
from nl2sql.curation.entries import checks_text
from nl2sql.curation.records import QUESTION_KEYS, first_text, plain_record
from nl2sql.documents import parse_json
from nl2sql.errors import InputError, QueryError
from nl2sql.evaluation.questions import Question, read_questions, tidy_sql
from nl2sql.examples.example import question_key
from nl2sql.examples.store import ExampleStore
from nl2sql.files import CHECKS_FILE, DEFAULT_ENCODING, write_atomically
from nl2sql.runlog.marks import is_same_query
from nl2sql.runlog.record import Run
from nl2sql.sql.text import normalise


class KeptCheck(BaseModel):
    question: str
    sql: str
    outcome: Literal["added", "duplicate", "replaced"]
    warnings: list[str]


def read_checks(root: Path) -> list[Question]:
    path = root / CHECKS_FILE
    return read_questions(path, DEFAULT_ENCODING) if checks_text(path).strip() else []


def keep_check(run: Run, sql: str | None, root: Path, store: ExampleStore, actions: Actions) -> KeptCheck:
    """A question has one right answer, so another query for it takes the old one's place."""
    kept = KeptCheck(question=run.question, sql=_right_query(run, sql), outcome="added", warnings=[])
    try:
        if actions.query(actions.database.schema().as_meant(kept.sql)).is_empty:
            kept.warnings.append("The query returns nothing, so many wrong queries would pass this check.")
    except QueryError as error:
        raise InputError(f"The query does not run, so it was not kept. {error}") from error
    for example in store.using(lambda index: index.asking(run.question)):
        kept.warnings.append(f"The example {example.id} asks this very question, so this tests only that.")

    path, line = (
        root / CHECKS_FILE,
        json.dumps({"question": kept.question, "sql": kept.sql}, ensure_ascii=False),
    )
    with store.locked():
        store.refresh()  # This finishes a rename that was cut short.
        text = checks_text(path)
        end = "\r\n" if "\r\n" in text else "\n"
        lines = text.rstrip().split(end) if text.strip() else []
        for number, old in enumerate(lines):
            place = f"{path}, line {number + 1}"
            record = plain_record(parse_json(old, place), place) if old.strip() else {}
            if question_key(first_text(record, QUESTION_KEYS)) != question_key(kept.question):
                continue
            if normalise(first_text(record, ("sql",))) == normalise(kept.sql):
                return kept.model_copy(update={"outcome": "duplicate"})
            kept.outcome, lines[number] = "replaced", line
            kept.warnings.append(f"This takes the place of: {old}")
        lines += [line] if kept.outcome == "added" else []
        write_atomically(path.resolve(), end.join([*lines, ""]).encode())
    return kept


def _right_query(run: Run, sql: str | None) -> str:
    if not run.question:
        raise InputError(f"Run {run.run_id} is a typed query, so it has no question to test.")
    if sql is not None:
        if not tidy_sql(sql):
            raise InputError("The SQL is empty.")
        if run.mark == "wrong" and any(
            is_same_query(tidy_sql(sql), own) for own in (run.sql, run.written_sql)
        ):
            raise InputError(f"That is the query of run {run.run_id}, which is marked wrong. Give another.")
        return tidy_sql(sql)
    if run.status != "answered" or run.mark == "wrong":
        flaw = "is marked wrong" if run.mark == "wrong" else "has no answer"
        raise InputError(f"Run {run.run_id} {flaw}. Give the right query with --sql.")
    return run.written_sql or run.sql or ""
