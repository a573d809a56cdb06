import json
import os
import re
import shutil
import struct
import tempfile
import zlib
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import apsw
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import nl2sql
from nl2sql.cli import main
from nl2sql.models.base import ModelIdentity, Reply
from nl2sql.settings import Settings
from nl2sql.sheets.loading import load_sheets

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
ATLAS = """
CREATE TABLE state (state_name TEXT PRIMARY KEY, capital TEXT, area REAL, country TEXT);
CREATE TABLE city (city_name TEXT, population INTEGER, state_name TEXT REFERENCES state);
CREATE TABLE river (river_name TEXT, length INTEGER, mouth TEXT);
INSERT INTO state VALUES ('texas', 'austin', 695662, 'usa'), ('ohio', 'columbus', 116096.5, 'usa'),
    ('new york', 'albany', 141297, 'usa');
INSERT INTO city VALUES ('houston', 2304580, 'texas'), ('austin', 961855, 'texas'),
    ('columbus', 905748, 'ohio'), ('buffalo', 278349, 'new york');
INSERT INTO river VALUES ('ohio', 1579, 'cairo'), ('wabash', 810, 'ohio river');
"""
LEAGUE = """
CREATE TABLE city (id INTEGER PRIMARY KEY, city_name TEXT, country TEXT);
CREATE TABLE team (id INTEGER PRIMARY KEY, team_name TEXT, city_id INTEGER REFERENCES city, budget INTEGER);
CREATE TABLE player (id INTEGER PRIMARY KEY, full_name TEXT, team_id INTEGER REFERENCES team, position TEXT,
    goals INTEGER, height REAL, followers TEXT, fee TEXT, shirt TEXT, rating TEXT);
CREATE TABLE game (id INTEGER PRIMARY KEY, home_id INTEGER REFERENCES team, away_id INTEGER REFERENCES team,
    played TEXT, crowd INTEGER);
INSERT INTO city VALUES (1, 'Leeds', 'UK'), (2, 'São Paulo', 'Brazil'), (3, 'Atlanta', 'US/UK'),
    (4, 'Bristol', 'U.K.');
INSERT INTO team VALUES (1, 'Harbour Owls', 2, 100), (2, 'Red Foxes', 1, 250), (3, 'Comets', 1, 40);
INSERT INTO player VALUES
    (1, 'Player One', 2, 'TE', 7, 1.8, '1,204', '$56.7M', '9', '7'),
    (2, 'Player Two', 2, 'WR', 7, NULL, '980', '$537K', '10', 'n/a'),
    (3, 'Player Three', 1, 'TE', 2, NULL, '12,000', '$1M', '23', '9'),
    (4, 'Player Four', 3, 'WR', 1, 1.7, '15', '$2M', '4', '8');
INSERT INTO game VALUES (1, 1, 2, '2023-03-30 19:00', 500), (2, 2, 3, '2023-03-31 20:00', 900),
    (3, 2, 1, '2024-01-05 18:00', 700);
"""


def run_sql(path, script):
    with closing(apsw.Connection(str(path))) as connection:
        return connection.execute(script).fetchall()


def query(sql):
    """A reply that runs a query."""
    return f"Action: sql-query\nAction Input: {sql}"


def trace_text(question, sql, header=""):
    return (header and f"---\n{header}\n---\n") + f"Question: {question}\n{query(sql)}\n"


class ScriptedModel:
    """Gives the queued replies in turn, and keeps what it was shown. A word counts as a token."""

    identity = ModelIdentity(name="scripted")
    context_tokens = 4096
    can_fork = False
    stands_by_its_words = True
    """Whether it only repeats a Final Answer when it is asked for a better query."""
    _last = ""

    def __init__(self):
        self.replies, self.prompts, self.openings, self.numbers = [], [], [], []

    def will_say(self, *replies):
        self.replies += replies

    def count_tokens(self, messages):
        return sum(len(message.text.split()) for message in messages)

    def reply(self, messages, opening, limits, variant=0):
        self.numbers.append(variant)
        self.prompts.append(list(messages))
        self.openings.append(opening)
        is_doubted = variant or (len(messages) > 2 and messages[-2].text == self._last)
        if is_doubted and self.stands_by_its_words and self._has_worded_rows(messages):
            return Reply(text=self._last)
        reply = self._last = self.replies.pop(0)
        if isinstance(reply, BaseException):
            raise reply
        if isinstance(reply, Reply):
            return reply
        return Reply(
            text=reply, prompt_tokens=self.count_tokens(messages), generated_tokens=len(reply.split())
        )

    def variants(self, messages, opening, limits, count):
        """One that can fork has only as many as are queued."""
        for number in range(1, count + 1):
            if self.replies or not self.can_fork:
                yield self.reply(messages, opening, limits, number)

    def _has_worded_rows(self, messages):
        return str(self._last).startswith("Final Answer: ") and "Error:" not in messages[-1].text

    def close(self):
        pass


