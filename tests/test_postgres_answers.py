"""The whole product on PostgreSQL: prompts, examples, mending, warnings, eval and audit."""

import json

import pytest

import nl2sql
from conftest import LEAGUE, invoke, query
from nl2sql.engines.postgres.dialect import POSTGRES
from nl2sql.errors import InputError
from nl2sql.examples.example import BUILTIN_FOLDER, builtin_examples, read_builtin
from nl2sql.sql.syntax import canonical
from nl2sql.sql.text import compact, normalise

pytest_plugins = ["postgres_server"]

NEWSROOM = """
CREATE SCHEMA desk; CREATE SCHEMA archive;
CREATE TABLE desk."Writers" ("Code" text UNIQUE, "fullName" text, "isStaff" boolean, "user" text, pay money);
CREATE TABLE desk.stories (id int PRIMARY KEY, title text,
    "writerCode" text REFERENCES desk."Writers" ("Code"), "filedAt" timestamp,
    cost numeric(8, 2), views text, tags text[], details json, spot point);
CREATE TABLE archive.stories (id int, title text);
INSERT INTO desk."Writers" VALUES ('a', 'Writer One', true, 'one', 5), ('b', 'Writer Two', false, 'two', 6);
INSERT INTO desk.stories VALUES
    (1, 'Harbour Fire', 'a', '2024-03-01 10:00', 12.5, '1,204', '{fire}', '{"words": 300}', '(1,2)'),
    (2, 'Budget Vote', 'a', '2024-03-02 00:00', NULL, '', '{vote,city}', '{"words": 900}', NULL),
    (3, 'Ferry Strike', 'b', '2025-01-01 09:00', 7.25, '980', NULL, NULL, NULL);
INSERT INTO archive.stories VALUES (1, 'Old Flood'), (2, 'Old Fair');
CREATE MATERIALIZED VIEW places AS SELECT * FROM (VALUES ('Northquay', 1), ('Southbay', 2)) AS v (place, n);
COMMENT ON COLUMN desk.stories.cost IS 'In euros.';
"""


@pytest.fixture
def newsroom(postgres, tmp_path, embedded):
    postgres.run(LEAGUE + NEWSROOM)
    with nl2sql.init(tmp_path / "newsroom", postgres.address) as made:
        yield made


def test_a_question_is_answered_with_sql_that_runs_elsewhere(newsroom, postgres, model):
    model.will_say(query("SELECT COUNT(*) FROM writers WHERE fullname = 'writer one'"), "Final Answer: 1.")
    answer = newsroom.ask("How many writers are called Writer One?", effort="low")
    assert answer.sql == """SELECT COUNT(*) FROM desk."Writers" WHERE "fullName" = 'Writer One'"""
    assert (answer.rows, answer.warnings, postgres.run(answer.sql)) == ([[1]], [], [(1,)])
    instructions, *_, question = (message.text for message in model.prompts[0])
    assert "PostgreSQL queries" in instructions and "In euros." in instructions
    assert "Writers.fullName = 'Writer One'" in question

    newsroom.add(
        "Who wrote Harbour Fire?", "SELECT writerCode FROM desk.stories WHERE title = $$Harbour Fire$$"
    )
    adapted = newsroom.ask("Who wrote Ferry Strike?")
    assert (adapted.sql_source, adapted.rows) == ("adapted", [["b"]])


def test_the_four_actions(newsroom):
    run = newsroom._parts.actions.run
    assert '"desk.stories", "archive.stories", places' in run("tables", "").text
    assert "filedAt TIMESTAMP, cost NUMERIC(8,2)" in run("schema", "desk.stories").text
    assert "In euros." in run("help", "desk.stories cost").text
    assert "900" in run("help", "desk.stories details").text
    assert "'true' (1 row)" in run("help", "writers.isstaff").text
    sql = (
        "SELECT details ->> 'words' AS words FROM desk.stories WHERE 'city' = ANY(tags) AND title ILIKE 'b%'"
    )
    assert run("sql-query", sql).text == '[{"words": "900"}]'


