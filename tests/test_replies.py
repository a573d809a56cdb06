import pytest

from conftest import query
from nl2sql.agent.replies import FinalAnswer, is_bare_query, read_reply

SQL = "SELECT name FROM city WHERE state = 'texas'"
WITH = "WITH big AS (\n  SELECT * FROM city\n)\n\nSELECT name\nFROM big\nUNION\nSELECT 'a;b'"


@pytest.mark.parametrize("sql", [SQL, WITH])
@pytest.mark.parametrize(
    "reply",
    [
        "Thought: Easy.\nAction: sql-query\nAction Input: {}",
        "Action: sql-query\nAction Input:\n```sql\n{};\n```\nThis finds them.",
        "Action: sql-query\nAction Input 1: ```{}```",
        "Action: sql-query\nAction Input: `{}`",
        'Action: sql-query\nAction Input: "{}"',
        "**Action:** `sql_query`\n**Action Input:** {}",
        "action: SQL Query\naction input: {}",
        "Thought: Easy. Action: sql-query Action Input: {}",
        "Action: sql-query {}",
        "Action: {}",
        "Action: query\nAction Input: {}",
        "Action Input: {}",
        "{}",
        "{};\nSELECT 2;",
        "{}\nSELECT 2",
        "Sure! Here's the query:\n\n```sql\n{}\n```\n\nIt's simple.",
        "Select the names. The query is `{}`, which lists them.",
        "Here is the query:\n{}\n\nThis query returns the city's name.",
        "{}\nExplanation: it filters.",
        "```\nAction: sql-query\nAction Input: {}\n```",
        "Thought: I will run this:\n```sql\n{}\n```",
        "Thought: I will run this.\n{}",
        "Final Answer: {}",
        "Action: sql-query\nAction Input: {}\nObserv",
        "Action: sql-query\nAction Input: {}\nObservation: [1]\nFinal Answer: 1",
        "Action: sql-query\nAction Input: {}\nFinal Answer: Houston",
        "Action: sql-query\nAction Input: {}\nAction: sql-query\nAction Input: SELECT 2",
    ],
)
def test_a_query_is_found_however_it_is_written(reply, sql):
    step = read_reply(reply.format(sql))
    assert (step.action, step.input, step.failed) == ("sql-query", sql, False)


@pytest.mark.parametrize(
    "sql",
    [
        "select name\nfrom city\n\nwhere size > 5",
        "Select name\nFrom city c\nWhere size between 1 and 2\nOrder by size desc",
        "SELECT id,\nName as title from city",
        "SELECT * FROM city WHERE\nName like 'a%' or name = 'Action: x'",
        "-- SELECT the names\nSELECT name FROM city",
        "SELECT `a b` FROM `c d`",
        "SELECT * FROM city WHERE note = '```sql; x```'",
    ],
)
def test_a_query_is_not_shortened_by_mistake(sql):
    assert read_reply(query(sql)).input == sql


@pytest.mark.parametrize(
    ("reply", "action", "given"),
    [
        ("Action: tables\nAction Input: none", "tables", ""),
        ("Action: schema\nAction Input: `city`\nThen I will query it.", "schema", "city"),
        ("Action: help\nAction Input 1: city\nAction Input 2: unit price", "help", 'city "unit price"'),
        ("Action: google\nAction Input: cities", "google", "cities"),
    ],
)
def test_other_actions(reply, action, given):
    step = read_reply(reply)
    assert (step.action, step.input) == (action, given)


@pytest.mark.parametrize(
    "reply",
    [
        "Final Answer: It is Houston.",
        "Thought: Done.\n**Final Answer:** It is Houston.\nQuestion: Next?\nAction: tables",
        "It is Houston.",
        "Action: Final Answer\nAction Input: It is Houston.",
    ],
)
def test_answers(reply):
    move = read_reply(reply)
    assert isinstance(move, FinalAnswer)
    assert move.text == "It is Houston."


