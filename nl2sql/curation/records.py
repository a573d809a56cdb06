"""One imported record, in our own layout or another tool's, as an example."""

import re
from typing import Any

from nl2sql.curation.intake import Submission
from nl2sql.curation.sources import stamped
from nl2sql.documents import parse_json, plain_key, validate
from nl2sql.errors import InputError
from nl2sql.examples.example import UNREVIEWED
from nl2sql.trace import QUERY, Header, Step, Trace, pair
from nl2sql.trace_file import Located, read_trace

# Ours first, then WrenAI's, Dataherald's, Vanna's and Spider's.
QUESTION_KEYS = ("question", "nl", "prompt_text")
SQL_KEYS = ("sql", "sql_query", "query", "content")
Record = dict[str, Any]


class NotAnExampleError(Exception):
    """A record that is something else, such as a note. Its message is the kind, for counting."""


def is_header(cells: list[str]) -> bool:
    keys = set(map(plain_key, cells))
    return not keys.isdisjoint(QUESTION_KEYS) and not keys.isdisjoint((*SQL_KEYS, "args", "args_json"))


def plain_record(given: Any, place: str) -> Record:
    """A record with its keys in one spelling, and its SQL under one of `SQL_KEYS`."""
    if not isinstance(given, dict):
        raise InputError(f"{place}: expected a record with a question and its sql.")
    record = {plain_key(key): value for key, value in given.items()}
    if len(record) < len(given):
        raise InputError(f"{place}: one key is given twice, in two spellings.")
    record = _without_tool_call(record, place)
    _refuse_other_kinds(record)
    return record


def read_record(given: Any, place: str, origin: str) -> Submission:
    record = plain_record(given, place)
    question, sql = first_text(record, QUESTION_KEYS), first_text(record, SQL_KEYS)
    if not sql and ("correct_answer" in record or "correct_keywords" in record):
        raise NotAnExampleError("test question")

    header = validate(
        Header,
        {key: record[key] for key in Header.model_fields if record.get(key) != "" and key in record},
        place,
    )
    if "training_data_type" in record or "tool_name" in record or ("type" in record and "content" in record):
        header.tags.append(UNREVIEWED)  # Vanna can store its own answers with nobody looking.

    if isinstance(record.get("prompt"), list):
        trace = _from_chat(question, record["prompt"], place)
    elif first_text(record, ("trace",)):
        trace = _with_columns(read_trace(record["trace"], f"{place}, trace").trace, question, sql, place)
    elif question and sql:
        trace = pair(question, sql, place)
    else:
        missing, keys = ("SQL", SQL_KEYS) if question else ("question", QUESTION_KEYS)
        raise InputError(f"{place}: there is no {missing}. It belongs under {keys[0]!r}, as text.")
    located = Located(trace.model_copy(update=dict(header)), place)
    # Only our own export has this key. It keeps its ids and dates, so that it gives the same store back.
    return Submission(located, first_text(record, ("id",))) if "trace" in record else stamped(located, origin)


def first_text(record: Record, keys: tuple[str, ...]) -> str:
    return next(
        (record[key].strip() for key in keys if isinstance(record.get(key), str) and record[key].strip()), ""
    )


def _without_tool_call(record: Record, place: str) -> Record:
    """Vanna 2 stores a tool call, with the SQL among its arguments."""
    arguments = record.get("args") or record.get("args_json")
    if not arguments:
        return record
    if isinstance(arguments, str):
        arguments = parse_json(arguments, place)
    if str(record.get("success")).lower() in ("false", "0"):
        raise NotAnExampleError("failed tool call")
    if not isinstance(arguments, dict) or "sql" not in arguments:
        raise NotAnExampleError("call of another tool")
    return record | {"sql": arguments["sql"]}


def _refuse_other_kinds(record: Record) -> None:
    kind = first_text(record, ("training_data_type", "type")).lower()
    if kind in ("ddl", "documentation"):
        raise NotAnExampleError(kind)
    if not first_text(record, QUESTION_KEYS):
        for key in ("ddl", "documentation"):
            if record.get(key):
                raise NotAnExampleError(key)
        if record.get("content") and ("memory_id" in record or "timestamp" in record):
            raise NotAnExampleError("note")


def _from_chat(question: str, turns: list[Any], place: str) -> Trace:
    """reason-act-sqlite-py keeps a trace as chat turns."""
    if not all(isinstance(turn, dict) and isinstance(turn.get("content"), str) for turn in turns):
        raise InputError(f"{place}: each turn of a prompt needs its content, as text.")
    text = "\n".join(turn["content"].strip() for turn in turns if turn.get("role") != "system")
    if not re.search("^question:", text, re.IGNORECASE | re.MULTILINE):
        text = f"Question: {question}\n" + text.removeprefix(question)
    return read_trace(text, f"{place}, prompt").trace


def _with_columns(trace: Trace, question: str, sql: str, place: str) -> Trace:
    """The question and sql columns are the ones that people edit, so they win over the trace's text."""
    steps = list(trace.steps)
    if sql:
        queries = [number for number, step in enumerate(steps) if step.action == QUERY]
        if not queries:
            steps.append(Step(action=QUERY, input=""))
        last = queries[-1] if queries else -1
        steps[last] = steps[last].model_copy(update={"input": pair(trace.question, sql, place).sql})
    return validate(Trace, dict(trace) | {"question": question or trace.question, "steps": steps}, place)
