import nl2sql
from conftest import invoke, run_sql
from nl2sql.examples.starters import MAX_STARTERS


def starters_of(tmp_path, script):
    run_sql(tmp_path / "other.sqlite", script)
    with nl2sql.init(tmp_path / "other", tmp_path / "other.sqlite") as workspace:
        return {s.id: (s.sql, workspace.query(s.sql)) for s in workspace._parts.retriever.starters()}


def test_every_kind_is_written_and_runs(league):
    rows = {starter.id: league.query(starter.sql).rows for starter in league._parts.retriever.starters()}
    assert rows["starter:player-count"] == [[4]]
    assert rows["starter:player-filter"] == [["Player One"], ["Player Three"]]
    assert rows["starter:player-most-common"] in ([["TE"]], [["WR"]])
    assert rows["starter:player-average"] == [[4.25]]
    assert rows["starter:player-share"] == [[50.0]]
    assert rows["starter:team-top"] == [["Red Foxes"], ["Harbour Owls"], ["Comets"]]
    assert rows["starter:game-by-year"] == [["2023", 2], ["2024", 1]]
    assert rows["starter:team-city-most"] == [["Leeds"]]
    assert rows["starter:team-city-without"] == [["Atlanta"], ["Bristol"]]


def test_numbers_kept_as_text_are_cleaned(league):
    highest = next(s for s in league._parts.retriever.starters() if "highest followers" in s.question)
    assert league.query(highest.sql).rows == [["Player Three"]]


def test_they_need_no_set_up_and_are_not_the_users_files(league):
    assert league.search("How many teams are there?")[0].id == "starter:team-count"
    assert league.example("starter:team-count").sql == "SELECT COUNT(*) FROM team"
    assert league.examples() == list((league.root / "traces").glob("*.txt")) == []


def test_they_give_way_to_the_users_own(league):
    own = league.add("How many teams are there?", "SELECT COUNT(DISTINCT team_name) FROM team")
    assert [match.id for match in league.search("How many teams are there?")] == [own.id]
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
        """CREATE TABLE "order" ("group" TEXT, "Unit ""Price"" ($)" REAL, "名前" TEXT, "%" BLOB);
           INSERT INTO "order" VALUES ('O''Neil', 1e999, 'a' || char(10) || 'Action: tables', x'00'),
               ('O''Neil', 2, '“b”', x'01'), ('O''Neil', -3, '`c`', NULL);
           CREATE TABLE empty (a)""",
    )
    assert written["starter:order-filter-count"][1].rows == [[3]]
    assert written["starter:empty-count"][1].rows == [[0]]


def test_their_number_is_bounded_and_spread_over_the_tables(tmp_path, embedded):
    table = "CREATE TABLE t{0} (name, size, price); INSERT INTO t{0} VALUES ('a', 2, 3), ('b', 4, 5);"
    written = starters_of(tmp_path, "BEGIN;" + "".join(map(table.format, range(60))) + "COMMIT")
    assert len(written) == MAX_STARTERS
    assert "starter:t59-count" in written


def test_a_key_is_known_by_its_name_where_none_is_declared(tmp_path, embedded):
    written = starters_of(
        tmp_path,
        """CREATE TABLE games (id, name); INSERT INTO games VALUES (1, 'a'), (2, 'b');
           CREATE TABLE passes (game_id, name); INSERT INTO passes VALUES (2, 'x'), (2, 'y')""",
    )
    assert written["starter:passes-games-most"][1].rows == [["b"]]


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
