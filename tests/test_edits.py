"""Editing a clause of the explanation. No model is loaded in any of these."""

import random

import pytest

from nl2sql.engines.sqlite.dialect import SQLITE
from nl2sql.errors import InputError, QueryError
from nl2sql.revising.choices import choices_for
from nl2sql.revising.edit import Edit
from nl2sql.revising.editing import edited
from random_queries import TABLES, random_query, random_rows

NORTH = "SELECT SUM(amount) FROM grants WHERE district = 'North'"
BY_DISTRICT = "SELECT district, COUNT(*) AS n FROM grants GROUP BY 1 ORDER BY n DESC, 1 LIMIT 2"
EITHER = "SELECT COUNT(*) FROM grants WHERE district = 'North' OR district = 'East'"
STEPS = "WITH big AS (SELECT amount FROM grants WHERE amount > 12000) SELECT SUM(amount) FROM big"


@pytest.fixture(autouse=True)
def no_model(monkeypatch):
    monkeypatch.setattr("nl2sql.parts.load_model", lambda *_: pytest.fail("The model was loaded."))


def rows_after(workspace, sql, clause, how=None, column=None, values=(), other=None):
    edit = {"clause": clause, "how": how, "column": column, "values": list(values), "other": other}
    return workspace.correct(workspace.query(sql).run_id, edit=edit).rows


@pytest.mark.parametrize(
    ("sql", "edit", "rows"),
    [
        (NORTH, ("filter1", "drop"), [[79850]]),
        (NORTH, ("filter", "is not", "Status", ["Cancelled"]), [[15700]]),
        (NORTH, ("filter1", None, None, ["South", "East"]), [[56150]]),
        (NORTH, ("filter1", "is not"), [[56150]]),
        (NORTH, ("filter1", "is", "year", ["2024"]), [[40500]]),
        (NORTH, ("filter", "between", "amount", ["$4,000", 13000]), [[20500]]),
        (NORTH, ("filter1", "contains", None, ["th"]), [[68850]]),
        (NORTH, ("measure1", "median"), [[8000]]),
        (NORTH, ("measure1", "count"), [[3]]),
        (NORTH, ("measure1", "count different", "year"), [[2]]),
        (NORTH, ("measure1", "share", "year", [2024]), [[pytest.approx(200 / 3)]]),
        (NORTH, ("measure", "highest", "amount"), [[23700, 12500]]),
        (NORTH, ("group", None, "year"), [[2024, 20500], [2025, 3200]]),
        (NORTH, ("group", "decade", "year"), [[2020, 23700]]),
        (EITHER, ("filter", "is", "year", [2025]), [[2]]),
        (BY_DISTRICT, ("measure2", "total", "amount"), [["South", 45150], ["North", 23700]]),
        (BY_DISTRICT, ("group1", None, "status"), [["paid", 5], ["cancelled", 2]]),
        (BY_DISTRICT, ("measure1", None, "status"), [["paid", 5], ["cancelled", 2]]),
        (BY_DISTRICT, ("group1", "drop"), [[7]]),
        (BY_DISTRICT, ("measure2", "drop"), [["North"], ["South"]]),
        (BY_DISTRICT, ("order1", "lowest first"), [["East", 1], ["North", 3]]),
        (BY_DISTRICT, ("order", "highest first", "amount"), [["South", 3], ["North", 3]]),
        (BY_DISTRICT, ("limit1", None, None, [1]), [["North", 3]]),
        (BY_DISTRICT, ("filter", "under", "measure2", [2]), [["East", 1]]),
        (BY_DISTRICT, ("source1", "each once", "status"), [["North", 2], ["South", 2]]),
        (
            "SELECT district FROM grants WHERE year = 2024",
            ("measure", "without repeats"),
            [["North"], ["South"]],
        ),
        (
            "SELECT DISTINCT year FROM grants WHERE amount > 15000 OR amount = 12500",
            ("measure2", "drop"),
            [[2024], [2024], [2025]],
        ),
        (STEPS, ("step1.filter1", None, None, [16000]), [[20000]]),
        (STEPS, ("step1.filter", "is", "year", [2025]), [[15750]]),
        (STEPS, ("step1.measure1", None, "year"), [[6073]]),
    ],
)
def test_an_edit_gives_the_rows_that_it_names(grants, sql, edit, rows):
    assert rows_after(grants, sql, *edit) == rows


def test_to_leave_out_a_value_keeps_the_rows_that_have_none(opened):
    data = opened("name,status\na,paid\nb,\nc,cancelled\n")
    assert rows_after(data, "SELECT name FROM data", "filter", "is not", "status", ["cancelled"]) == [
        ["a"],
        ["b"],
    ]
    assert data.choices().clauses[-1].values == ["cancelled"]


def test_each_thing_is_summed_once(opened):
    films = opened("film,person,takings\nx,a,10\nx,b,10\ny,c,5\nz,d,5\n")
    assert rows_after(films, "SELECT SUM(takings) FROM data", "source1", "each once", "film") == [[20]]
    share = "SELECT 100.0 * SUM(takings = 10) / COUNT(*) FROM data"
    assert rows_after(films, share, "source1", "each once", "film") == [[pytest.approx(100 / 3)]]


def test_a_column_one_key_away_is_joined_by_the_key_that_is_named(league):
    games = "SELECT id, crowd FROM game"
    assert rows_after(league, games, "filter", "is", "team.team_name via away_id", ["Comets"]) == [[2, 900]]
    with pytest.raises(InputError, match=r"via home_id.* or .*via away_id|via away_id.* or .*via home_id"):
        rows_after(league, games, "filter", "is", "team name", ["Comets"])
    joined = "SELECT COUNT(*) FROM game g JOIN team t ON t.id = g.home_id WHERE t.team_name = 'Red Foxes'"
    assert rows_after(league, joined, "source2", "matched by", "away_id") == [[1]]


