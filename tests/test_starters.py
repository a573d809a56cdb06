import pytest

import nl2sql
from conftest import invoke, run_sql
from nl2sql.catalog.database import Database
from nl2sql.errors import TimeLimitError
from nl2sql.examples.starters.library import techniques
from nl2sql.examples.starters.samples import MAX_SAMPLES, sample_drafts

FIRES = """station,district,cause,reported,hectares,crew
Ashby,North,Lightning,2021-06-03,40,12
Ashby,North,Arson,2021-07-15,5,4
Brook,North,Campfire,2022-07-02,10,6
Brook,North,Lightning,2022-08-19,120,30
Corran,South,Arson,2021-08-09,15,5
Corran,South,Arson,2022-06-21,30,9
Denby,South,Lightning,2022-07-30,60,
Denby,South,Arson,2022-09-11,20,8
"""
PUPILS = """school,pupils_2019,pupils_2020,pupils_2021
Alder,100,110,150
Birch,300,280,240
Cedar,50,60,90
"""


def starters_of(tmp_path, script):
    run_sql(tmp_path / "other.sqlite", script)
    with nl2sql.init(tmp_path / "other", tmp_path / "other.sqlite") as workspace:
        return {s.id: (s.sql, workspace.query(s.sql)) for s in workspace._parts.retriever.starters()}


def first_rows(workspace, question):
    return workspace.query(workspace.search(question)[0].sql).rows


@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("How many fires were caused by Arson?", [[4]]),
        ("How many fires were reported in July 2022?", [[2]]),
        ("How many fires had more than 25 hectares?", [[4]]),
        ("How many fires are missing the crew?", [[1]]),
        ("How many different stations are there?", [[4]]),
        ("What is the total hectares for each district?", [["North", 175], ["South", 125]]),
        ("What is the median hectares?", [[25]]),
        ("Which cause is the least common?", [["Campfire"]]),
        ("What percent of fires in the South were Arson?", [[75]]),
        ("What share of all hectares came from Campfire?", [[100 * 10 / 300]]),
        ("How much did hectares change from 2021 to 2022?", [[180]]),
        ("How many fires were there each year?", [["2021", 3], ["2022", 5]]),
        ("What is the total hectares, not counting Lightning?", [[80]]),
        ("Which fire was reported first?", [["Ashby"]]),
        ("Top 2 stations by total hectares", [["Brook", 130], ["Denby", 80]]),
    ],
)
def test_the_first_is_written_for_the_questions_own_columns_and_values(opened, question, rows):
    assert first_rows(opened(FIRES, "fires"), question) == rows


@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("How many pupils were there in total in 2020?", [[450]]),
        ("Which school had the biggest increase in pupils from 2019 to 2021?", [["Alder"]]),
        ("Which school had the biggest percent increase in pupils from 2019 to 2021?", [["Cedar"]]),
        ("How much did total pupils change from 2019 to 2021?", [[30]]),
    ],
)
def test_a_table_with_a_column_for_each_year(opened, question, rows):
    assert first_rows(opened(PUPILS, "schools"), question) == rows


def test_tables_are_joined_along_their_keys(league):
    assert first_rows(league, "What is the total budget of the teams in Leeds?") == [[290]]
    assert first_rows(league, "Which cities have no teams?") == [["Atlanta"], ["Bristol"]]


def test_a_key_is_known_by_its_name_where_none_is_declared(opened):
    workspace = opened(
        """CREATE TABLE games (id, name); INSERT INTO games VALUES (1, 'Chess'), (2, 'Darts');
           CREATE TABLE passes (game_id, price); INSERT INTO passes VALUES (2, 5), (2, 7), (1, 3)"""
    )
    assert first_rows(workspace, "What is the total price of passes for Darts?") == [[12]]


def test_an_id_that_tables_share_is_not_added_up(opened):
    workspace = opened(
        """CREATE TABLE users (userid, name); INSERT INTO users VALUES (2, 'Ann'), (3, 'Bob');
           CREATE TABLE visits (userid, paid); INSERT INTO visits VALUES (2, 5), (2, 7), (3, 3)"""
    )
    kinds = {column.name: column.kind for column in workspace._parts.linker.schema().profile["visits"]}
    assert kinds == {"userid": "key", "paid": "number"}
    assert first_rows(workspace, "What is the total of the visits?") != [[7]]


def test_numbers_kept_as_text_are_cleaned(league):
    assert first_rows(league, "Which player has the most followers?") == [["Player Three"]]


