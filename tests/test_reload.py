"""`init` and `reload` on spreadsheets."""

import hashlib
import os
import shutil
from pathlib import Path

import pytest

import nl2sql
from conftest import invoke, query, run_sql
from nl2sql.errors import InputError
from nl2sql.settings import read_settings, write_settings
from nl2sql.sheets.filling import fill

FILMS = "Title,Box Office,Released\nZoë,$56.7M,01/02/2024\nUp,$537K,03/04/2024\n"
TOTAL = "SELECT sum(box_office) FROM films"


@pytest.fixture
def films(tmp_path, embedded):
    (tmp_path / "films.csv").write_text(FILMS, "cp1252")
    with nl2sql.init(tmp_path / "w", tmp_path / "films.csv", encoding="cp1252") as made:
        yield made


def add_setting(workspace, line):
    with (workspace.root / "nl2sql.toml").open("a") as file:
        file.write(line + "\n")


def test_init_shows_what_it_did(tmp_path):
    Path("films.csv").write_text(FILMS, "utf-8")
    Path("towns.tsv").write_text("town\tpeople\nOslo\t5\n")
    result = invoke("init", "films.csv", "towns.tsv")
    for shown in ("films: 2 rows", "Box Office", "INTEGER, in dollars", '"$537K" → 537000', "Zoë", "doctor"):
        assert shown in result.stdout
    assert result.stderr.count('sheets.films.columns.released = "day-first"') == 1
    assert {path.stat().st_mode & 0o777 for path in map(Path, ("sheets.sqlite", "sheets.sqlite.json"))} == {
        0o600
    }
    assert "/sheets.sqlite*" in Path(".gitignore").read_text().splitlines()

    made = invoke("-C", "other", "init", ".", "--json")
    assert made["tables"] == ["films", "towns"]
    assert (made["sheets"][0]["rows"], made["sheets"][0]["columns"][1]["unit"]) == (2, "dollars")


def test_python_logs_the_warnings(films, caplog):
    assert "day first or month first" in caplog.get_records("setup")[0].getMessage()
    assert films.loaded().sheets[0].non_ascii == ["Zoë"]


def test_the_model_is_told_the_unit(films, model):
    model.will_say(query(TOTAL), "Final Answer: 57237000")
    assert films.ask("What is the box office in all?", effort="low").rows == [[57_237_000]]
    assert "box_office: In dollars." in model.prompts[0][0].text


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["missing.csv"], "does not exist"),
        (["good.csv", "empty.csv"], "empty.csv is empty"),
        (["good.csv", "atlas.sqlite"], "one database, or Parquet files, or spreadsheets"),
        (["good.csv", "--encoding", "nonsense"], "no text encoding"),
        (["atlas.sqlite", "--encoding", "cp1252"], "is for CSV"),
        (["bad\udcff.csv"], "Rename it"),
        (["folder"], "has no CSV"),
    ],
)
def test_a_refused_init_leaves_nothing(tmp_path, atlas, given, message):
    Path("good.csv").write_text("a\n1\n")
    Path("empty.csv").touch()
    Path("folder").mkdir()
    assert message in invoke("-C", "new/deep", "init", *given, status=1).stderr
    assert not Path("new").exists()


def test_somebody_elses_database_is_never_replaced(tmp_path, atlas):
    before = Path(shutil.copy(atlas, "sheets.sqlite")).read_bytes()
    Path("good.csv").write_text("a\n1\n")
    assert "left alone" in invoke("init", "good.csv", status=1).stderr
    assert Path("sheets.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"garbled " * 1000,
        lambda data: data[: len(data) // 2],
        lambda data: data[:-100],
        lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
    ],
    ids=["empty", "garbled", "halved", "cut short", "garbled rows"],
)
def test_a_damaged_copy_is_made_again(films, damage):
    films.mark_run(films.query(TOTAL).run_id, "right")
    films.close()
    copy = films.root / "sheets.sqlite"
    copy.write_bytes(damage(copy.read_bytes()))
    for command in (["db", "tables"], ["db", "query", TOTAL]):
        assert "run `nl2sql reload`" in invoke("-C", "w", *command, status=1).stderr
    Path("films.csv").write_text(FILMS + "Her,$1M,\n", "cp1252")
    reloaded = films.reload()
    assert reloaded.changed_tables[0].rows_added is None
    assert [(one.old_rows, one.new_rows) for one in reloaded.changed_answers] == [
        ([[57_237_000]], [[58_237_000]])
    ]
    assert films.query(TOTAL).rows == [[58_237_000]]


def test_reload_leaves_somebody_elses_database_alone(films, atlas):
    before = Path(shutil.copy(atlas, films.root / "sheets.sqlite")).read_bytes()
    assert "left alone" in invoke("-C", "w", "reload", status=1).stderr
    assert (films.root / "sheets.sqlite").read_bytes() == before


def test_init_leaves_a_file_that_it_cannot_read_alone():
    Path("sheets.sqlite").write_bytes(b"encrypted " * 1000)
    Path("good.csv").write_text("a\n1\n")
    assert "left alone" in invoke("init", "good.csv", status=1).stderr


def test_a_run_names_the_files_that_it_read_as_they_were_loaded(embedded):
    texts = {"a.csv": b"id,x\n1,5\n", "b.csv": b"id,y\n1,6\n", "c.csv": b"id,z\n1,7\n"}
    for name, text in texts.items():
        Path(name).write_bytes(text)
    invoke("init", *texts)
    Path("a.csv").write_text("id,x\n1,50\n")
    invoke("db", "query", "SELECT sum(x) AS c FROM a JOIN b USING (id)")
    invoke("reload")
    hashes = {name: hashlib.sha256(texts[name]).hexdigest() for name in ("a.csv", "b.csv")}
    assert {file["name"]: file["sha256"] for file in invoke("audit", "--json")["source_files"]} == hashes
    invoke("audit", "--html", "audit.html")
    for shown in (invoke("audit").stdout, Path("audit.html").read_text("utf-8")):
        assert all(f"{name}, SHA-256 {sha256}" in shown for name, sha256 in hashes.items())


