import pytest

import nl2sql
from conftest import invoke, run_sql
from nl2sql.errors import InputError
from nl2sql.help import load_help
from nl2sql.settings import write_settings

HELP = """\
version: 1
about: Places
tables:
  state:
    caveat: Areas are rough
    columns:
      country: {values: {NO: Norway, 01: first}}
      area: In square km
  river: Long ones only
"""


def test_an_argument_beats_a_variable_which_beats_the_file(workspace, monkeypatch):
    with (workspace.root / "nl2sql.toml").open("a") as file:
        file.write("k = 5\nmax_steps = 5\nmax_rows = 5\n")
    monkeypatch.setenv("NL2SQL_K", "6")
    monkeypatch.setenv("NL2SQL_MAX_STEPS", "6")
    settings = nl2sql.open(workspace.root, k=7).settings
    assert (settings.k, settings.max_steps, settings.max_rows) == (7, 6, 5)


def test_a_workspace_is_found_from_below_or_by_variable(workspace, traces, monkeypatch):
    with pytest.raises(InputError, match="nl2sql init"):
        nl2sql.open()
    monkeypatch.chdir(traces)
    assert nl2sql.open().root == workspace.root
    monkeypatch.chdir("/")
    monkeypatch.setenv("NL2SQL_DIR", str(workspace.root))
    assert nl2sql.open().query("SELECT count(*) FROM city").rows == [[4]]


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffdatabase = "../atlas.sqlite"\r\n\r\nretrieval = "plain"\r\n',
        'Database = "../atlas.sqlite"\nRETRIEVAL = "Plain"',
        "database = “../atlas.sqlite”\nretrieval = ‘plain’",
        'database = "../atlas.sqlite"\rretrieval = "plain"\r',
    ],
)
def test_settings_as_people_type_them(workspace, text):
    (workspace.root / "nl2sql.toml").write_bytes(text.encode())
    opened = nl2sql.open(workspace.root)
    assert (opened.settings.retrieval, len(opened.schema().tables)) == ("plain", 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle = 'x'", "Did you mean model"),
        ("k = -1", "k: Input should be greater"),
        ("k = 1\nK = 2", "given twice"),
        ("model = smol", "line 1"),
        ("k = 1", "names no database"),
        ("version = 2", "version"),
        ("database = 5", "database: give a path"),
    ],
)
def test_bad_settings_name_their_cause(workspace, text, message):
    (workspace.root / "nl2sql.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        nl2sql.open(workspace.root)


@pytest.mark.parametrize(
    "text",
    [
        HELP,
        f"```yaml\n{HELP}```\n",
        "\ufeff" + HELP.replace("\n", "\r\n\r\n"),
        HELP.replace("about", "About").replace("tables", "TABLES").replace("state", "State"),
        HELP.replace("Places", "“Places”").replace("Norway", "‘Norway’"),
    ],
)
def test_help_as_people_type_it(tmp_path, text):
    (tmp_path / "help.yaml").write_bytes(text.encode())
    notes = load_help(tmp_path)
    assert (notes.about, notes.table("river").about) == ("Places", "Long ones only")
    assert notes.table("state").column("Country").values == {"NO": "Norway", "01": "first"}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HELP.replace("caveat", "caveats"), "tables.state: unknown key 'caveats'"),
        (HELP.replace("  river", "\triver"), "line 9.*tabs"),
        (HELP.replace("river", "state"), "'state' appears twice"),
        ("[" * 40 + "]" * 40, "nested deeper"),
        ("[" * 100_000, "nest"),
        (BOMB, "more than the limit"),
    ],
    ids=["typo", "tab", "twice", "deep", "deeper", "aliases"],
)
def test_bad_help_names_its_cause(tmp_path, text, message):
    (tmp_path / "help.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_help(tmp_path)


@pytest.mark.parametrize("name", ["help.yml", "help.yaml.txt"])
def test_a_misnamed_help_file_is_pointed_out(tmp_path, caplog, name):
    (tmp_path / name).write_text(HELP)
    load_help(tmp_path)
    assert f"{name} is not read" in caplog.text


def test_init_records_a_relative_path_and_keeps_an_existing_gitignore(tmp_path, atlas):
    (tmp_path / ".gitignore").write_text("notes.txt")
    invoke("init", "atlas.sqlite")
    assert 'database = "atlas.sqlite"' in (tmp_path / "nl2sql.toml").read_text()
    ignored = (tmp_path / ".gitignore").read_text().splitlines()
    assert {"notes.txt", "/runs.db*", "/embeddings.db*", "/atlas.sqlite*"} <= set(ignored)
    assert "already a workspace" in invoke("init", "--demo", status=1).stderr
    (tmp_path / "nl2sql.toml").unlink()
    invoke("init", "atlas.sqlite")


def test_a_refused_init_leaves_nothing(tmp_path):
    assert "does not exist" in invoke("-C", "new", "init", "missing.sqlite", status=1).stderr
    assert "secret" not in invoke("-C", "new", "init", "postgresql://me:secret@localhost/db", status=1).stderr
    invoke("init", status=2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "database"), [("runs.db", "runs.db"), ("embeddings.db", "atlas.sqlite")])
def test_init_never_takes_over_somebody_elses_file(tmp_path, atlas, name, database):
    run_sql(tmp_path / name, "CREATE TABLE laps (x)")
    before = (tmp_path / name).read_bytes()
    assert name in invoke("init", database, status=1).stderr
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("quoted", ['"a.sqlite"', "“a.sqlite”"])
def test_writing_a_setting_keeps_the_rest_of_the_file(tmp_path, ending, quoted):
    typed = ["# Mine", f"database = {quoted}", 'Encoding = "cp1252"  # From Excel']
    typed += ["", "[sheets.a]", 'encoding = "utf-16"', ""]
    (tmp_path / "nl2sql.toml").write_bytes(ending.join(typed).encode())
    write_settings(tmp_path, model="smol-135m", database="other.sqlite")
    write_settings(tmp_path, replace=True, encoding="latin-1")
    assert (tmp_path / "nl2sql.toml").read_bytes().decode().split(ending) == [
        *["# Mine", 'database = "a.sqlite"', 'Encoding = "latin-1"  # From Excel', 'model = "smol-135m"'],
        *typed[3:],
    ]
