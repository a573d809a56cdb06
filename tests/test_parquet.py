"""Parquet files and folders, read where they lie."""

import subprocess

import duckdb
import pytest

import nl2sql
from conftest import invoke
from nl2sql.reports.charts import source_line


@pytest.fixture
def write(tmp_path):
    def write(name, sql="SELECT 1 AS n", options=""):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        duckdb.execute(f"COPY ({sql}) TO ? (FORMAT parquet {options})", [str(path)])
        return path

    return write


def counts(workspace):
    names = [table.name for table in workspace.schema().tables]
    return {name: workspace.query(f"SELECT COUNT(*) FROM {name}", log=False).rows[0][0] for name in names}


def test_several_files_are_read_in_place_from_a_workspace_that_moves(write, tmp_path, embedded):
    write("story/Fines 2024.PARQUET", "SELECT range AS n FROM range(3)")
    write("story/staff.snappy.parquet")
    made = invoke(
        "-C", "story/work", "init", "story/Fines 2024.PARQUET", "story/staff.snappy.parquet", "--json"
    )
    assert made["tables"] == ["fines_2024", "staff"]
    root = (tmp_path / "story").rename(tmp_path / "moved") / "work"
    assert not [path for path in root.rglob("*") if path.suffix.lower() in (".parquet", ".duckdb", ".sqlite")]
    with nl2sql.open(root) as workspace:
        assert counts(workspace) == {"fines_2024": 3, "staff": 1}
        workspace.query("SELECT SUM(n) FROM fines_2024")
        assert source_line(workspace.audit()).startswith("Source: Fines 2024.PARQUET, staff.snappy.parquet.")
        assert workspace.audit(verify=True).verification.data_changed is False
        write("moved/Fines 2024.PARQUET", "SELECT 7 AS n")
        checked = workspace.audit(verify=True).verification
        assert (checked.holds, checked.data_changed, checked.rows) == (False, True, [[7]])


@pytest.mark.parametrize(
    ("names", "tables"),
    [
        (["sales_v1", "sales_v2"], {"sales_v1": 1, "sales_v2": 1}),
        (["data_2023", "data_2024"], {"data_2023": 1, "data_2024": 1}),
        (["part-00000-ab.snappy", "part-00001-ab.snappy", "_temporary/0/part-00002"], {"files": 2}),
        (["year=2023/a", "year=2024/a", "year=2024/b"], {"files": 3}),
        (["trips.parquet/january", "trips.parquet/february", "zones"], {"trips": 2, "zones": 1}),
        (["trips/data_0", "trips/data_1", "old/zones", ".hidden"], {"trips": 2}),
        (["a-00000-of-00002", "a-00001-of-00002", "b-00000-of-00001"], {"a": 2, "b": 1}),
        (["it's [1]", "it's 1", "order"], {"its_1_files": 1, "its_1_files_2": 1, "order_": 1}),
    ],
)
def test_a_folders_layout_says_which_files_are_one_table(write, tmp_path, embedded, names, tables):
    for name in names:
        write(f"files/{name}.parquet")
    with nl2sql.init(tmp_path / "work", tmp_path / "files") as workspace:
        assert counts(workspace) == tables


def test_parts_keep_their_own_values_and_a_new_one_is_seen(write, tmp_path, embedded):
    write("a=b/fines/zip=01234/first.parquet", "SELECT 1 AS amount, 'Noise' AS reason")
    with nl2sql.init(tmp_path / "work", tmp_path / "a=b" / "fines") as workspace:
        write("a=b/fines/zip=99999/next.parquet", "SELECT 'Late' AS reason, 1.6::DOUBLE AS amount")
        rows = workspace.query("SELECT zip, amount, reason FROM fines").rows
        assert rows == [["01234", 1, "Noise"], ["99999", 1.6, "Late"]]
        assert workspace._parts.linker.links("Which were late?")


def test_files_that_may_be_one_table_are_spoken_of(write, embedded):
    write("alike/january.parquet"), write("alike/february.parquet"), write("other.parquet", "SELECT 1 AS m")
    assert "To count them together" in invoke("-C", "one", "init", "alike").stderr
    assert invoke("-C", "two", "init", "alike/january.parquet", "other.parquet").stderr == ""


def test_a_link_to_a_file_is_followed(write, tmp_path, embedded):
    (tmp_path / "fines.parquet").symlink_to(write("store/5f3a"))
    with nl2sql.init(tmp_path / "work", tmp_path / "fines.parquet") as workspace:
        assert counts(workspace) == {"fines": 1}


def test_the_files_stay_out_of_git_and_are_never_written_over(write, tmp_path, embedded):
    before = write("trips/part-0.parquet").read_bytes()
    invoke("init", ".")
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "check-ignore", "-q", "trips/part-0.parquet"], check=True)
    invoke("db", "query", "SELECT * FROM trips")
    assert "own files" in invoke("audit", "--rows", "trips/part-0.parquet", status=1).stderr
    assert (tmp_path / "trips/part-0.parquet").read_bytes() == before


def test_what_cannot_be_read_is_named(write, tmp_path, embedded):
    (tmp_path / "cut.parquet").write_bytes(write("good.parquet").read_bytes()[:-9])
    (tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    for given, cause in {
        ("good.parquet", "cut.parquet"): "cut.parquet as Parquet",
        ("good.parquet", "gone.parquet"): "gone.parquet does not exist",
        ("good.parquet", "notes.csv"): "Give one database, or Parquet files, or spreadsheets",
    }.items():
        assert cause in invoke("-C", "work", "init", *given, status=1).stderr
    assert not (tmp_path / "work").exists()
    assert "Parquet files in" in invoke("-C", "work", "init", tmp_path).stderr
