"""The prompt, as a list of parts. A run stores them, so an audit never has to render a prompt again."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from nl2sql.agent.asked import Asked
from nl2sql.agent.hints import example_hints, question_hints
from nl2sql.agent.schema import describe_schemas
from nl2sql.databases.base import column_names
from nl2sql.databases.keys import find_keys
from nl2sql.databases.mentions import Mention
from nl2sql.databases.values import Value
from nl2sql.errors import InputError
from nl2sql.examples.example import BUILTIN_FOLDER, Match
from nl2sql.examples.store import ExampleStore
from nl2sql.files import MEGABYTE, read_text
from nl2sql.help import Help
from nl2sql.models.base import Message, Model
from nl2sql.settings import Settings
from nl2sql.sql import single_quote_strings, table_names, without_numbered_aliases
from nl2sql.sqltext import compact, display_name
from nl2sql.trace import QUERY, labelled, lines, write_action, write_ending
from nl2sql.words import shorten

DEFAULT_INSTRUCTIONS = Path(__file__).with_name("instructions.txt")
# Enough for an observation, beside the two replies that `build_prompt` also keeps room for.
OBSERVATION_TOKENS = 500


class Part(Message):
    kind: Literal["instructions", "example", "question", "reply", "observation"]
    example_id: str | None = None


def build_prompt(
    asked: Asked, store: ExampleStore, notes: Help, model: Model, settings: Settings
) -> tuple[list[Part], list[Match]]:
    """The opening prompt, and those of the examples that fit in it."""
    room = model.context_tokens - min(2 * settings.max_tokens + OBSERVATION_TOKENS, model.context_tokens // 3)
    database, matches = asked.holdings.database, asked.examples
    columns = column_names(database)
    values = {match.id: _values_of(match, asked, store.mentions(match.question, notes)) for match in matches}
    rendered = {match.id: render_example(match, columns, values[match.id]) for match in matches}
    examples_use = [value.place for match in matches for value in values[match.id]]
    hints = question_hints(asked.question, asked.mentions, find_keys(database.tables()), examples_use)

    def assemble(instructions: Part, shown: list[Match]) -> list[Part]:
        # Pinned examples go first, the same for every question. The closest goes last, next to the question.
        ordered = sorted((match for match in shown if match.pinned), key=lambda match: match.id)
        ordered += [match for match in reversed(matches) if match in shown and not match.pinned]
        examples = [part for match in ordered for part in rendered[match.id]]
        text = lines(labelled("Question", asked.question), hints)
        if any(match.is_builtin for match in shown):
            names = shorten(", ".join(map(display_name, columns)), 400)
            text = f"Now the real database. Use only its tables: {names}\n{text}"
        return [instructions, *examples, Part(kind="question", role="user", text=text)]

    for schema in describe_schemas(database.tables(), store.profile(), notes):
        text = render_instructions(settings, database.dialect, notes.about, schema)
        instructions = Part(kind="instructions", role="system", text=text, is_fixed=True)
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


def _values_of(example: Match, asked: Asked, mentions: Sequence[Mention]) -> list[Value]:
    """The values that an example's question names and its query uses."""
    return [
        Value(condition.place.table, condition.place.column, condition.text)
        for condition in asked.read(example.sql or "").conditions()
        if condition.place and any(mention.is_written_as(condition.text) for mention in mentions)
    ]


def render_instructions(settings: Settings, dialect: str = "", about: str = "", schema: str = "") -> str:
    variables = {"dialect": dialect, "about": about, "schema": schema}
    path = Path(settings.instructions or DEFAULT_INSTRUCTIONS)
    environment = ImmutableSandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True)
    try:
        return environment.from_string(read_text(path, MEGABYTE)).render(variables).strip()
    except jinja2.TemplateError as error:
        raise InputError(f"{path}: {error}. The template's variables are: {', '.join(variables)}.") from error


def render_example(match: Match, columns: dict[str, list[str]], values: Sequence[Value]) -> list[Part]:
    trace = match.trace
    question = lines(labelled("Question", trace.question), example_hints(values))
    turns: list[tuple[Literal["user", "assistant"], str]] = [("user", question)]
    if match.is_builtin:
        tables = [_builtin_tables()[name] for name in dict.fromkeys(table_names(match.sql or "").values())]
        turns = [("user", f"A practice database: {', '.join(tables)}\n{turns[0][1]}")]
    for step in trace.steps:
        if step.action == QUERY:
            step.input = compact(without_numbered_aliases(single_quote_strings(step.input, columns)))
        turns += [("assistant", write_action(step)), ("user", labelled("Observation", step.observation))]
    turns.append(("assistant", write_ending(trace)))
    if len(trace.steps) == 1 and trace.sql and not (trace.steps[0].thought or trace.final_thought):
        # With no reasoning to show, the query alone says it all. Its lines are indented, as a field's are.
        turns[1:] = [("assistant", trace.sql.replace("\n", "\n  "))]

    parts: list[Part] = []
    for role, text in turns:
        if parts and parts[-1].role == role:
            parts[-1].text = lines(parts[-1].text, text)
        elif text:
            parts.append(
                Part(kind="example", example_id=match.id, role=role, text=text, is_fixed=match.pinned)
            )
    return parts


@cache
def _builtin_tables() -> dict[str, str]:
    definitions = re.findall(r"CREATE TABLE (\w+) \((.*)\);", (BUILTIN_FOLDER / "database.sql").read_text())
    return {
        name: f"{name}({', '.join(column.split()[0] for column in columns.split(','))})"
        for name, columns in definitions
    }