def answered_by(model, workspace, question, sql):
    """An answer to build on. The model's prompts start afresh after it."""
    model.can_fork = True  # So it gives no variants beyond those that are queued.
    model.will_say(sql)
    answer = workspace.ask(question, retrieval="none")
    model.prompts.clear()
    return answer


def word_vectors(texts, size=256):
    """Bags of words: quick, and similar where the words are."""
    vectors = []
    for text in texts:
        counts = [0.0] * size
        for word in re.findall(r"\w+", text.lower()):
            counts[zlib.crc32(word.encode()) % size] += 1
        vectors.append(struct.pack(f"{size}f", *counts))
    return vectors


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        is_setting = name.startswith(("NL2SQL_", "OPENAI_", "OLLAMA_")) and name != "NL2SQL_CACHE"
        if is_setting or name in ("EDITOR", "VISUAL"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model(monkeypatch):
    scripted = ScriptedModel()
    monkeypatch.setattr("nl2sql.parts.load_model", lambda *_: scripted)
    return scripted


@pytest.fixture
def embedded(monkeypatch):
    """Swaps in a quick embedder, and lists the texts that it is given."""
    seen = []

    def embed(embedder, texts):
        seen.extend(texts)
        return word_vectors(texts, 128 if embedder.name == "another" else 256)

    monkeypatch.setattr("nl2sql.embedding.embedder.SentenceEmbedder.embed", embed)
    return seen


@pytest.fixture
def atlas(tmp_path):
    run_sql(tmp_path / "atlas.sqlite", ATLAS)
    return tmp_path / "atlas.sqlite"


@pytest.fixture
def workspace(tmp_path, atlas, embedded):
    with nl2sql.init(tmp_path / "workspace", atlas) as made:
        yield made


@pytest.fixture
def league(tmp_path, embedded):
    """A workspace whose database has keys, codes and untidy values."""
    run_sql(tmp_path / "league.sqlite", LEAGUE)
    with nl2sql.init(tmp_path / "league", tmp_path / "league.sqlite") as made:
        (made.root / "help.yaml").write_text(
            "tables: {player: {columns: {position: {values: {TE: tight end}}}}}"
        )
        yield made


@pytest.fixture
def grants(tmp_path, embedded):
    """A workspace on a small spreadsheet."""
    shutil.copy(ROOT / "tests" / "traces" / "grants.csv", tmp_path)
    with nl2sql.init(tmp_path / "grants", tmp_path / "grants.csv") as made:
        yield made


@pytest.fixture
def opened(tmp_path, embedded):
    """Makes a workspace from a file in tests/faults, or from SQL or CSV text."""
    with ExitStack() as stack:

        def open_on(data, name="data"):
            file = ROOT / "tests" / "faults" / data if "\n" not in data and ";" not in data else None
            text, name = (file.read_text("utf-8"), file.stem) if file else (data, name)
            is_sql = text.lstrip().lower().startswith("create")
            path = tmp_path / f"{name}.{'sqlite' if is_sql else 'csv'}"
            run_sql(path, text) if is_sql else path.write_text(text, "utf-8")
            return stack.enter_context(nl2sql.init(tmp_path / f"on-{name}", path, quiet=True))

        yield open_on


def load_tables(folder, source, **settings):
    """Each table's report and rows. `source` is a path, the name of a file in tests/faults, or CSV text."""
    if isinstance(source, str) and "\n" not in source and "\r" not in source:
        source = folder / source if (folder / source).exists() else ROOT / "tests" / "faults" / source
    elif isinstance(source, str):
        (folder / "t.csv").write_bytes(source.encode())
        source = folder / "t.csv"
    tables = load_sheets(folder, Settings(sources=[source], **settings)).sheets
    return [(table, run_sql(folder / "sheets.sqlite", f"SELECT * FROM {table.name}")) for table in tables]


@pytest.fixture
def load(tmp_path):
    """`load_tables` for a source of one table, given the settings of a table called t."""

    def load(source, **own):
        [only] = load_tables(tmp_path, source, sheets={"t": own} if own else {})
        return only

    return load


@pytest.fixture
def traces(workspace):
    return workspace.root / "traces"


def invoke(*arguments, status=0, stdin=None):
    """Run a command in this process. One with --json gives its parsed output."""
    result = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in arguments else result


@pytest.fixture
def cli(workspace):
    return lambda *arguments, **options: invoke("-C", workspace.root, *arguments, **options)


@pytest.fixture
def open_folder():
    """A folder that other users can reach, which pytest's own are not."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@contextmanager
def unwritable(folder):
    """Root may write anywhere, so root becomes nobody for the while."""
    is_root = os.geteuid() == 0
    for file in folder.iterdir():
        file.chmod(0o755 if file.is_dir() else 0o644)
    folder.chmod(0o555)
    if is_root:
        os.seteuid(65534)
    try:
        yield
    finally:
        if is_root:
            os.seteuid(0)
        folder.chmod(0o755)