def test_an_answer_after_an_invented_observation_is_discarded():
    assert read_reply("Observation: [42]\nFinal Answer: 42").text == ""


@pytest.mark.parametrize("reply", [query(SQL), SQL, f"```sql\n{SQL}", f"Action: {SQL}", f"Try `{SQL}"])
def test_a_query_that_a_limit_cut_short_is_marked(reply):
    assert read_reply(reply, cut_off=True).failed


@pytest.mark.parametrize(
    "reply", [query(SQL) + "; And", f"```sql\n{SQL}\n``` And", query(SQL) + "\nThought: An"]
)
def test_a_query_that_ended_before_the_limit_is_whole(reply):
    assert not read_reply(reply, cut_off=True).failed


DRAFT = "SELECT count(*) FROM t"


@pytest.mark.parametrize(
    "reply",
    [
        "Maybe {draft}; no.</think> {sql}",
        "<think>It's {draft} WHERE a = 'x', isn't it?\nObservation: 3</think>\n\n{sql}",
        "<think>Action: sql-query\nAction Input: {draft}</think>{sql}",
        "<think>{draft}</think><think>{draft};</think>\n```sql\n{sql}\n```",
        "<Thinking>{draft}</Thinking>{sql}\n<think>Or {draft}",
        "[THINK]{draft};[/THINK]{sql}",
        "<think>{draft}</think><response>{sql}</response>",
        "Wrong: {draft} Correct: {sql}",
        "Wrong: {draft};\nCorrect: {sql};",
        "**Wrong:** `{draft}`\n**Correct:** `{sql}`",
        "Correct: {sql}\nWrong: {draft}",
        "{draft}\nWait, that's every row. {sql}",
        "{draft}. Actually, it should be {sql}",
        "{draft}; no. {draft} WHERE 1; oops: {sql}",
        "```sql\n{draft}\n```\nThat is wrong. The corrected query is:\n```sql\n{sql}\n```",
        "{sql};\nAlternatively, {draft}",
        "{sql};\nActually, the SELECT clause needs no more.",
    ],
)
def test_a_draft_is_never_the_query(reply):
    text = reply.format(draft=DRAFT, sql=SQL)
    assert (read_reply(text).input, is_bare_query(text)) == (SQL, True)


def test_an_action_may_be_taken_back_but_not_after_an_invented_observation():
    assert read_reply(f"{query(DRAFT)}\nThought: Wait, I forgot the state.\n{query(SQL)}").input == SQL
    assert read_reply(f"{query(SQL)}\nObservation: []\nThought: Wait.\n{query(DRAFT)}").input == SQL


def test_reasoning_that_never_ends_holds_no_query():
    assert read_reply(f"<think>Maybe {DRAFT}; or", cut_off=True) == FinalAnswer("", "")
    assert read_reply(f"Maybe {DRAFT}; or", cut_off=True).failed


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM t WHERE body LIKE '%</think>%' OR body = '<think>'",
        "SELECT a,\nwait, (SELECT 1 FROM u) FROM t",
        "SELECT t.wait FROM t WHERE a = 'no. Wait' UNION SELECT 1 FROM u",
        "SELECT a FROM t WHERE b =\nc::int AND d = 'x'\n|| e ||\nf",
        "SELECT a\nFROM t WHERE at = '10:30'",
    ],
)
def test_what_only_looks_like_reasoning_or_a_label_stays_in_the_query(sql):
    assert read_reply(sql).input == sql


@pytest.mark.parametrize("form", [str, query, "SQLQuery: {}".format])
@pytest.mark.parametrize(
    "result",
    [
        "\nSQLResult: [(5,)]\nAnswer: 5",
        " SQLResult: 5",
        "\nSQL Result:\n5",
        "\nexpected output: 5",
        "\n**RESULT:** 5",
        "\n[('Houston',)]",
        "\n\n| name |\n|---|",
    ],
)
def test_a_result_that_the_model_writes_is_left_out(form, result):
    assert read_reply(form(SQL) + result).input == SQL
