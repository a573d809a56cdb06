"""The fact-check sheet."""

import hashlib
import html

import pytest

from conftest import invoke
from nl2sql.errors import InputError

TOTAL = "SELECT SUM(amount) FROM grants"
BY_DISTRICT = "SELECT district, SUM(amount) FROM grants GROUP BY district"


def text_of(sheet):
    return " ".join(html.unescape(sheet.html().decode()).split())


def test_the_command_writes_each_figure_with_its_example_and_its_source(grants, tmp_path):
    example = grants.add("What is the <total>?", TOTAL).id
    runs = [grants.ask("What is the <total>?").run_id, grants.query(BY_DISTRICT).run_id]
    given = ["-C", grants.root, "report", *runs, runs[0][:8], "--title", "A <story>"]
    found = invoke(*given, "--html", "sheet.html", "--json")
    checksum = hashlib.sha256((tmp_path / "grants.csv").read_bytes()).hexdigest()
    assert ([figure["run_id"] for figure in found["figures"]], found["holds"]) == (runs, True)
    assert [(one["sha256"], one["figures"]) for one in found["sources"]] == [(checksum, [1, 2])]
    page = (tmp_path / "sheet.html").read_text("utf-8")
    assert all(
        text in page for text in ("A &lt;story&gt;", "79,850", example, checksum, "<svg", "7 rows loaded")
    )
    assert not any(text in page for text in ("<total>", "<script", str(tmp_path), "../"))
    assert invoke(*given).stdout.count("Still holds.") == 2
    assert "spreadsheet" in invoke(*given, "--html", tmp_path / "grants.csv", status=1).stderr


@pytest.mark.parametrize("is_reloaded", [False, True])
def test_a_changed_figure_is_given_as_it_was_and_as_it_is_and_gets_no_chart(grants, tmp_path, is_reloaded):
    run, file = grants.query(BY_DISTRICT).run_id, tmp_path / "grants.csv"
    file.write_text(file.read_text().replace("11000", "11001"))
    if is_reloaded:
        grants.reload()
    page = text_of(grants.report([run]))
    assert [text in page for text in ("No longer holds", "11,000", "11,001", "<svg")] == [
        True,
        True,
        True,
        False,
    ]
    assert ("was cleaned is not on record" in page) is is_reloaded
    assert "No longer holds." in invoke("-C", grants.root, "report", run, status=1).stdout


def test_a_figure_that_was_marked_wrong_never_holds(grants):
    sheet = grants.report(grants.mark_run(grants.query(TOTAL).run_id, "wrong").run_id)
    assert (sheet.holds, "Marked wrong" in text_of(sheet), "✓" in text_of(sheet).partition("<body>")[2]) == (
        False,
        True,
        False,
    )


def test_what_is_hidden_is_not_on_it(opened):
    workspace = opened('name,salary\na,"$1,234"\nb,Withheld-7\nc,$5\nd,$6\n')
    earlier = workspace.query("SELECT salary FROM data").run_id
    (workspace.root / "help.yaml").write_text("tables: {data: {columns: {salary: hidden}}}")
    sheet = workspace.report(workspace.query("SELECT COUNT(*) FROM data").run_id)
    assert not any(
        text in text_of(sheet) + sheet.model_dump_json() for text in ("salary", "1,234", "Withheld-7")
    )
    with pytest.raises(InputError, match="withheld"):
        workspace.report([earlier])


@pytest.mark.parametrize(
    ("runs", "cause"), [([], "from 1 to 50"), (["last"] * 51, "from 1 to 50"), (["zz"], "no run")]
)
def test_a_bad_list_is_refused(grants, runs, cause):
    with pytest.raises(InputError, match=cause):
        grants.report(runs)