def test_a_file_that_changes_while_it_is_read_gets_no_hash(films, monkeypatch):
    def fill_and_change(*arguments):
        loaded = fill(*arguments)
        Path("films.csv").write_text(FILMS + "Her,$1M,\n", "cp1252")
        return loaded

    monkeypatch.setattr("nl2sql.sheets.loading.fill", fill_and_change)
    films.reload()
    assert [file.sha256 for file in films.audit(films.query(TOTAL).run_id).source_files] == [None]


def test_ask_warns_of_a_newer_source_until_it_is_reloaded(films):
    films.add("What is the box office in all?", TOTAL)
    assert films.ask("What is the box office in all?").support == "supported"
    Path("films.csv").write_text(FILMS + "Amélie,$1M,05/06/2024\n", "cp1252")
    os.utime("films.csv", (0, 0))  # As a download or an unzipped file may be dated.

    answer = films.ask("What is the box office in all?")
    assert answer.warnings == ["../films.csv is newer than the loaded copy. Run `nl2sql reload`."]
    assert (answer.support, films.audit().warnings) == ("unverified", answer.warnings)
    assert "newer than" in invoke("-C", "w", "ask", "What is the box office in all?").stdout

    assert invoke("-C", "w", "reload", "--json")["sheets"][0]["rows"] == 3
    answer = films.ask("What is the box office in all?")
    assert (answer.rows, answer.warnings) == ([[58_237_000]], [])
    assert films._parts.linker.links("Who made Amélie?")


def test_answers_warn_of_other_changes_and_of_totals(films):
    Path("films.csv").write_text(FILMS + "Total,$60M,\n", "cp1252")
    films.reload()
    assert "totals row" in films.query(TOTAL).warnings[0]
    assert films.query("SELECT 'films'").warnings == []
    add_setting(films, 'sheets.films.skip_rows = ["Total"]')
    assert "settings have changed" in films.query(TOTAL).warnings[0]
    films.reload()
    assert (films.query(TOTAL).rows, films.query(TOTAL).warnings) == ([[57_237_000]], [])
    Path("films.csv").unlink()
    assert "films.csv is gone" in films.query(TOTAL).warnings[0]


def test_an_offered_setting_can_be_pasted(films):
    add_setting(films, films.loaded().sheets[0].warnings[0].splitlines()[-1])
    assert films.reload().all_warnings() == []
    assert films.query("SELECT released FROM films").rows == [["2024-01-02"], ["2024-03-04"]]
    add_setting(films, "sheets.flims.skip = true")
    with pytest.raises(InputError, match="Closest: films"):
        films.reload()


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_failed_reload_keeps_the_old_copy(films, monkeypatch, interrupted):
    def interrupt(*_):
        raise KeyboardInterrupt

    Path("films.csv").write_text(FILMS + "Her,$1M,\n" if interrupted else "", "cp1252")
    monkeypatch.setattr("nl2sql.updates.spreadsheets.table_changes", interrupt)
    with pytest.raises(KeyboardInterrupt if interrupted else InputError):
        films.reload()
    assert films.query(TOTAL).rows == [[57_237_000]]
    assert not list(films.root.glob("*.part"))


def test_reload_checks_the_examples_and_says_what_changed(films):
    films.add("What is the box office in all?", TOTAL)
    Path("films.csv").write_text(FILMS.replace("Box Office", "Gross"), "cp1252")
    result = invoke("-C", "w", "reload", status=1)
    assert "films.box_office is gone" in result.stderr
    assert "broken: traces/" in result.stdout


def test_reload_remembers_another_encoding(films):
    add_setting(films, "# Mine\n[sheets.films]\nmissing = 'x'")
    assert "ZoÎ" in invoke("-C", "w", "reload", "--encoding", "mac-roman").stdout
    write_settings(films.root, model="smol-135m")
    settings = read_settings(films.root)
    assert (settings.encoding, settings.model, settings.sheets["films"].missing) == (
        "mac-roman",
        "smol-135m",
        ["x"],
    )
    add_setting(films, "encoding = 'cp1252'")
    assert films.reload().sheets[0].non_ascii == ["Zoë"]


def test_a_cloned_workspace_is_told_to_reload(films):
    (films.root / "sheets.sqlite").unlink()
    assert "nl2sql reload" in invoke("-C", "w", "db", "query", TOTAL, status=1).stderr
    invoke("-C", "w", "reload")
    assert films.query(TOTAL).rows == [[57_237_000]]


def test_reload_of_a_database_indexes_its_values(workspace, atlas, cli, monkeypatch):
    monkeypatch.setattr("nl2sql.engines.sqlite.engine.SMALL_DATABASE_BYTES", 0)
    run_sql(atlas, "INSERT INTO city VALUES ('dayton', 1, 'ohio')")
    assert not workspace._parts.linker.links("dayton")
    assert not any(cli("reload", "--json").values())
    assert workspace._parts.linker.links("dayton")


def test_output_never_overwrites_a_source(films):
    assert (
        "Name another file" in invoke("-C", "w", "db", "query", TOTAL, "--csv", "films.csv", status=1).stderr
    )
    invoke("-C", "w", "examples", "export", "films.csv", status=1)
    assert Path("films.csv").read_text("cp1252") == FILMS
