"""SQL that another tool wrote, and the test question that each query belongs to."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nl2sql.curation.entries import Entry, Layout
from nl2sql.curation.records import QUESTION_KEYS, SQL_KEYS, first_text
from nl2sql.documents import plain_key
from nl2sql.errors import InputError
from nl2sql.evaluation.questions import ID_KEYS, Question, as_record, read_all, scalar, tidy_sql
from nl2sql.examples.example import question_key
from nl2sql.words import counted

log = logging.getLogger(__name__)

_PREDICTED_KEYS = ("predicted_sql", "prediction", "predicted")
# Spider's and BIRD's files put the database's name after each query.
_DATABASE_NAME = re.compile(r"(?<=\S)\t(-+ bird -+\t)?\w+\s*$")
_CONTINUATION = re.compile(r"\s*(FROM|WHERE|(\w+ )?JOIN|GROUP BY|ORDER BY|HAVING|LIMIT|AND|\))(?!\w)", re.I)


@dataclass
class Prediction:
    sql: str
    answer: str = ""
    id: str = ""
    question: str = ""


def _lines(text: str, source: str) -> Iterator[Entry]:
    """One query a line. An empty line between two is a question that the tool did not answer."""
    for number, line in enumerate(re.split("\r\n|\r|\n", text.rstrip()), 1):
        if _CONTINUATION.match(line):
            raise InputError(f"{source}, line {number} goes on with a query. Put each query on one line.")
        if not line.lstrip().startswith("--"):
            yield f"{source}, line {number}", line


def _names_a_query(keys: Iterable[str]) -> bool:
    return not set(map(plain_key, keys)).isdisjoint((*_PREDICTED_KEYS, *SQL_KEYS))


_LAYOUT = Layout(_names_a_query, "a 'sql' or a 'predicted_sql' column", read_plain_text=_lines)


def read_predictions(path: Path, encoding: str, questions: Sequence[Question]) -> dict[str, Prediction]:
    """Each question's prediction, by the question's place."""
    found = [p for several in read_all(path, encoding, _LAYOUT, _predictions) for p in several]
    if not any(prediction.sql or prediction.answer for prediction in found):
        raise InputError(f"There are no predictions in {path}. Each belongs under 'sql' or 'predicted_sql'.")
    if all(p.question for p in found) and not _share_ids(found, questions):
        return _matched(
            path, found, questions, lambda p: question_key(p.question), lambda q: question_key(q.text)
        )
    if all(p.id for p in found) and all(q.id for q in questions):
        return _matched(path, found, questions, lambda p: _id_key(p.id), lambda q: _id_key(q.id))

    if len(found) != len(questions):
        found = [prediction for prediction in found if prediction.sql]  # Empty lines were only spacing.
    if len(found) != len(questions):
        raise InputError(
            f"{path} has {counted(len(found), 'prediction')} for {counted(len(questions), 'question')}, so "
            "they cannot be paired in order. Give each its question or that question's id."
        )
    return {question.place: prediction for question, prediction in zip(questions, found, strict=True)}


def _share_ids(found: Sequence[Prediction], questions: Sequence[Question]) -> bool:
    """Whether ids mean the same in both files. Two tools may each number their rows from 1."""
    texts = {_id_key(question.id): question_key(question.text) for question in questions}
    return all(p.id and texts.get(_id_key(p.id)) == question_key(p.question) for p in found)


def _id_key(written: str) -> str:
    """A spreadsheet saves 007 as 7, and a data frame saves 7 as 7.0."""
    number = re.fullmatch(r"0*(\d{1,20})(\.0+)?", written)
    return number[1] if number else written


def _matched(
    path: Path,
    found: Sequence[Prediction],
    questions: Sequence[Question],
    key_of_prediction: Callable[[Prediction], str],
    key_of_question: Callable[[Question], str],
) -> dict[str, Prediction]:
    given, asked = defaultdict(list), defaultdict(list)
    for prediction in found:
        given[key_of_prediction(prediction)].append(prediction)
    for question in questions:
        asked[key_of_question(question)].append(question)

    matched: dict[str, Prediction] = {}
    for key in given.keys() & asked.keys():
        predictions, same = given[key], asked[key]
        if len({(p.sql, p.answer) for p in predictions}) == 1:
            predictions = predictions[:1] * len(same)
        if len(predictions) != len(same):
            raise InputError(f"{path} has different predictions for {same[0].text!r}. Keep one.")
        matched |= {question.place: p for question, p in zip(same, predictions, strict=True)}
    if not matched:
        raise InputError(f"No prediction in {path} has the question or the id of a test question.")
    if strays := given.keys() - asked.keys():
        log.warning("%s: ignoring %s for no test question.", path, counted(len(strays), "prediction"))
    return matched


def _predictions(given: Any, place: str) -> list[Prediction]:
    if given is None or isinstance(given, str):
        return [Prediction(tidy_sql(_DATABASE_NAME.sub("", given or "")))]
    numbered = [key for key in given if str(key).isdecimal()] if isinstance(given, dict) else []
    if numbered and not _names_a_query(map(str, given)):
        # BIRD keeps all queries in one mapping, by their place in the list of questions.
        return [_predictions(given[key], place)[0] for key in sorted(numbered, key=int)]
    record = as_record(given, place)
    # Beside a column of predictions, `sql` and `answer` are the gold ones, even where that column is empty.
    beside_gold = not record.keys().isdisjoint(_PREDICTED_KEYS)
    return [
        Prediction(
            sql=tidy_sql(first_text(record, _PREDICTED_KEYS if beside_gold else SQL_KEYS)),
            answer=scalar(
                record, ("predicted_answer",) if beside_gold else ("predicted_answer", "answer"), place
            ),
            id=scalar(record, ID_KEYS, place),
            question=first_text(record, QUESTION_KEYS),
        )
    ]