def test_every_technique_can_be_filled_and_runs(opened, league):
    wide = PUPILS.replace("school,", "school,town,").replace("r,", "r,Ely,").replace("h,", "h,Ely,")
    filled = set()
    for workspace in (opened(FIRES, "fires"), opened(wide, "schools"), league):
        for draft in sample_drafts(workspace._parts.linker.schema()):
            workspace._parts.database.query(draft.sql, 1)
            assert "{" not in draft.question + draft.sql
            filled.add(draft.technique.name)
    # A sample has one kind of condition, and these need two.
    assert {technique.name for technique in techniques()} - filled == {"share-both", "highest-share-of-many"}


def test_those_shown_give_different_results(opened):
    workspace = opened(FIRES, "fires")
    results = [workspace.query(m.sql).rows for m in workspace.search("Which station had the most hectares?")]
    assert len(results) == 3 and all(results.count(rows) == 1 for rows in results)


def test_on_large_data_they_are_shown_untried_before_they_hold_a_question_up(opened, monkeypatch):
    workspace, question = opened(FIRES, "fires"), "What is the total hectares for each district?"
    best, waits, query = workspace.search(question)[0], [], Database.query

    def slow_sums(database, sql, max_rows, seconds=None):
        if "SUM(" not in sql:
            return query(database, sql, max_rows, seconds)
        waits.append(seconds)
        raise TimeLimitError

    monkeypatch.setattr(Database, "is_small", lambda _: False)
    monkeypatch.setattr(Database, "query", slow_sums)
    assert workspace.search(question)[0].sql == best.sql
    assert 0 < max(waits) <= 0.2


def test_they_need_no_set_up_and_are_not_the_users_files(league):
    assert league.search("How many teams are there?")[0].id == "starter:team-count"
    assert league.example("starter:team-count").sql == "SELECT COUNT(*) FROM team"
    assert league.examples() == list((league.root / "traces").glob("*.txt")) == []


def test_they_give_way_to_the_users_own(league):
    own = league.add("How many teams are there?", "SELECT COUNT(DISTINCT team_name) FROM team")
    assert [match.id for match in league.search("How many teams are there?")] == [own.id]
    assert league.search("How many teams are there in all today?")[0].id == own.id
    far_off = league.search("Which player has the highest goals?")
    assert [match.is_own for match in far_off] == [False, False, True]


def test_they_follow_the_data(league):
    run_sql(
        league._parts.database.engine.path,
        "DROP TABLE game; CREATE TABLE coach (name); INSERT INTO coach VALUES ('x')",
    )
    names = " ".join(starter.id for starter in league._parts.retriever.starters())
    assert "coach" in names and "game" not in names


def test_odd_names_and_values_stay_text(tmp_path, embedded):
    written = starters_of(
        tmp_path,
        """CREATE TABLE "order" ("group" TEXT, "Unit ""Price"" ($)" REAL, "名前" TEXT, "%" BLOB, "{n}");
           INSERT INTO "order" VALUES ('O''Neil', 1e999, 'a' || char(10) || 'Action: tables', x'00', 1),
               ('O''Neil', 2, '“b”', x'01', 2), ('O''Neil', -3, '`c`', NULL, 3);
           CREATE TABLE empty (a)""",
    )
    assert written["starter:order-share"][1].rows == [[100]]
    assert written["starter:empty-count"][1].rows == [[0]]


def test_their_number_is_bounded_and_spread_over_the_tables(tmp_path, embedded):
    table = "CREATE TABLE t{0} (name, size, price); INSERT INTO t{0} VALUES ('a', 2, 3), ('b', 4, 5);"
    written = starters_of(tmp_path, "BEGIN;" + "".join(map(table.format, range(60))) + "COMMIT")
    assert len(written) == MAX_SAMPLES
    assert "starter:t59-count" in written


def test_a_suggestion_is_stored_only_when_it_is_kept(league):
    command = ("-C", league.root, "examples", "suggest")
    first, second, third = invoke(*command, "--limit", 3, "--json")
    assert first["id"] in invoke(*command).stdout
    assert league.examples() == []

    reviewed = invoke(*command, "--review", stdin="n\ny\nq\n")
    assert '[{"COUNT(*)": 4}]' in reviewed.stdout
    invoke(*command, "--keep", third["id"])
    assert {example.sql for example in league.examples()} == {second["sql"], third["sql"]}
    assert second not in invoke(*command, "--limit", 999, "--json")
    assert "Closest: starter:team-count" in invoke(*command, "--keep", "team-cuont", status=1).stderr


def test_suggestions_count_no_datas_and_seek_no_gap_that_is_not_there(opened):
    rows = "".join(f"{kind},{n}\n" for n, kind in enumerate("aabbb"))
    questions = [
        one.question for one in opened(f"kind,games\n{rows}", "suspensions-data").suggest_examples(100)
    ]
    assert questions[0] == "How many suspensions are there?"
    assert len(set(questions)) == len(questions)
    assert not [question for question in questions if "data" in question or "have no kind" in question]
