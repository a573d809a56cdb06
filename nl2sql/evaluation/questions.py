"""Test questions, from any file that examples can be imported from."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from nl2sql.curation.entries import Layout, files_in, read_entries
from nl2sql.curation.records import (
    QUESTION_KEYS,
    SQL_KEYS,
    NotAnExampleError,
    Record,
    first_text,
    plain_record,
    read_record,
)
from nl2sql.documents import parse_json, plain_key
from nl2sql.errors import InputError
from nl2sql.examples.example import Example
from nl2sql.sql.text import split_first_statement, straighten_quotes, tokens
from nl2sql.trace import unwrap_code
from nl2sql.trace_file import Located
from nl2sql.words import as_text, counted, tidy_question

log = logging.getLogger(__name__)

ID_KEYS = ("id", "question_id")
_LABELS = dict.fromkeys(["1", "1.0", "true", "yes", "y", "right", "correct"], True)
_LABELS |= dict.fromkeys(["0", "0.0", "false", "no", "n", "wrong", "incorrect"], False)
# Not the comma in "1,204".
_BETWEEN_KEYWORDS = re.compile(r"[;|\n]|(?<!\d),|,(?!\d{3}(?!\d))")
_QUESTIONS = Layout(
    lambda cells: not set(map(plain_key, cells)).isdisjoint(QUESTION_KEYS),
    "a 'question' column, beside 'sql', 'keywords' or 'answer'",
    preferred_list="qa",
)
Item = TypeVar("Item")


@dataclass
class Question:
    text: str
    place: str
    id: str = ""
    gold_sql: list[str] = field(default_factory=list)
    """Any of these is right."""
    keywords: list[str] = field(default_factory=list)
    answer: str = ""

    # The rest serve to test a judge.
    predicted_sql: str = ""
    label: bool | None = None
    gold_result: str = ""
    predicted_result: str = ""


def read_questions(path: Path, encoding: str, label_key: str | None = None) -> list[Question]:
    questions = read_all(path, encoding, _QUESTIONS, lambda given, place: _question(given, place, label_key))
    if not questions:
        raise InputError(f"There are no questions in {path}.")
    return questions


def from_examples(examples: Sequence[Example]) -> list[Question]:
    questions = [
        Question(_tidy(example.question, example.id), f"Example {example.id}", example.id, [example.sql])
        for example in examples
        if example.sql
    ]
    if not questions:
        raise InputError("There are no stored examples with a query to leave out. See `nl2sql add --help`.")
    return questions


def read_all(path: Path, encoding: str, layout: Layout, read: Callable[[Any, str], Item]) -> list[Item]:
    """Every record of a file, or else one error that lists every bad one."""
    items, problems, others = [], [], Counter[str]()
    for entry in (entry for file in files_in(path) for entry in read_entries(file, encoding, layout)):
        try:
            if isinstance(entry, InputError):
                raise entry
            items.append(read(entry[1], entry[0]))
        except NotAnExampleError as kind:
            others[str(kind)] += 1
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join([f"{counted(len(problems), 'record')} cannot be read:", *problems]))
    if others:
        log.warning("Not questions, so left out: %s.", ", ".join(f"{n:,} {k}" for k, n in others.items()))
    return items


def as_record(given: Any, place: str) -> Record:
    """A record, or the question and query of a trace."""
    if not isinstance(given, Located):
        record = plain_record(given, place)
        if not (first_text(record, ("trace",)) or isinstance(record.get("prompt"), list)):
            return record
        trace = read_record(given, place, "").located.trace
        return record | {"question": trace.question, "sql": trace.sql}
    return {"question": given.trace.question, "sql": given.trace.sql}


def tidy_sql(sql: str) -> str:
    return unwrap_code(straighten_quotes(unwrap_code(as_text(sql).strip())))


def scalar(record: Record, keys: Sequence[str], place: str) -> str:
    """The first of these keys that is filled in. A number counts as text."""
    for key in keys:
        if isinstance(record.get(key), dict | list):
            raise InputError(f"{place}: {key} must be one piece of text.")
        if record.get(key) is not None and (text := as_text(str(record[key])).strip()):
            return text
    return ""


def _question(given: Any, place: str, label_key: str | None) -> Question:
    record = as_record(given, place)
    if not (text := first_text(record, QUESTION_KEYS)):
        raise InputError(f"{place}: there is no question. It belongs under 'question', as text.")
    queries = [first_text(record, ("gold_sql", *SQL_KEYS))]
    queries += _listed(record.get("sql_alternatives"), _statements, f"{place}, sql_alternatives")
    keywords = (record.get(key) for key in ("keywords", "correct_keywords"))
    # Only a labelled prediction is judged from recorded results. Any other question is run.
    results = [first_text(record, (k,)) if label_key else "" for k in ("gold_result", "predicted_result")]
    return Question(
        text=_tidy(text, place),
        place=place,
        id=scalar(record, ID_KEYS, place),
        gold_sql=list(dict.fromkeys(filter(None, map(tidy_sql, queries)))),
        keywords=[
            k for cell in keywords for k in _listed(cell, _BETWEEN_KEYWORDS.split, f"{place}, keywords")
        ],
        answer=scalar(record, ("answer", "correct_answer", "gold_answer"), place),
        predicted_sql=tidy_sql(first_text(record, ("predicted_sql",))),
        label=_label(record, label_key, place) if label_key else None,
        gold_result=as_text(results[0]),
        predicted_result=as_text(results[1]),
    )


def _tidy(question: str, place: str) -> str:
    try:
        return tidy_question(question)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _listed(given: Any, split: Callable[[str], list[str]], place: str) -> list[str]:
    """A list, which a spreadsheet's cell holds as JSON or with separators."""
    if isinstance(given, str):
        given = parse_json(given, place) if re.match(r'\s*\[\s*["“\]]', given) else split(given)
    items = given if isinstance(given, list) else [given]
    if any(isinstance(item, dict | list) for item in items):
        raise InputError(f"{place}: expected a list of texts.")
    return [text for item in items if item is not None and (text := as_text(str(item)).strip())]


def _statements(text: str) -> list[str]:
    found = []
    while next(tokens(text), None):
        found.append(split_first_statement(text)[0])
        text = text[len(found[-1]) + 1 :]
    return found


def _label(record: Record, key: str, place: str) -> bool:
    written = scalar(record, (plain_key(key),), place)
    if written.lower() not in _LABELS:
        problem = f"{key} is {written!r}" if written else f"there is no {key}"
        raise InputError(f"{place}: {problem}. A label is 1 or 0, true or false, yes or no.")
    return _LABELS[written.lower()]
