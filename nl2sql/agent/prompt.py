"""The prompt, as a list of parts. A run stores them, so an audit never has to render a prompt again."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from nl2sql.agent.actions import describe_notes, describe_table
from nl2sql.databases.base import Database, column_names
from nl2sql.errors import InputError
from nl2sql.examples.example import BUILTIN_FOLDER, Match
from nl2sql.files import MEGABYTE, read_text
from nl2sql.help import Help
from nl2sql.models.base import Message, Model
from nl2sql.settings import Settings
from nl2sql.sql import single_quote_strings, table_names, without_numbered_aliases
from nl2sql.sqltext import display_name
from nl2sql.trace import QUERY, labelled, lines, write_action, write_ending
from nl2sql.words import one_line, shorten

DEFAULT_INSTRUCTIONS = Path(__file__).with_name("instructions.txt")
# Enough for an observation, beside the two replies that `build_prompt` also keeps room for.
OBSERVATION_TOKENS = 500


class Part(Message):
    kind: Literal["instructions", "example", "question", "reply", "observation"]
    example_id: str | None = None


def build_prompt(
    question: str, matches: Sequence[Match], database: Database, notes: Help, model: Model, settings: Settings
) -> tuple[list[Part], list[Match]]:
    """The opening prompt, and the examples that fit in it. `matches` come best first."""
    room = model.context_tokens - min(2 * settings.max_tokens + OBSERVATION_TOKENS, model.context_tokens // 3)
    columns = column_names(database)
    rendered = {match.id: render_example(match, columns) for match in matches}

    def assemble(instructions: Part, shown: list[Match]) -> list[Part]:
        # The closest example goes last, next to the question.
        ordered = [match for match in reversed(matches) if match in shown]
        examples = [part for match in ordered for part in rendered[match.id]]
        text = labelled("Question", question)
        if any(match.is_builtin for match in shown):
            names = shorten(", ".join(map(display_name, columns)), 400)
            text = f"Now the real database. Use only its tables: {names}\n{text}"
        return [instructions, *examples, Part(kind="question", role="user", text=text)]

    for schema in _schemas(database, notes):
        text = render_instructions(settings, database.dialect, notes.about, schema)
        instructions = Part(kind="instructions", role="system", text=text)
        if model.count_tokens(assemble(instructions, [])) <= room:
            break
    else:
        raise InputError(
            f"The instructions and the question leave no room to work in a context of "
            f"{model.context_tokens:,} tokens. Shorten them, or raise context_tokens."
        )

    shown: list[Match] = []
    for match in sorted(matches, key=lambda match: not match.pinned):
        if model.count_tokens(assemble(instructions, [*shown, match])) <= room:
            shown.append(match)
    return assemble(instructions, shown), [match for match in matches if match in shown]


def _schemas(database: Database, notes: Help) -> list[str]:
    """Descriptions of the database, from the fullest to the shortest."""
    tables = database.tables()
    annotated = []
    for table in tables:
        about = notes.table(table.name)
        remarks = [(display_name(c.name), describe_notes(about.column(c.name))) for c in table.columns]
        annotated.append(describe_table(table) + (about.about and f" -- {one_line(about.about)}"))
        annotated += [f"  -- {one_line(name)}: {remark}" for name, remark in remarks if remark]
    names = one_line(", ".join(display_name(table.name) for table in tables))
    return [
        "\n".join(annotated),
        "\n".join(map(describe_table, tables)),
        f"{names}\nUse the schema action to see a table's columns.",
        "Too many to list. Use the tables and schema actions.",
    ]


def render_instructions(settings: Settings, dialect: str = "", about: str = "", schema: str = "") -> str:
    variables = {"dialect": dialect, "about": about, "schema": schema}
    path = Path(settings.instructions or DEFAULT_INSTRUCTIONS)
    environment = ImmutableSandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True)
    try:
        return environment.from_string(read_text(path, MEGABYTE)).render(variables).strip()
    except jinja2.TemplateError as error:
        raise InputError(f"{path}: {error}. The template's variables are: {', '.join(variables)}.") from error


def render_example(match: Match, columns: dict[str, list[str]]) -> list[Part]:
    trace = match.trace
    turns: list[tuple[Literal["user", "assistant"], str]] = [("user", labelled("Question", trace.question))]
    if match.is_builtin:
        tables = [_builtin_tables()[name] for name in dict.fromkeys(table_names(match.sql or "").values())]
        turns = [("user", f"A practice database: {', '.join(tables)}\n{turns[0][1]}")]
    for step in trace.steps:
        if step.action == QUERY:
            step.input = without_numbered_aliases(single_quote_strings(step.input, columns))
        turns += [("assistant", write_action(step)), ("user", labelled("Observation", step.observation))]
    turns.append(("assistant", write_ending(trace)))

    parts: list[Part] = []
    for role, text in turns:
        if parts and parts[-1].role == role:
            parts[-1].text = lines(parts[-1].text, text)
        elif text:
            parts.append(Part(kind="example", example_id=match.id, role=role, text=text))
    return parts


@cache
def _builtin_tables() -> dict[str, str]:
    definitions = re.findall(r"CREATE TABLE (\w+) \((.*)\);", (BUILTIN_FOLDER / "database.sql").read_text())
    return {
        name: f"{name}({', '.join(column.split()[0] for column in columns.split(','))})"
        for name, columns in definitions
    }
