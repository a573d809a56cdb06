"""`nl2sql sources`."""

import tomllib
from pathlib import Path

import openpyxl
import pytest

import nl2sql
from conftest import invoke
from nl2sql.errors import InputError
from nl2sql.sheets.aside import ASIDE_FILE
from nl2sql.sheets.settings_text import SettingsText

BUDGET = "department,amount\nParks,5\nRoads,9\nPolice,28\n"
STAFF = "name,department,pay\nAda,Parks,10\nBo,Roads,20\nCy,Roads,30\nZoë,Fire,40\n"
SETTINGS, HELP = Path("nl2sql.toml"), Path("help.yaml")


def save(name, text=BUDGET, encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding)
    return name


def save_book(name, *titles):
    book = openpyxl.Workbook(write_only=True)
    for title in titles:
        page = book.create_sheet(title)
        page.append(["town", "people"])
        page.append(["Oslo", 5])
    book.save(name)
    return name


def append(path, text):
    path.write_text(path.read_text() + text)


def tables(workspace):
    return [table.name for table in workspace.schema().tables]


@pytest.fixture
def made(embedded):
    with nl2sql.init(".", save("budget.csv"), quiet=True) as workspace:
        yield workspace


def test_add_loads_a_file_in_its_own_encoding_and_proposes_its_joins(made):
    append(SETTINGS, "# Ours.\n")
    shown = invoke("sources", "add", save("staff.csv", STAFF, "cp1252"), "--encoding", "cp1252").stdout
    assert "staff: 4 rows, from staff.csv" in shown and "budget: 3 rows" not in shown
    assert "staff.department = budget.department: 1 of 4 rows of staff would go unmatched." in shown
    assert not HELP.exists()
    assert "# Ours." in SETTINGS.read_text() and "/staff.csv*" in Path(".gitignore").read_text().split()

    append(SETTINGS, 'sheets.budget.missing = "28"\n')  # A line that is pasted later is still understood.
    assert made.add_sources(save("towns.csv", "town,people\nTromsø,5\n")).added == ["towns"]
    sql = "SELECT max(name), (SELECT town FROM towns), (SELECT sum(amount) FROM budget) FROM staff"
    assert made.query(sql).rows == [["Zoë", "Tromsø", 14]]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["good.csv", "empty.csv"], "empty.csv is empty"),
        (["good.csv", "missing.csv"], "does not exist"),
        (["good.csv", "--encoding", "nonsense"], "nonsense"),
        (["book.xlsx", "--encoding", "cp1252"], "A workbook knows its own"),
        (["atlas.sqlite"], "is no CSV"),
        (["sheets.sqlite.json"], "the workspace's own files"),
    ],
)
def test_a_refused_add_changes_nothing(made, atlas, given, message):
    save("good.csv"), save("empty.csv", "")
    save_book("book.xlsx", "Towns")
    files = [SETTINGS, Path("sheets.sqlite"), Path("sheets.sqlite.json"), Path(".gitignore")]
    before = [path.read_bytes() for path in files]
    assert message in invoke("sources", "add", *given, status=1).stderr
    assert [path.read_bytes() for path in files] == before


