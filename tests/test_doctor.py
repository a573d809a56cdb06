"""`nl2sql doctor`."""

from contextlib import closing

import apsw
import pytest

import nl2sql
from conftest import invoke, run_sql


@pytest.fixture
def made(tmp_path, embedded):
    """Makes a workspace for a table `t` of these columns, and gives a function that runs a command there."""

    def make(more_sql="", **columns):
        with closing(apsw.Connection(str(tmp_path / "t.sqlite"))) as db, db:
            db.execute(f"CREATE TABLE t ({', '.join(f'[{name}]' for name in columns)}); {more_sql}")
            rows = zip(*columns.values(), strict=True)
            db.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(columns))})", rows)
        nl2sql.init(tmp_path, tmp_path / "t.sqlite").close()
        return lambda *arguments, **options: invoke("-C", tmp_path, *arguments, **options)

    return make


def kinds(run):
    return [(item["kind"], item["column"]) for item in run("doctor", "--json")["data"]]


@pytest.mark.parametrize(
    ("cells", "derived", "values"),
    [
        (["2,192,098", "15", "n/a", None], "cell_number", [2192098, 15, None, None]),
        (["$56.7M", "$537K", "-", " $12.50"], "cell_number", [56_700_000, 537_000, None, 12.5]),
        (["-24%", "+13%", ""], "cell_number", [-24, 13, None]),
        (["1.204,50", "3,5"], "cell_number", [1204.5, 3.5]),
        (["14/03/2024", "1/2/2024", "NA"], "cell_iso", ["2024-03-14", "2024-02-01", None]),
        (["3-14-2024", "12-1-2023"], "cell_iso", ["2024-03-14", "2023-12-01"]),
        (["Hi. Age: 25.", "Age: 9 now", "Age: 100, really", "Age: unknown"], "age", [25, 9, 100, None]),
    ],
)
def test_a_written_expression_reads_every_cell(made, cells, derived, values):
    run = made(cell=cells)
    assert run("doctor", "--write", "--json")["written"]
    assert run("db", "query", f"SELECT {derived} FROM t", "--json")["rows"] == [[value] for value in values]
    again = run("doctor", "--write", "--json")
    assert (again["data"], again["written"]) == ([], False)


@pytest.mark.parametrize(
    ("cells", "told"),
    [
        (["01/02/2024", "03/04/2024"], "whether the day or the month is first"),
        (["$5", "€6"], "more than one unit"),
        (["March 3, 2024", "4 May 2023"], "Dates stored as text"),
        (["a Pay: 1,200", "b Pay: 900", "c Pay: 5"], "Give help.yaml an expression"),
    ],
)
def test_nothing_is_proposed_that_might_misread(made, cells, told):
    found = made(cell=cells)("doctor", "--json")
    assert told in found["data"][0]["message"]
    assert found["proposal"] == ""


@pytest.mark.parametrize(
    ("cells", "is_proposed"),
    [
        (["1,000", "2", "3,500"], True),
        (["1,000", "2", "1,5"], False),
        (["1,000", "2", "1.5M"], False),
        (["1,000", "2", "n/a"], False),
        (["14/03/2024", "1/2/2024", "03/14/2024"], False),
    ],
)
def test_rows_past_the_sample_are_spoken_of_and_never_misread(made, monkeypatch, cells, is_proposed):
    monkeypatch.setattr("nl2sql.doctor.sample.SAMPLED_ROWS", 2)
    found = made(cell=cells)("doctor", "--json")
    assert found["data"][0]["message"] == "Only its first 2 rows were checked."
    assert bool(found["proposal"]) == is_proposed


def test_a_key_that_matches_nothing_is_found_in_the_last_row_of_a_long_table(made):
    teams = "CREATE TABLE teams (id INTEGER PRIMARY KEY); INSERT INTO teams VALUES (1), (2)"
    output = made(teams, team_id=[1, 2] * 25_000 + [9])("doctor").output
    assert "Only its first 50,000 rows were checked." in output
    assert "In 1 row it matches no teams.id" in output


def test_tidy_data_draws_no_advice(made):
    run = made(zip=["10001", "20002"], serial=["007", "012"], day=["2024-01-02", "2024-01-03"], size=[1, 2])
    assert kinds(run) == []


