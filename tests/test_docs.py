"""The manual is true: its commands run, and its links lead somewhere.

Each page's `sh` blocks run in order, in a folder inside a demo workspace that has answered one question.
A file that a page takes the reader to have, and does not make with `cat`, belongs in `give_reader_files`.
"""

import os
import re
import shlex
import subprocess
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import duckdb
import openpyxl
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

import nl2sql
from conftest import ROOT, ScriptedModel, query, run_sql
from nl2sql.cli import main
from nl2sql.models.base import ModelIdentity
from nl2sql.sql.text import quote_name

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]

# These block, or need a download, a server, a remote or a benchmark's data. They are parsed, but not run.
CANNOT_RUN = re.compile(
    r"nl2sql (-C \S+ )?(serve|mcp)\b(?! --help)|://|\b(ollama|openai|hf):|\bDATA/|origin/"
)
MAKES_FILES = {"cat", "echo", "printf", "mkdir", "cp"}
# A line, with the lines that it escapes or quotes, and then its here-document.
STATEMENT = re.compile(
    r"""(?P<line>(?:<<\s*'?(?P<end>\w+)'?|\\.|"[^"]*"|'[^']*'|\#[^\n]*|[^\n])+)(?(end)\n.*?^(?P=end)$)""",
    re.DOTALL | re.MULTILINE,
)
SPENDING = "CREATE TABLE spending (department, amount); INSERT INTO spending VALUES ('Parks', 5);"


def give_reader_files(folder):
    users = "How many users are there?,SELECT COUNT(*) FROM users\n"
    texts = {
        "pairs.csv": "question,sql\nHow many passes are there?,SELECT COUNT(*) FROM game_passes\n",
        "questions.csv": "question,sql\n" + users,
        "budget.csv": "department,amount\nParks,5\nRoads,9\n",
        "Downloads/budget.csv": "department,amount\nParks,5\nRoads,9\n",
        "biopics.csv": "title,year_release,director,box_office,subject_sex\n"
        + "".join(f"Film {n},{1990 + n},D{n % 7},{n},{('Male', 'Female')[n % 2]}\n" * 2 for n in range(30)),
        "other.sql": "SELECT COUNT(id) FROM users\n",
    }
    (folder / "Downloads").mkdir()
    for name, text in texts.items():
        (folder / name).write_text(text)
    staff = openpyxl.Workbook()
    for row in (["role", "salary"], ["Clerk", 3]):
        staff.active.append(row)
    staff.save(folder / "staff.xlsx")
    with duckdb.connect(folder / "accounts.duckdb") as accounts:
        accounts.execute("CREATE TABLE payments AS SELECT 'Parks' AS department, 5 AS amount")
        for name in ("payments", "suppliers"):
            accounts.execute("COPY payments TO ?", [f"{folder / name}.parquet"])
    run_sql(folder / "data.sqlite", SPENDING + "CREATE TABLE stories (filed)")


class CountingModel(ScriptedModel):
    """Answers any question by counting the first table's rows."""

    identity = ModelIdentity(name="openai:scripted")

    def __init__(self, settings, root):
        super().__init__()
        with nl2sql.open(root) as workspace:
            self.sql = f"SELECT COUNT(*) FROM {quote_name(workspace.schema().tables[0].name)}"

    def reply(self, messages, *others):
        has_rows = messages[-1].text.startswith("Observation")
        self.will_say("Final Answer: That many." if has_rows else query(self.sql))
        return super().reply(messages, *others)


def markdown(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def commands(page):
    """Each command of the page's `sh` blocks, as text and as words."""
    for block in markdown(page):
        if block.type == "fence" and block.info == "sh":
            for statement in STATEMENT.finditer(block.content):
                parts = [statement[0]] if statement["end"] else statement[0].split(" && ")
                for text in parts:
                    line = statement["line"] if statement["end"] else text
                    if words := shlex.split(line.replace("\\\n", ""), comments=True):
                        yield text, [os.path.expanduser(word) for word in words]  # noqa: PTH111


def check_usage(command, arguments, parent=None):
    with command.make_context(command.name, list(arguments), parent) as context:
        if isinstance(command, click.Group):
            _, rest, _ = command.make_parser(context).parse_args(list(arguments))
            _, subcommand, rest = command.resolve_command(context, rest)
            check_usage(subcommand, rest, context)


def run_nl2sql(text, words):
    start = words.index("nl2sql")
    end = next((n for n, word in enumerate(words) if word in ("<", ">", "|")), len(words))
    arguments = words[start + 1 : end]
    if CANNOT_RUN.search(text):
        check_usage(main, arguments)
        return
    typed = Path(words[words.index("<") + 1]).read_text() if "<" in words else None
    if arguments[-1:] == ["ask"] and not typed:
        typed = "How many jobs pay well?\n/sql\n/quit\n"
    variables = dict(word.split("=", 1) for word in words[:start])
    result = CliRunner().invoke(main, arguments, input=typed, env=variables, catch_exceptions=False)
    assert result.exit_code == 0, f"{text}\n{result.output}"
    if ">" in words:
        Path(words[words.index(">") + 1]).write_text(result.stdout)


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))], ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path, monkeypatch, embedded):
    monkeypatch.setattr("nl2sql.parts.load_model", CountingModel)
    with nl2sql.init(tmp_path, demo=True) as demo:
        demo.add("List the large cities of ohio", "SELECT name FROM games")
        assert demo.ask("How many users have a long profile?").status == "answered"
    home = tmp_path / "home"
    home.mkdir()
    give_reader_files(home)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(home)

    for text, words in commands(page):
        program = next((word for word in words if "=" not in word), "")
        if program == "nl2sql":
            run_nl2sql(text, words)
        elif program == "cd":
            monkeypatch.chdir(words[1])
        elif program in MAKES_FILES:
            subprocess.run(["sh", "-c", text], check=True)


@pytest.mark.parametrize("text", ["nl2sql serv", "nl2sql mcp --nope", "nl2sql ask --effort most"])
def test_a_command_that_is_only_parsed_can_fail(text):
    with pytest.raises(click.UsageError):
        check_usage(main, text.split()[1:])


@pytest.mark.parametrize("page", ["README.md", "docs/installing.md"])
def test_pip_is_given_the_versions_of_llama_cpp_python_that_we_need(page):
    versions = re.compile(r'"llama-cpp-python[<=>][^"]*"')
    needed = versions.findall((ROOT / "pyproject.toml").read_text("utf-8"))
    assert versions.findall((ROOT / page).read_text("utf-8")) == needed


def anchors(page):
    """As GitHub makes them."""
    headings = [text for opening, text in pairwise(markdown(page)) if opening.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.content.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    inline = [token for block in markdown(page) for token in block.children or []]
    for link in filter(None, (token.attrGet("href") or token.attrGet("src") for token in inline)):
        address = urlsplit(link)
        if not address.scheme:
            target = page.parent / unquote(address.path) if address.path else page
            assert target.exists(), link
            assert not address.fragment or address.fragment in anchors(target), link