def test_an_interrupted_add_leaves_settings_that_fit_the_copy(made, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    for step, sources in (("sheets.loading.fill", 1), ("updates.reloading.check_store", 2)):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(f"nl2sql.{step}", interrupt)
            made.add_sources(save("staff.csv", STAFF))
        assert [source.state for source in made.sources()] == ["loaded"] * sources


def test_add_tells_of_another_file_that_had_changed(made):
    made.mark_run(made.query("SELECT sum(amount) FROM budget").run_id, "right")
    save("budget.csv", BUDGET + "Fire,8\n")
    assert "Was 42, now 50" in invoke("sources", "add", save("staff.csv", STAFF)).stdout


def test_list_says_how_each_file_stands(made):
    made.add_sources(
        Path(save("in/a.csv")).parent, save("gone.csv"), save("skipped/b.csv").rpartition("/")[0]
    )
    made.remove_source("b")
    invoke("db", "query", "SELECT 1", "--csv", "in/out.csv")
    save("in/a.csv", STAFF), save("in/c.csv"), Path("gone.csv").unlink()
    listed = invoke("sources", "list", "--json")
    assert listed[0]["tables"] == [{"name": "budget", "sheet": None, "rows": 3}]
    assert {source["name"]: source["state"] for source in listed} == {
        **{"budget.csv": "loaded", "in/a.csv": "changed", "in/c.csv": "new", "gone.csv": "gone"},
        **{"skipped/b.csv": "skipped", "in/out.csv": "output"},
    }
    assert "sources rm gone.csv" in invoke("sources", "list").stderr
    made.remove_source("gone.csv")
    assert made.add_sources("in/out.csv").added == ["out"]


@pytest.mark.parametrize("name", ["STAFF", "staff.csv", "in/staff.csv"])
@pytest.mark.parametrize("source", ["in", "in/staff.csv"])
@pytest.mark.parametrize("is_gone", [False, True])
def test_rm_takes_a_table_or_a_file(embedded, name, source, is_gone):
    save("in/staff.csv", STAFF)
    with nl2sql.init(".", [save("in/budget.csv"), source]) as workspace:
        append(SETTINGS, '[sheets.staff]  # From the clerk.\nmissing = "40"\n')
        if is_gone:
            Path("in/staff.csv").unlink()
        assert workspace.remove_source(name).removed == ["staff"]
        assert tables(workspace) == ["budget"]
        assert workspace.query("SELECT * FROM budget").warnings == []
    assert Path("in/staff.csv").exists() != is_gone
    assert "From the clerk." in SETTINGS.read_text() and 'missing = "40"' in SETTINGS.read_text()


def test_rm_of_a_sheet_is_undone_by_add_and_the_last_sheet_takes_its_file_along(made):
    made.add_sources(save_book("book.xlsx", "North", "South"))
    made.remove_source("north")
    assert tables(made) == ["budget", "south"]
    assert made.add_sources("book.xlsx").added == ["north", "south"]
    made.remove_source("north")
    made.remove_source("south")
    assert [source.name for source in made.sources()] == ["budget.csv"]


def test_rm_of_one_table_in_a_sheet(made):
    made.add_sources(save("two.csv", BUDGET + "\ntown,people,area\nOslo,5,1\nBergen,6,2\n"))
    assert "cannot go without two_2" in invoke("sources", "rm", "two", status=1).stderr
    made.remove_source("two_2")
    assert tables(made) == ["budget", "two"]
    assert made.add_sources("two.csv").added == ["two", "two_2"]
    assert "would be called two_2" in invoke("sources", "add", save("two 2.csv"), status=1).stderr
    made.remove_source("two_2")
    assert made.remove_source("two").findings == []
    assert (tables(made), tomllib.loads(SETTINGS.read_text())["sources"]) == (["budget"], ["budget.csv"])


def test_rm_names_the_examples_that_it_breaks(made):
    made.add_sources(save("staff.csv", STAFF))
    example = made.add("How many staff?", "SELECT count(*) FROM staff")
    assert f"broken: traces/{example.id}" in invoke("sources", "rm", "staff").stdout


def test_add_does_not_rename_a_namesake(made):
    made.add("What is spent?", "SELECT sum(amount) FROM budget")
    assert made.add_sources(save("2024/budget.csv", STAFF)).added == ["budget_2024"]
    made.add_sources(save_book("a.xlsx", "Notes"))
    added = made.add_sources(save_book("b.xlsx", "Notes", "Budget"))
    assert (added.added, added.findings) == (["notes_b", "budget_b"], [])
    assert made.remove_source("notes").removed == ["notes"]
    assert tables(made) == ["budget", "budget_2024", "notes_b", "budget_b"]


@pytest.mark.parametrize("is_gone", [False, True])
def test_rm_does_not_rename_a_namesake(embedded, is_gone):
    with nl2sql.init(".", [save("a/budget.csv"), save("b/budget.csv")]) as workspace:
        with pytest.raises(InputError, match=r"could be a/budget\.csv or b/budget\.csv"):
            workspace.remove_source("budget.csv")
        if is_gone:
            Path("a/budget.csv").unlink()
        workspace.remove_source("a/budget.csv")
        assert tables(workspace) == ["budget_b"]


@pytest.mark.parametrize("entry", ["hidden", "{columns: {pay: hidden}}"])
def test_what_was_hidden_stays_hidden_after_rm_and_when_the_file_returns(made, entry, caplog):
    made.add_sources(save("staff.csv", STAFF))
    run_id = made.query("SELECT pay FROM staff").run_id
    HELP.write_text(notes := f"tables:\n  staff: {entry}\njoins: staff.department = budget.department\n")
    made.schema()
    caplog.clear()
    assert made.remove_source("staff").findings == []
    assert (made.query("SELECT count(*) FROM budget").rows, caplog.text) == ([[3]], "")
    assert (made.audit(run_id).rows, HELP.read_text()) == ([], notes)

    assert "pay" not in invoke("sources", "add", "staff.csv").output
    invoke("db", "query", "SELECT pay FROM staff", status=1)
    assert not Path(".nl2sql.removed").exists()


@pytest.mark.parametrize(
    ("names", "message"),
    [(["budget", "staff"], "would leave no table"), (["staf"], "Closest: staff"), (["staff"], "reads staff")],
)
def test_a_refused_rm_changes_nothing(made, names, message):
    made.add_sources(save("staff.csv", STAFF))
    HELP.write_text('tables: {budget: {columns: {n: {expression: "SELECT count(*) FROM staff"}}}}')
    before = SETTINGS.read_text()
    assert message in invoke("sources", "rm", *names, status=1).stderr
    assert (SETTINGS.read_text(), tables(made)) == (before, ["budget", "staff"])


@pytest.mark.parametrize(
    "text",
    [
        'sources = [\n  "a.csv",  # one\n  "b.csv",  # two\n]\n'
        'sheets.a.missing = "x"  # three\nk = 1\nsheets.b.skip = false',
        '# one\r\nSources = ["a.csv", "b.csv"]  # two\r\n\r\n'
        '[Sheets.A]\r\n# three\r\nmissing = "x"\r\n[Sheets.B]\r\n',
        'sources = ["a.csv", "b.csv"]  # one\n# two\n[sheets]\na.missing = "x"  # three\n',
        'sources = ["a.csv", "b.csv"]  # one\nsheets = {a = {missing = "x"}, b = {}}  # two\n# three',
        'sources = ["a.csv", "b.csv"]\n[sheets.a.columns] # one\nx = "text"\n'
        "[sheets.b] # two\n[sheets.a] # three\n",
    ],
)
def test_settings_are_changed_however_they_were_typed_and_comments_stay(text):
    edited = SettingsText(text)
    edited.add_sources(["é #.csv"])
    edited.drop_sources([0])
    edited.drop("a")
    for table in ("b", "é"):
        edited.put(table, "skip", True)
        edited.put(table, "encoding", "cp1252")
    edited.drop("é", "skip")
    settings = SettingsText(str(edited)).settings()
    assert tomllib.loads(str(edited)) and settings.sources == ["b.csv", "é #.csv"]
    assert {name.lower(): own.model_dump(exclude_defaults=True) for name, own in settings.sheets.items()} == {
        "b": {"skip": True, "encoding": "cp1252"},
        "é": {"encoding": "cp1252"},
    }
    assert all(f"# {word}" in str(edited) for word in ("one", "two", "three"))
    assert ("\r\n" in str(edited)) == ("\r\n" in text)


def test_aside_shows_the_rows_but_no_cell_of_a_table_with_something_hidden(made):
    save("budget.csv", BUDGET + "Total,42\n")
    made.add_sources(save("staff.csv", STAFF + "Total,,100\n"))
    rows = made.set_aside()
    assert [(row.table, row.line, row.cells[-1]) for row in rows if row.reason == "total"] == [
        ("budget", 5, "42"),
        ("staff", 6, "100"),
    ]
    assert " ".join(invoke("sources", "aside", "BUDGET").stdout.split()).endswith("5 total Total | 42")
    HELP.write_text("tables: {staff: {columns: {pay: hidden}}}")
    assert [row["cells"] for row in invoke("sources", "aside", "--json")] == [
        *(row.cells for row in rows[:2]),
        [],
        [],
    ]
    assert "The cells of staff are left out" in invoke("sources", "aside").stderr
    HELP.write_text("tables: {staff: hidden}")
    assert made.set_aside() == rows[:2]
    assert "staff" not in str(invoke("sources", "list", "--json")[1]["tables"])
    assert "no table staff" in invoke("sources", "aside", "staff", status=1).stderr
    assert "Name another file" in invoke("db", "query", "SELECT 1", "--csv", ASIDE_FILE, status=1).stderr


@pytest.mark.parametrize("command", [["add", "a.csv"], ["list"], ["rm", "city"], ["aside"]])
def test_a_database_has_no_sources(cli, command):
    assert "reads a database, not spreadsheets" in cli("sources", *command, status=1).stderr
