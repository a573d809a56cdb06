"""Files of test questions and of predictions, as people and other tools write them."""

import io
import json
from pathlib import Path

import pytest

from conftest import trace_text
from nl2sql.errors import InputError
from nl2sql.evaluation.predictions import read_predictions
from nl2sql.evaluation.questions import Question, read_questions
from nl2sql.table_writing import write_xlsx

RECORD = {
    "question": "Largest city?",
    "sql": "SELECT 'a;b'",
    "sql_alternatives": ["SELECT 2", "SELECT 3"],
    "keywords": ["Houston", "2,304,580"],
    "answer": 7,
}
CELLS = ["Largest city?", "SELECT 'a;b'", "SELECT 2; SELECT 3;", "Houston, 2,304,580", "7"]
ROW = ";".join(f'"{cell}"' for cell in CELLS)


def workbook(rows):
    write_xlsx(file := io.BytesIO(), rows)
    return file.getvalue()


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def read(name, content, label_key=None):
    return read_questions(saved(name, content), "utf-8-sig", label_key)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.jsonl", json.dumps(RECORD) + "\r\n\r\n"),
        ("q.json", json.dumps({"questions": [{key.upper(): value for key, value in RECORD.items()}]})),
        ("q.yaml", "- " + "\n  ".join(f"{key}: {json.dumps(value)}" for key, value in RECORD.items())),
        (
            "q.csv",
            f"\ufeffOur test\r\n\r\nQuestion;Gold SQL;SQL alternatives;Keywords;Answer\r\n{ROW}\r\n;;;;",
        ),
        ("q.tsv", "\t".join(RECORD) + "\n" + "\t".join([*CELLS[:3], '["Houston", "2,304,580"]', "7"])),
        ("q.xlsx", workbook([list(RECORD), CELLS])),
    ],
    ids=lambda value: value if str(value).startswith("q.") else "",
)
def test_every_format_gives_the_same_question(name, content):
    [question] = read(name, content)
    assert (question.text, question.gold_sql) == ("Largest city?", ["SELECT 'a;b'", "SELECT 2", "SELECT 3"])
    assert (question.keywords, question.answer) == (["Houston", "2,304,580"], "7")


def test_traces_and_our_own_export_are_questions(workspace, traces):
    workspace.add("Cities?", "SELECT * FROM city")
    for questions in (
        read("q.txt", trace_text("Cities?", "SELECT * FROM city")),
        read("q.csv", workspace.export_examples("csv")),
        read_questions(traces, "utf-8"),
    ):
        assert [(q.text, q.gold_sql) for q in questions] == [("Cities?", ["SELECT * FROM city"])]


def test_a_benchmark_file_gives_its_qa_list_and_not_its_examples():
    [question] = read(
        "benchmark.yml",
        "AVAILABLE_INJECT_PROMPTS:\n- {question: Taught?, prompt: []}\n"
        "QA:\n- {question: Asked?, correct_answer: It is 16., correct_keywords: [16]}",
    )
    assert (question.text, question.answer, question.keywords) == ("Asked?", "It is 16.", ["16"])


def test_every_bad_record_is_listed():
    records = [{"sql": "SELECT 1"}, {"question": "A?", "ok": "maybe"}, {"question": "B?", "keywords": [{}]}]
    with pytest.raises(InputError) as raised:
        read("q.json", json.dumps(records), "OK")
    for problem in (
        "record 1: there is no question",
        "record 2: OK is 'maybe'",
        "record 3, keywords: expected",
    ):
        assert problem in str(raised.value)


QUESTIONS = [Question("First?", "a", "1"), Question("Second?", "b", "2"), Question("Third?", "c", "3")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.json", '[{"id": 3, "sql": "SELECT 3"}, {"id": 1, "sql": "SELECT 1"}]'),
        (
            "p.json",
            '[{"id": 1, "question": "third", "sql": "SELECT 3"}, '
            '{"id": 3, "question": "FIRST?", "sql": "SELECT 1"}]',
        ),
        ("p.json", '["SELECT 1", null, "```sql\\nSELECT 3\\n```"]'),
        ("p.json", json.dumps({"2": "SELECT 3\t----- bird -----\tatlas", "1": None, "0": "SELECT 1"})),
        ("p.json", json.dumps({"0": "SELECT 1", "1": None, "2": "SELECT 3", "model": "theirs"})),
        ("p.csv", "id,sql\n3.0,SELECT 3\n001,SELECT 1"),
        ("p.csv", "0,id,sql\nx,3,SELECT 3\nx,1,SELECT 1"),
        ("p.csv", "question,sql,predicted_sql\nFirst?,gold,SELECT 1\nSecond?,gold,\nThird?,gold,SELECT 3"),
        ("p.sql", "SELECT 1\tatlas\r\n\r\nSELECT 3\r\n\r\n"),
    ],
)
def test_predictions_find_their_questions(name, content):
    found = read_predictions(saved(name, content), "utf-8", QUESTIONS)
    assert {place: p.sql for place, p in found.items() if p.sql} == {"a": "SELECT 1", "c": "SELECT 3"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.sql", "SELECT 1\nSELECT 2", "2 predictions for 3 questions"),
        ("p.sql", "SELECT 1\nSELECT 2\nFROM city", "line 3"),
        ("p.json", '[{"id": 1, "sql": "SELECT 1"}, {"id": 1, "sql": "SELECT 2"}]', "different predictions"),
        ("p.json", '[{"question": "Another?", "sql": "SELECT 1"}]', "No prediction in"),
        ("p.json", '[{"id": 1, "text": "SELECT 1"}]', "There are no predictions"),
    ],
)
def test_predictions_that_cannot_be_paired_are_refused(name, content, message):
    with pytest.raises(InputError, match=message):
        read_predictions(saved(name, content), "utf-8", QUESTIONS)
