"""Results saved as xlsx, and keeping what we write out of the tables and the data out of git."""

import io
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

import nl2sql
from conftest import invoke
from nl2sql.errors import InputError
from nl2sql.table_writing import write_xlsx

BUDGET = "department,amount\nParks,5\nRoads,9\nPolice,28\n"
ALL = "SELECT * FROM budget"


def page_of(file):
    return openpyxl.load_workbook(file).active


def written(*cells):
    file = io.BytesIO()
    write_xlsx(file, [["value"], *([cell] for cell in cells)])
    return [row[0] for row in page_of(file).iter_rows(min_row=2)]


def tables():
    return [table["name"] for table in invoke("reload", "--json")["sheets"]]


def ignored(*names):
    subprocess.run(["git", "init", "-q"], check=True)
    return subprocess.run(["git", "check-ignore", *names], capture_output=True, text=True).stdout.splitlines()


@pytest.fixture
def here(embedded):
    """A workspace that reads its own folder."""
    Path("budget.csv").write_text(BUDGET)
    invoke("init", ".")


def test_text_stays_text_and_numbers_are_numbers():
    texts = [
        "=1+1",
        "-5",
        "@x",
        "'=1",
        "#N/A",
        "007",
        " a ",
        "2024-01-31",
        "a\r\nb\a\0",
        "_x000A_",
        "<r>&</r>",
    ]
    assert [(unescape(cell.value), cell.data_type) for cell in written(*texts)] == [(t, "s") for t in texts]
    numbers = [-5, 0.1, 10**15 - 1]
    assert [cell.value for cell in written(*numbers, None, 10**15 + 1)] == [
        *numbers,
        None,
        "1000000000000001",
    ]


def test_what_a_sheet_cannot_hold_is_refused(monkeypatch):
    assert len(written("a" * 32_767)[0].value) == 32_767
    for long in ("a" * 32_768, "🙂" * 16_384):
        with pytest.raises(InputError, match="Row 3, column 1 has more than the 32,767"):
            written(1, long)
    monkeypatch.setattr("nl2sql.table_writing.MAX_XLSX_ROWS", 3)
    assert len(written(1, 2)) == 2
    with pytest.raises(InputError, match="holds 3 rows"):
        written(1, 2, 3)


def test_a_file_named_xlsx_gets_the_whole_result_as_a_workbook(here, monkeypatch):
    monkeypatch.setenv("NL2SQL_MAX_ROWS", "1")
    rows = [("department", "amount"), ("Parks", 5), ("Roads", 9), ("Police", 28)]
    invoke("db", "query", "--csv", "all.XLSX", ALL)
    invoke("add", "--question", "What is spent?", "--sql", "SELECT sum(amount) FROM budget")
    invoke("ask", "What is spent?", "--csv", "sum.xlsx")
    invoke("audit", "--rows", "records.xlsx")
    assert list(page_of("all.XLSX").values) == list(page_of("records.xlsx").values) == rows
    assert page_of("sum.xlsx")["A2"].value == 42
    assert "End its name in .xlsx" in invoke("db", "query", ALL, "--csv", "old.xls", status=1).stderr
    assert not Path("old.xls").exists()


def test_nothing_that_we_write_becomes_a_table(here):
    invoke("add", "--question", "Who spends?", "--sql", ALL)
    for _ in range(2):
        invoke("db", "query", ALL, "--csv", "out.csv")
        invoke("db", "query", ALL, "--csv", "out.xlsx")
    invoke("audit", "--rows", "records.csv")
    invoke("examples", "export", "examples.tsv")
    with nl2sql.open() as workspace, Path("program.csv").open("w") as file:
        workspace.write_csv(answer := workspace.query(ALL), file)
    Path(f"{answer.run_id}-rows (1).csv").write_text(BUDGET)
    with Path("piped.csv").open("w") as file:
        subprocess.run([sys.executable, "-m", "nl2sql", "db", "query", ALL, "--csv"], stdout=file, check=True)

    assert invoke("db", "query", ALL, "--json")["warnings"] == []
    assert "Left out, as nl2sql wrote them: " in invoke("reload").stderr
    assert tables() == invoke("-C", "other", "init", ".", "--json")["tables"] == ["budget"]


def test_the_name_of_a_deleted_output_is_free_again(here):
    invoke("db", "query", ALL, "--csv", "out.csv")
    Path("out.csv").unlink()
    assert tables() == ["budget"]
    Path("out.csv").write_text(BUDGET)
    assert tables() == ["budget", "out"]


def test_a_spreadsheet_that_rows_are_appended_to_is_still_loaded(here):
    with nl2sql.open() as workspace, Path("budget.csv").open("a") as file:
        workspace.write_csv(workspace.query(ALL), file)
    assert tables() == ["budget"]


def test_git_ignores_what_a_folder_gains_later(here):
    data = ["budget.csv", "new.csv", "NEW.XLSX", "old.xls", "sheets.sqlite.aside.jsonl"]
    assert ignored(*data, "nl2sql.toml", "help.yaml", "checks.jsonl", "traces/a.txt", "tests/q.csv") == data


def test_reload_ignores_what_an_older_workspace_did_not_and_keeps_exceptions(here):
    heading = Path(".gitignore").read_text().splitlines()[0]
    Path(".gitignore").write_text(f"{heading}\n/budget.csv*\n!public.csv\n")
    Path("in [2024]").mkdir()
    Path("in [2024]/towns.csv").write_text("town,people\nOslo,5\n")
    Path("nl2sql.toml").write_text('database = "sheets.sqlite"\nsources = [".", "in [2024]"]')
    invoke("reload")
    assert ignored("new.csv", "in [2024]/towns.csv", "public.csv") == ["new.csv", "in [2024]/towns.csv"]
    before = Path(".gitignore").read_text()
    invoke("reload")
    assert Path(".gitignore").read_text() == before
