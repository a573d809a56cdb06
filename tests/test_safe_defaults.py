"""What is hidden stays hidden, however it is reached, and no output takes the place of the user's files."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import nl2sql
from conftest import ROOT, invoke, query, run_sql
from nl2sql.errors import InputError, QueryError
from nl2sql.mcp_server import Tools
from page_server import serving

pytest_plugins = ["postgres_server"]

STAFF = (ROOT / "tests" / "faults" / "hidden.sql").read_text()
STAFF += "CREATE TABLE informers (id int, alias text); INSERT INTO informers VALUES (1, 'Nightingale');"
HIDING = "tables: {staff: {columns: {grade: {hidden: true}}}, informers: {hidden: true}}"


def describe(workspace, text=HIDING):
    (workspace.root / "help.yaml").write_text(text)


def tables(workspace):
    return [table.name for table in workspace.schema().tables]


@pytest.fixture
def staff(tmp_path, embedded):
    run_sql(tmp_path / "staff.sqlite", STAFF)
    with nl2sql.init(tmp_path / "staff", tmp_path / "staff.sqlite") as made:
        yield made


# Views

LEAKING = {
    "v_natural": "SELECT name, pay FROM staff NATURAL JOIN bands",
    "v_left": 'SELECT name, pay FROM bands LEFT JOIN staff AS s USING ("grade")',
    "v_guess": "SELECT name FROM staff NATURAL JOIN (SELECT 'G9' AS grade) AS guess",
    "v_with": "WITH g(grade) AS (VALUES ('G9')) SELECT name FROM g NATURAL JOIN staff",
    "v_star": "SELECT name, pay FROM staff NATURAL JOIN (SELECT * FROM bands) AS b",
    "v_self": "SELECT count(*) AS n FROM staff AS a NATURAL JOIN staff AS b",
    "v_inner": "SELECT pay FROM bands WHERE EXISTS (SELECT 1 FROM staff JOIN bands AS b USING (grade))",
    "v_table": "SELECT name FROM staff JOIN informers USING (id)",
    "v_over": "SELECT * FROM v_using",
    "v_over_over": "SELECT count(*) AS n FROM v_over",
    "v_count": "SELECT count(*) AS n FROM v_private",
}
HARMLESS = {
    "v_names": "SELECT name FROM staff",
    "v_by_id": "SELECT a.name FROM staff AS a JOIN staff AS b USING (id)",
    "v_by_name": "SELECT salary FROM staff NATURAL JOIN v_names",
    "v_bands": "SELECT a.grade FROM bands AS a JOIN bands AS b USING (grade)",
}


def views(queries):
    return "".join(f"CREATE VIEW {name} AS {sql};" for name, sql in queries.items())


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_a_view_that_joins_by_a_hidden_column_is_hidden(engine, request, tmp_path, embedded):
    script = STAFF + views({"v_private": "SELECT name FROM staff WHERE salary > 5"} | LEAKING | HARMLESS)
    if engine == "sqlite":
        run_sql(database := tmp_path / "staff.sqlite", script)
    else:
        server = request.getfixturevalue("postgres")
        server.run(script)
        database = server.address
    with nl2sql.init(tmp_path / "staff", database) as staff:
        describe(staff, HIDING[:-1] + ", v_private: {hidden: true}}")
        assert tables(staff) == ["staff", "bands", *HARMLESS]
        with pytest.raises(QueryError):
            staff.query("SELECT * FROM v_using")


def test_sqlites_own_ways_round_are_hidden(staff):
    leaking = {
        "v_quoted": "SELECT name, pay FROM 'staff' JOIN bands USING ('GRADE')",
        "v_in": "SELECT name FROM staff WHERE (name, 90000) IN v_using",
        "v_found": "SELECT rowid AS id FROM finder('G9')",
        "v_matched": "SELECT title FROM memos WHERE memos MATCH 'x'",
        "v_shadow": "SELECT c1 FROM memos_content",
        "v_samples": "SELECT sample FROM sqlite_stat4",
    }
    run_sql(
        staff.settings.database,
        """CREATE VIRTUAL TABLE finder USING fts5(grade, content = 'staff');
        CREATE VIRTUAL TABLE over_view USING fts5(name, content=v_on);
        CREATE VIRTUAL TABLE by_name USING fts5(name, content=staff);
        CREATE VIRTUAL TABLE memos USING fts5(title, body);
        CREATE VIRTUAL TABLE terms USING fts5vocab(memos, row); ANALYZE;"""
        + views(leaking | {"v_json": "SELECT name, value FROM staff, json_each('[1]')"}),
    )
    describe(staff, HIDING[:-1] + ", memos: {columns: {body: {hidden: true}}}}")
    assert tables(staff) == ["staff", "bands", "by_name", "memos", "v_json"]


def test_postgresqls_own_ways_round_are_hidden(postgres, tmp_path, embedded):
    postgres.run(
        STAFF
        + """CREATE FUNCTION grade_of(int) RETURNS text LANGUAGE sql
            AS 'SELECT grade FROM staff WHERE id = $1';
        CREATE FUNCTION relay(int) RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN grade_of($1); END';
        CREATE FUNCTION twice(int) RETURNS int LANGUAGE sql AS 'SELECT 2 * $1';"""
        + views(
            {
                "v_called": "SELECT grade_of(1)",
                "v_relayed": "SELECT relay(1)",
                "v_xml": "SELECT query_to_xml('SELECT * FROM staff', true, true, '')",
                "v_stats": "SELECT most_common_vals::text FROM pg_stats",
                "v_over": "SELECT count(*) FROM v_stats",
                "v_twice": "SELECT lower(name), twice(salary) FROM staff",
            }
        )
    )
    with nl2sql.init(tmp_path, postgres.address) as staff:
        describe(staff)
        assert tables(staff) == ["staff", "bands", "v_twice"]


# Ways of writing it


@pytest.mark.parametrize("said", ["hidden", "Hidden.", "hide", "'hidden: true'", "hidden=yes"])
def test_the_word_hidden_alone_hides(staff, said):
    describe(staff, f"tables:\n  informers: {said}\n  staff:\n    columns:\n      grade: {said}\n")
    assert tables(staff) == ["staff", "bands"]
    assert staff.query("SELECT * FROM staff").columns == ["id", "name", "salary"]


def test_a_note_that_holds_the_word_is_a_note(staff):
    describe(staff, "tables: {staff: {columns: {grade: Hidden from the payslip., name: {about: hidden}}}}")
    assert staff.query("SELECT * FROM staff").columns == ["id", "name", "grade", "salary"]


@pytest.mark.parametrize(
    "text",
    [
        "tables: {staff: {columns: {grade: {hidden}}}}",
        "tables:\n  staff:\n    columns:\n      grade:\n      hidden: true",
        "tables: {staff: {columns: {hidden: grade}}}",
        "tables:\n  staff:\n  hidden: true",
    ],
)
def test_hidden_in_the_wrong_place_is_refused_with_the_right_form(staff, text):
    describe(staff, text)
    with pytest.raises(InputError, match="hidden: true"):
        staff.query("SELECT * FROM staff")


# Runs that were made before


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT name, grade FROM staff",
        "SELECT name FROM staff WHERE GRADE = 'G9'",
        "SELECT * FROM staff",
        "SELECT s.* FROM main.staff AS s",
        "SELECT name, pay FROM staff JOIN bands USING (grade)",
        "SELECT name, pay FROM staff NATURAL JOIN bands",
        "WITH s AS (SELECT * FROM staff) SELECT name FROM s WHERE s.grade = 'G9'",
        "SELECT * FROM v_using",
        "SELECT alias FROM informers",
        "SELECT name FROM staff WHERE (id, 'Nightingale') IN informers",
        "SELECT name, level FROM staff",
        "SELECT name, digit FROM staff",
    ],
)
def test_an_earlier_run_that_read_it_is_withheld(staff, sql):
    describe(
        staff, "tables: {staff: {columns: {grade: {name: level}, digit: {expression: 'substr(grade, 2)'}}}}"
    )
    run_id = staff.query(sql).run_id
    describe(staff)
    run = staff.audit(run_id)
    assert (run.status, run.rows, run.sql, run.steps) == ("no_answer", [], None, [])
    assert "withheld" in run.reason
    describe(staff, "")
    assert staff.audit(run_id).rows


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM staff",
        "SELECT * FROM bands",
        "SELECT name, b.grade FROM staff, bands AS b",
        "SELECT name FROM staff WHERE 'grade' != 'x'",
    ],
)
def test_an_earlier_run_that_did_not_read_it_is_whole(staff, sql):
    before = staff.audit(staff.query(sql).run_id)
    describe(staff)
    assert staff.audit(before.run_id) == before


def test_no_front_end_gives_out_what_an_earlier_run_read(staff, model):
    example = staff.add("Who is in G9?", "SELECT name FROM staff WHERE grade = 'G9'").id
    run_id = staff.ask("Who is in G9?").run_id
    describe(staff)

    said = [invoke("-C", staff.root, "audit", run_id, "--html", "audit.html").output]
    said += [Path("audit.html").read_text()]
    for arguments in (
        ["audit"],
        ["runs", "list"],
        ["examples", "usage", example],
        ["runs", "mark", "last", "wrong"],
    ):
        said += [
            invoke("-C", staff.root, *arguments).output,
            str(invoke("-C", staff.root, *arguments, "--json")),
        ]
    with serving(staff) as api:
        for path in ("/runs", f"/runs/{run_id}", f"/runs/{run_id}/wording", "/examples"):
            said.append(api.get(path).raise_for_status().text)
        assert "G9" not in api.get("/questions").text
        for path in ("/rows.csv", "/records.csv", "?verify=true", "?rows=true"):
            assert "withheld" in api.get(f"/runs/{run_id}{path}").json()["error"]
        assert "withheld" in api.post("/examples", json={"run": run_id}).json()["error"]
        assert "withheld" in api.get(f"/examples/{example}").json()["error"]
        assert api.get("/runs", params={"containing": "G9"}).json() == []
    with ThreadPoolExecutor(1) as worker:
        said.append(asyncio.run(Tools(staff, worker, log=True).audit(run_id)).content[0].text)
    assert [text for text in said if "Ann" in text or "'G9'" in text] == []
    assert staff.gaps() == []


@pytest.mark.parametrize("look", ["Action: help\nAction Input: staff grade", query("SELECT * FROM staff")])
def test_a_look_at_it_counts_as_reading_it(staff, model, look):
    model.will_say(look, query("SELECT count(*) FROM staff"), "Final Answer: 3")
    assert "G9" in staff.audit(staff.ask("How many staff are there?").run_id).steps[0].observation
    describe(staff)
    assert "G9" not in staff.audit().model_dump_json()


def test_a_run_that_only_showed_it_to_the_model_keeps_its_result(staff, model):
    model.will_say("SELECT count(*) FROM staff")
    staff.ask("How many staff are there?", effort="low")
    assert "Nightingale" in staff.audit().model_dump_json()
    describe(staff)
    run = staff.audit(verify=True)
    assert (run.rows, run.verification.holds, run.findings[-1].code) == ([[3]], True, "withheld")
    assert "Nightingale" not in run.model_dump_json()
    assert invoke("-C", staff.root, "audit", "--show-prompt", "--html", "audit.html").exit_code == 0
    with pytest.raises(InputError, match="withheld"):
        staff.audit(influence=True)
    with serving(staff) as api:
        assert "withheld" in api.get("/runs/last/wording").json()["warnings"][-1]
    assert staff.add(run="last").sql == run.sql


def test_a_later_run_is_whole_also_after_more_is_hidden(staff, model):
    describe(staff)
    model.will_say(query("SELECT grade FROM staff"), query("SELECT * FROM staff"), "Final Answer: Three.")
    asked = staff.audit(staff.ask("Who are the staff?").run_id)
    typed = staff.audit(staff.query("SELECT * FROM staff").run_id)
    assert (len(asked.rows), len(typed.rows), bool(asked.prompt)) == (3, 3, True)
    describe(staff, HIDING[:-1] + ", bands: {columns: {pay: hidden}}}")
    assert staff.audit(typed.run_id) == typed
    assert staff.audit(asked.run_id).rows == asked.rows


def test_a_run_made_while_it_was_shown_again_is_withheld(staff):
    describe(staff)
    staff.query("SELECT name FROM staff")
    describe(staff, "")
    staff.query("SELECT grade FROM staff")
    describe(staff)
    assert staff.audit().rows == []


def test_the_user_is_told_once_and_the_prompt_cache_is_dropped(staff):
    holder, other = (staff.query(f"SELECT {name} FROM staff").run_id for name in ("grade", "name"))
    state = staff.root / ".prompt-cache" / "a.b"

    def use():
        state.parent.mkdir(exist_ok=True)
        state.write_text("G9")
        return invoke("-C", staff.root, "db", "tables").stderr, state.exists()

    describe(staff)
    told, is_kept = use()
    assert (holder in told, other in told, "runs rm" in told, is_kept) == (True, False, True, False)
    assert use() == ("", True)
    assert holder in invoke("-C", staff.root, "doctor").stdout
    staff.remove_runs(holder)
    assert "runs rm" not in invoke("-C", staff.root, "doctor").stdout


def test_without_the_database_an_earlier_run_stays_withheld(staff):
    staff.query("SELECT * FROM v_using")
    describe(staff)
    Path(staff.settings.database).unlink()
    assert staff.audit().rows == []
    assert "v_using" not in staff.runs()[0].sql


# Output files


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


WRITERS = [
    ["db", "query", "SELECT name FROM staff", "--csv"],
    ["ask", "Who is there?", "--csv"],
    ["audit", "--rows"],
    ["audit", "--html"],
    ["eval", "--leave-one-out", "--html"],
    ["examples", "export", "--format", "csv"],
]


@pytest.mark.parametrize("command", WRITERS, ids=" ".join)
def test_no_output_replaces_a_file_of_the_workspace(staff, tmp_path, command):
    example = staff.example_file(staff.add("Who is there?", "SELECT name FROM staff").id)
    staff.query("SELECT name FROM staff")
    staff.close()
    (staff.root / "drafts").mkdir()
    for name in ("drafts/a.txt", "mine.txt", "help.yaml"):
        (staff.root / name).write_text("Mine.")
    with (staff.root / "nl2sql.toml").open("a") as settings:
        settings.write('instructions = "mine.txt"\n')
    (tmp_path / "elsewhere.txt").write_bytes(example.read_bytes())
    (staff.root / "traces" / "linked.txt").symlink_to(tmp_path / "elsewhere.txt")
    (tmp_path / "shortcut").symlink_to(staff.root / "traces")

    targets = [example, tmp_path / "elsewhere.txt", Path("shortcut", example.name), tmp_path / "staff.sqlite"]
    targets += [staff.root / n for n in ("drafts/a.txt", "mine.txt", "help.yaml", ".gitignore", "runs.db")]
    for target in targets:
        before = target.read_bytes()
        assert "Name another file" in invoke("-C", staff.root, *command, target, status=1).stderr
        assert target.read_bytes() == before


@pytest.mark.parametrize("command", WRITERS, ids=" ".join)
def test_no_output_takes_a_name_that_the_workspace_will_read(staff, command):
    staff.close()
    before = contents(staff.root)
    for name in (
        "traces/new.txt",
        "help.yaml",
        "checks.jsonl",
        "runs.db-wal",
        "drafts",
        "../staff.sqlite-wal",
    ):
        assert "Name another file" in invoke("-C", staff.root, *command, staff.root / name, status=1).stderr
    assert contents(staff.root) == before


def test_other_files_in_the_workspace_may_be_written_but_not_twice_at_once(staff):
    for _ in range(2):
        invoke("-C", staff.root, *WRITERS[0], staff.root / "rows.csv")
    assert (staff.root / "rows.csv").read_text().split() == ["name", "Ann", "Bob", "Cy"]
    assert (
        "a file each" in invoke("-C", staff.root, "audit", "--rows", "x.y", "--html", "x.y", status=2).stderr
    )