def test_a_value_stays_text(opened):
    data = opened("name,n\n\"x' OR '1'='1\",1\ny,2\n")
    assert rows_after(data, "SELECT n FROM data", "filter", "is", "name", ["x' OR '1'='1"]) == [[1]]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("filter7", "drop"), "no clause 'filter7'. It has: measure1, source1, filter1"),
        (("filter", "drop"), "Say which filter"),
        (("measure1", "drop"), "all that the answer shows"),
        (("source1", "drop"), "cannot be dropped"),
        (("filter", "is", "stauts", ["paid"]), "Did you mean 'status'"),
        (("filter", "is", "status", ["payd"]), "never holds 'payd'. Its nearest values are 'paid'"),
        (("filter", "over", "amount", ["1; DROP TABLE grants"]), "is not a number"),
        (("filter", "over", "amount", ["1,5"]), "is not a number"),
        (("filter", "between", "amount", [1]), "takes two values"),
        (("filter1", "median"), "It takes: is, is not"),
        (("measure1", "total", "status"), "does not hold numbers"),
        (("group", "decade", "amount"), "holds no dates or years"),
        (("limit", None, None, [0]), "one whole number"),
    ],
)
def test_an_edit_that_cannot_be_made_is_refused_and_leaves_no_mark(grants, edit, message):
    with pytest.raises(InputError, match=message):
        rows_after(grants, NORTH, *edit)
    assert [run.mark for run in grants.runs()] == [None]


def test_several_clauses_are_dropped_by_the_ids_that_the_user_saw(grants):
    run = grants.query(f"{NORTH} AND year = 2024 AND status = 'paid'")
    assert grants.correct(run.run_id, drop=["filter1", "FILTER2", "filter1"]).rows == [[62450]]


def test_the_choices_are_those_that_the_data_allows(grants):
    run_id = grants.query(NORTH).run_id
    choices = grants.choices(run_id)
    measure, _, only = choices.clauses
    assert (only.column, only.how, only.values) == ("grants.district", "is", ["North"])
    assert ("drop" in only.hows, "drop" in measure.hows) == (True, False)
    columns = {column.heading: column for column in choices.columns[""]}
    assert [name for name, column in columns.items() if "median" in column.hows["measure"]] == ["amount"]
    assert [name for name, column in columns.items() if "decade" in column.hows["group"]] == ["year"]
    assert [(one.value, one.rows) for one in grants.values(run_id, "district", "TH")] == [
        ("North", 3),
        ("South", 3),
    ]


def test_a_hidden_column_is_neither_offered_nor_edited(grants):
    (grants.root / "help.yaml").write_text("tables: {grants: {columns: {recipient: {hidden: true}}}}")
    run_id = grants.query(NORTH).run_id
    assert "recipient" not in grants.choices(run_id).model_dump_json()
    with pytest.raises(InputError, match="no column"):
        grants.values(run_id, "recipient")


def test_every_offered_drop_and_a_new_filter_give_a_query_that_runs(opened):
    chance = random.Random(0)
    data, made = opened(TABLES + random_rows(chance)), 0
    for _ in range(60):
        sql = random_query(chance, SQLITE).sql()
        try:
            context = data.corrector(data.query(sql).run_id).context
        except QueryError:
            continue
        choices = choices_for(sql, context)
        edits = [Edit(clause=clause.id, how="drop") for clause in choices.clauses if "drop" in clause.hows]
        edits += [
            Edit(clause="filter", how="is not empty", column=c.id) for c in choices.columns.get("", [])[:1]
        ]
        for edit in edits:
            new = edited(sql, edit, context)
            assert new != sql
            data.preview(new)
            made += 1
    assert made > 100


GIFTS = "donor,amount,rate,tag\na,5,0.25,x_y\na,5,0.5,xzy\na,7,0.75,5%!\nb,1,0.1,xa\nb,2,0.2,ax\n"


@pytest.mark.parametrize(
    ("edit", "rows", "told"),
    [
        ({"column": "tag", "how": "contains", "values": "_"}, 1, 'contains "_"'),
        ({"column": "tag", "how": "does not contain", "values": "%!"}, 4, 'does not contain "%!"'),
        ({"column": "amount", "how": "between", "values": [6, 2]}, 3, "2"),
    ],
)
def test_a_filter_does_what_its_words_say(opened, edit, rows, told):
    workspace = opened(GIFTS)
    answer = workspace.correct(
        workspace.query("SELECT COUNT(*) FROM data").run_id, edit={"clause": "filter", **edit}
    )
    assert (answer.rows, told in answer.explanation) == ([[rows]], True)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"clause": "source", "how": "each once", "column": "donor"}, "no repeats"),
        ({"clause": "filter", "how": "over", "column": "rate", "values": "30%"}, "with no %"),
    ],
)
def test_an_edit_that_would_give_a_meaningless_figure_is_refused(opened, edit, cause):
    workspace = opened(GIFTS)
    with pytest.raises(InputError, match=cause):
        workspace.correct(workspace.query("SELECT SUM(amount) FROM data").run_id, edit=edit)


def test_starts_with_is_not_offered_as_contains(opened):
    workspace = opened(GIFTS)
    runs = [workspace.query(f"SELECT donor FROM data WHERE tag LIKE '{like}'") for like in ("x%", "%x%")]
    assert [workspace.choices(run.run_id).clauses[-1].how for run in runs] == [None, "contains"]