def test_values_are_linked_in_materialized_views_and_taken_in_again(newsroom, postgres):
    def linked():
        return [str(link.values[0].ref) for link in newsroom._parts.linker.links("From Southbay to Kelso")]

    assert linked() == ["places.place"]
    postgres.run("INSERT INTO city VALUES (5, 'Kelso', 'UK')")
    newsroom.reindex()
    assert linked() == ["places.place", "city.city_name"]


def test_the_built_in_examples_are_shown_in_the_dialect(newsroom):
    shown = " ".join(match.sql for match in newsroom.search("Anything", retrieval="static"))
    assert ("EXTRACT(YEAR" in shown, "strftime" in shown) == (True, False)


def test_verify_does_not_claim_that_the_rows_are_unchanged(newsroom, postgres):
    newsroom.query("SELECT count(*) FROM writers")
    assert newsroom.audit(verify=True).verification.holds
    postgres.run("""INSERT INTO desk."Writers" ("Code") VALUES ('c')""")
    said = invoke("-C", newsroom.root, "audit", "--verify", status=1).stdout
    assert ("no longer holds" in said, "database has not changed" in said) == (True, False)


def test_every_starter_runs(newsroom):
    rows = {
        s.id: newsroom._parts.actions.run("sql-query", s.sql).result.rows
        for s in newsroom._parts.retriever.starters()
    }
    assert rows["starter:player-share"] == [[50.0]]
    assert sorted(rows["starter:game-count-by-year"]) == [["2023", 2], ["2024", 1]]
    assert sorted(rows["starter:desk-stories-count-by-year"]) == [[2024, 2], [2025, 1]]
    assert rows["starter:desk-stories-highest"] == [["Harbour Fire"]]
    assert rows["starter:desk-stories-median"] == [[9.875]]
    assert rows["starter:desk-stories-most-common"] == [["Writer One"]]


def test_the_built_in_examples_are_true_of_their_database(postgres, tmp_path, embedded):
    postgres.run(read_builtin(BUILTIN_FOLDER / "database.sql", POSTGRES))
    steps = [step for example in builtin_examples(POSTGRES) for step in example.trace.steps]
    with nl2sql.init(tmp_path / "ferries", postgres.address) as ferries:
        observed = [ferries._parts.actions.run(step.action, step.input).text for step in steps]
    for text, step in zip(observed, steps, strict=True):  # Groups come in any order.
        assert sorted(text.strip("[{}]").split("}, {")) == sorted(
            step.observation.strip("[{}]").split("}, {")
        )


def test_mending_keeps_the_dialect(newsroom, model):
    for question, written, rows in [
        (
            "Which writers filed a story tagged fire?",
            "SELECT fullName FROM desk.stories WHERE tags[1] ILIKE 'FIRE' AND (details ->> 'words')::int > 0",
            [["Writer One"]],
        ),
        (
            "Which story has the highest cost?",
            "SELECT title FROM desk.stories ORDER BY cost DESC LIMIT 1",
            [["Harbour Fire"]],
        ),
        (
            "Which team is Player Four in?",
            "SELECT team_name FROM team JOIN player ON team.id = position WHERE full_name = 'Player Four'",
            [["Comets"]],
        ),
    ]:
        model.replies = [written] * 9
        assert newsroom.ask(question, effort="low").rows == rows