def test_names_constants_codes_and_letter_case(made):
    run = made(
        **{"Net Sales (%)": range(6), "v12": range(6), "order": range(6)},
        country=["UK"] * 6,
        role=["TE", "WR"] * 3,
        town=["Hull", "hull", "Leeds", "York", "Bath", "Ely"],
    )
    assert kinds(run) == [
        *(("unclear_name", name) for name in ("Net Sales (%)", "v12", "order")),
        *[("constant", "country"), ("codes", "role"), ("letter_case", "town")],
    ]
    run("doctor", "--write")
    assert run("db", "query", "SELECT SUM(net_sales_percent) FROM t", "--json")["rows"] == [[15]]


def test_several_rows_for_one_thing_become_a_caveat(made):
    run = made(title=["A", "A", "B", "B", "C"], takings=[5, 5, 7, 7, 1], subject=["v", "w", "x", "y", "z"])
    assert kinds(run) == [("repeated_rows", None)]
    run("doctor", "--write")
    [warning] = run("db", "query", "SELECT SUM(takings) FROM t", "--json")["warnings"]
    assert "One title may have several rows, each repeating its takings." in warning


def test_missing_keys_and_rows_that_match_nothing(made):
    others = "CREATE TABLE teams (id INTEGER PRIMARY KEY, area_code); INSERT INTO teams VALUES (1, 7), (2, 8)"
    found = made(others, size=[1, 2, 3], team_id=[1, 1, 9], area_code=[7, 7, 8])("doctor", "--json")["data"]
    assert [item["message"] for item in found] == [
        "No foreign key is declared. By its name, it is joined to teams.id.",
        "In 1 row it matches no teams.id, so a join leaves those out.",
        "No foreign key is declared, but all of its values are in teams.area_code.",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "# Ours.\ntables:\n    T:   # main\n        columns:\n            Cell: 'Gross: see p. 4'  # asked\n"
        "            code: {values: {NO: Norway, 007: spy}}\n# The end.\n",
        "# Ours.\r\nTables:\r\n  t: Sales  # asked\r\n",
        "# Nothing yet.\n",
        "tables: {t: {columns: {cell: {about: x}}}}",
        "Just a sentence.",
        "",
    ],
)
def test_writing_keeps_the_users_text_and_comments(made, tmp_path, text):
    run = made(cell=["1,000", "2"], code=["a", "b"])
    (tmp_path / "help.yaml").write_bytes(text.encode())
    before = run("db", "help", "t", "--json")["help"].splitlines()[1:]
    run("doctor", "--write")
    after = (tmp_path / "help.yaml").read_bytes().decode()
    assert all(line[line.index("#") :] in after for line in text.splitlines(keepends=True) if "#" in line)
    assert run("db", "help", "t", "--json")["help"].splitlines()[1:] == before
    assert run("db", "query", "SELECT SUM(cell_number) FROM t", "--json")["rows"] == [[1002]]


def test_a_file_that_cannot_be_added_to_faithfully_is_left_alone(made, tmp_path):
    run = made(cell=["1,000", "2"])
    text = "```yaml\ntables: {t: Sales}\n```\n"
    (tmp_path / "help.yaml").write_text(text)
    assert "was left as it is" in run("doctor", "--write", status=1).output
    assert (tmp_path / "help.yaml").read_text() == text


def test_without_write_nothing_changes(made, tmp_path):
    assert "cell_number" in made(cell=["1,000", "2"])("doctor").output
    assert not (tmp_path / "help.yaml").exists()


def test_a_fault_in_the_installation_fails_and_is_named(made, tmp_path, monkeypatch):
    run = made(size=[1])
    monkeypatch.setenv("NL2SQL_MODEL", "gone.gguf")
    (tmp_path / "t.sqlite").unlink()
    failed = {
        c["name"]: c["detail"] for c in run("doctor", "--json", status=1)["installation"] if not c["ok"]
    }
    assert list(failed) == ["Model", "Database"]
    assert all("does not exist" in detail for detail in failed.values())


def test_with_no_workspace_it_checks_the_installation():
    assert "sqlite-vec" in invoke("doctor").output


def test_it_says_which_views_are_hidden_too(made, tmp_path):
    run = made(size=[1], secret=["x"])
    run_sql(tmp_path / "t.sqlite", "CREATE VIEW v AS SELECT * FROM t")
    (tmp_path / "help.yaml").write_text("tables: {t: {columns: {secret: {hidden: true}}}}")
    assert [(item["kind"], item["table"]) for item in run("doctor", "--json")["data"]] == [("hidden", "v")]
