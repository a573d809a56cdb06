from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql.errors import InputError
from nl2sql.files import decode
from nl2sql.trace import Step, Trace, write_trace
from nl2sql.trace_file import read_trace, read_traces
from strategies import AWKWARD, any_trace

CLEAN = """\
---
tags: [cities, joins]
pinned: true
added: 2026-03-14
---
Question: Which city is the biggest in Texas?
Thought: Look first.
Action: help
Action Input: city state_name
Action: sql-query
Action Input: SELECT city_name FROM city
  WHERE state_name = 'texas'
Observation: [{"city_name": "houston"}]
Final Answer: Houston.
"""
EXPECTED = Trace(
    tags=["cities", "joins"],
    pinned=True,
    added=date(2026, 3, 14),
    question="Which city is the biggest in Texas?",
    steps=[
        Step(thought="Look first.", action="help", input="city state_name"),
        Step(
            action="sql-query",
            input="SELECT city_name FROM city\nWHERE state_name = 'texas'",
            observation='[{"city_name": "houston"}]',
        ),
    ],
    answer="Houston.",
)


def test_the_writer_writes_the_documented_format():
    assert write_trace(EXPECTED) == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        f"```\n{CLEAN}```\n",
        "My examples\n\n" + CLEAN + "\n\n---\n",
        CLEAN.replace("\nAction:", "\n\nAction:"),
        CLEAN.replace("Question:", "QUESTION :")
        .replace("Action Input", "action input")
        .replace("tags", "Tags"),
        CLEAN.replace("'texas'", "‘texas’").replace("[cities, joins]", "[“cities”, ‘joins’]"),
        CLEAN.replace("[cities, joins]", "cities, joins").replace("true", "Yes"),
        CLEAN.replace("2026-03-14", "14/03/2026"),
        CLEAN.replace("2026-03-14", "March 14, 2026"),
        CLEAN.replace(
            "Action Input: city state_name", "Action Input 1: ```city```\nAction Input 2: `state_name`"
        ),
        CLEAN.replace("SELECT", "```sql\nSELECT").replace("'texas'", "'texas'\n```"),
        CLEAN.replace("sql-query", "SQL_Query").replace("\n  WHERE", "\nWHERE"),
        CLEAN.replace("Action: help\nAction Input:", "# a remark\nAction: help"),
        CLEAN.replace("SELECT city_name", "SELECT\xa0city_name"),
        CLEAN.replace("Action Input:", "Action\xa0Input\xa0:"),
    ],
)
def test_a_trace_as_people_type_it_reads_as_the_clean_one(text):
    assert read_trace(text, "file").trace.model_copy(update={"comments": {}}) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no trace"),
        ("Question: Why?", "line 1: the trace has no action"),
        ("Action: tables", "line 1: a trace starts with 'Question"),
        ("Question: Why?\nAction: drop", "line 2: 'drop' is not an action"),
        ("Question: Why?\nAction: sql-query", "line 2: sql-query needs an 'Action Input"),
        ("Question: Why?\nAction Input: SELECT 1", "line 2: an 'Action:' line must come before"),
        (CLEAN + "Action: tables", "line 15: nothing may follow"),
        (CLEAN + CLEAN, "line 20: a second trace"),
        (CLEAN.replace("pinned", "pined"), "Did you mean pinned"),
        (CLEAN.replace("pinned: true", "tags: [x]"), "line 3: .*'tags' appears twice"),
        (CLEAN.replace("2026-03-14", "01/02/2026"), "day first or month first"),
        (CLEAN.removeprefix("---\n"), "line 1: a header needs a line of ---"),
        (CLEAN.replace("Look first.", "x" * 200_000), "longer than the limit"),
        (CLEAN.replace("[cities, joins]", "[" * 40 + "]" * 40), "nested deeper"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_trace_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read_trace(text, "file")


def test_several_traces_keep_their_own_headers_and_lines():
    plain = "Question: Which tables?\nAction: tables\n"
    found = read_traces(plain + "---\n" + plain + CLEAN, "file")
    assert [located.trace.tags for located in found] == [[], [], ["cities", "joins"]]
    assert found[2].step_places == ["file, line 14", "file, line 16"]


@given(any_trace())
def test_any_trace_survives_writing_and_reading(trace):
    assert read_trace(decode(write_trace(trace).encode(), "file"), "file").trace == trace


@given(st.binary() | st.lists(st.sampled_from(AWKWARD + CLEAN.splitlines(True))).map("".join).map(str.encode))
def test_any_bytes_give_traces_or_our_own_error(data):
    with suppress(InputError):
        assert all(
            found.trace.question and found.trace.steps for found in read_traces(decode(data, "f"), "f")
        )