def test_pitfalls_are_found_and_sound_queries_pass(newsroom):
    for sql, warning in {
        "SELECT SUM(goals) / COUNT(*) FROM player": "drops the fraction",
        "SELECT SUM(budget) FROM team JOIN player ON team.id = team_id": "counts 3 rows as 4",
        "SELECT AVG(height) FROM player": "missing in 2 of 4",
        "SELECT full_name FROM player ORDER BY goals DESC LIMIT 1": "tie",
        "SELECT full_name FROM player ORDER BY goals DESC FETCH FIRST 1 ROW ONLY": "tie",
        "SELECT title FROM desk.stories ORDER BY cost DESC LIMIT 1": "NULLS LAST",
        "SELECT * FROM (SELECT height AS h FROM player ORDER BY h DESC LIMIT 3) t": "NULLS LAST",
        "SELECT count(*) FROM city WHERE city_name LIKE 'l%'": "unlike ILIKE",
        "SELECT count(*) FROM team WHERE id <> ALL (SELECT height FROM player)": "the query gives 3",
        "SELECT MAX(shirt) FROM player": "letter by letter",
        "SELECT SUM(regexp_replace(fee, '[^0-9.]', '', 'g')::numeric) FROM player": "only partly cleans",
        "SELECT id FROM desk.stories WHERE filedAt <= DATE '2024-03-01' OR id = 3": "times of day",
        "SELECT id FROM city WHERE country = E'UK'": "also holds",
        "SELECT count(*) FROM archive.stories WHERE title = 'Harbour Fire'": "never holds",
    }.items():
        assert warning in " ".join(newsroom.query(sql, log=False).warnings), sql
    for sql in [
        "SELECT height / height::real / 7, 100.0 * goals / 3, SUM(goals::numeric) OVER () / 7 FROM player",
        "SELECT id FROM desk.stories WHERE filedAt <= '2024-03-02'::date",
        "SELECT title FROM desk.stories ORDER BY cost DESC NULLS FIRST LIMIT 1",
        "SELECT team_name, random() FROM team ORDER BY budget DESC LIMIT 1",
        "SELECT SUM(goals) FROM team JOIN player ON team.id = team_id",
    ]:
        assert newsroom.query(sql, log=False).warnings == [], sql


def test_the_records_behind_a_figure(newsroom):
    for sql, ids in {
        "SELECT count(*) FILTER (WHERE goals > 5) FROM player WHERE position ILIKE 'te'": [1, 3],
        "SELECT height, count(*) FROM player GROUP BY 1 HAVING count(*) > 1": [2, 3],
        "SELECT position FROM player GROUP BY position ORDER BY sum(goals) DESC LIMIT 1": [1, 3],
        "SELECT DISTINCT ON (position) position, goals FROM player ORDER BY position, goals": [3, 4],
        "SELECT jsonb_agg(title) FROM desk.stories WHERE tags && ARRAY['vote']": [2],
        "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY cost) FROM desk.stories WHERE id > 1": [2, 3],
        "SELECT count(*) FROM desk.stories JOIN writers ON code = writercode WHERE isstaff": [1, 2],
    }.items():
        newsroom.query(sql)
        assert sorted(row[0] for row in newsroom.audit(rows=True).records.rows) == ids, sql
    newsroom.query("SELECT position, count(*) FROM player GROUP BY ROLLUP (position) HAVING count(*) > 2")
    with pytest.raises(InputError, match="overlap"):
        newsroom.audit(rows=True)


def test_eval_scores_in_the_dialect(newsroom, tmp_path, model):
    gold = """SELECT title FROM desk.stories WHERE tags @> ARRAY['fire'] AND "writerCode" ~ '^a'"""
    (tmp_path / "gold.jsonl").write_text(json.dumps({"question": "Which story is about fire?", "sql": gold}))
    model.replies = [gold.replace('"', "").replace("SELECT", "select")] * 9
    report = invoke("-C", newsroom.root, "eval", tmp_path / "gold.jsonl", "--json")
    verdicts = report["contenders"][0]["outcomes"][0]["verdicts"]
    assert (verdicts["strict"], verdicts["exact"]) == (True, True)


def test_strings_and_casts_are_told_apart():
    assert compact("SELECT  $q$ a;  B $q$,  E'\\';  '  FROM t;") == "SELECT $q$ a;  B $q$, E'\\';  ' FROM t"
    assert normalise("SELECT $$A$$") != normalise("SELECT $$a$$")
    assert canonical("SELECT a::int FROM t", POSTGRES) == canonical("select CAST(A AS int) from T", POSTGRES)
    assert canonical("SELECT a::numeric FROM t", POSTGRES) != canonical("SELECT a::real FROM t", POSTGRES)


def test_values_added_since_they_were_indexed_are_spoken_of(postgres, tmp_path, embedded, caplog):
    postgres.run("CREATE TABLE towns (name text)")
    with nl2sql.init(tmp_path, postgres.address) as workspace:
        workspace.search("Where is Ely?")
        assert "has changed" not in caplog.text
        with postgres.server.connect(postgres.name) as connection:
            connection.execute(
                "INSERT INTO towns VALUES ('Ely'), ('Hull'); SELECT pg_stat_force_next_flush()"
            )
            connection.execute("SELECT 1")
        workspace.search("Where is Ely?")
        assert "The data has changed since its values were indexed" in caplog.text
        caplog.clear()
        workspace.reload()
        assert workspace._parts.linker.links("Where is Ely?")
        assert "has changed" not in caplog.text


def test_a_partitioned_table_is_one_table(postgres, tmp_path, embedded, model):
    parts = (f"CREATE TABLE hits_{n} PARTITION OF hits FOR VALUES IN ({n});" for n in range(60))
    postgres.run(
        f"""CREATE TABLE hits (day int, page text) PARTITION BY LIST (day); {"".join(parts)}
        CREATE TABLE later PARTITION OF hits DEFAULT PARTITION BY LIST (page);
        CREATE TABLE later_rest PARTITION OF later DEFAULT; CREATE TABLE pages (page text);
        INSERT INTO hits VALUES (1, 'home'), (2, 'news'), (99, 'news')"""
    )
    with nl2sql.init(tmp_path, postgres.address) as workspace:

        def listed():
            workspace._parts.database.fingerprint()
            return [table.name for table in workspace.schema().tables]

        model.will_say("SELECT count(*) FROM hits")
        assert workspace.ask("How many hits are there?", effort="low").rows == [[3]]
        assert "hits_" not in str(model.prompts)
        assert listed() == ["hits", "pages"]
        assert workspace.query("SELECT page FROM hits_1").rows == [["home"]]

        (tmp_path / "help.yaml").write_text("tables: {hits_1: {hidden: true}}")
        assert listed() == ["pages"]
        (tmp_path / "help.yaml").unlink()
        postgres.run("REVOKE SELECT ON ALL TABLES IN SCHEMA public FROM reader")
        postgres.run("GRANT SELECT ON later, later_rest TO reader")
        assert listed() == ["later"]


@pytest.mark.parametrize(
    ("edit", "rows"),
    [
        ({"clause": "group", "column": "filedAt", "how": "decade"}, [[2020, 3]]),
        ({"clause": "group", "column": "filedAt", "how": "month"}, [["2024-03", 2], ["2025-01", 1]]),
        ({"clause": "filter", "column": "filedAt", "values": [2024]}, [[2]]),
        ({"clause": "filter", "column": "title", "how": "contains", "values": ["FIRE"]}, [[1]]),
        ({"clause": "filter", "column": "fullName", "values": ["writer one"]}, [[2]]),
        ({"clause": "filter", "column": "isStaff", "values": ["false"]}, [[1]]),
        ({"clause": "measure1", "column": "cost", "how": "median"}, [[9.875]]),
        ({"clause": "source1", "column": "writerCode", "how": "each once"}, [[2]]),
    ],
)
def test_a_clause_is_edited_in_this_dialect(newsroom, edit, rows):
    run_id = newsroom.query("SELECT COUNT(*) FROM desk.stories").run_id
    assert newsroom.correct(run_id, edit=edit).rows == rows
    assert [one.value for one in newsroom.values(run_id, "title", "vote")] == ["Budget Vote"]
