"""The prompt, as a list of parts. A run stores them, so an audit never has to render a prompt again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from nl2sql.agent.example_text import example_turns
from nl2sql.agent.hints import lesson_note, question_hints
from nl2sql.agent.request_text import request_turns
from nl2sql.agent.schema_text import describe_part, describe_schemas
from nl2sql.context import Context
from nl2sql.errors import InputError
from nl2sql.examples.example import STARTER, Match
from nl2sql.examples.selection import CLOSE, held_back
from nl2sql.files import MEGABYTE, read_text
from nl2sql.linking.linker import Linker
from nl2sql.linking.mentions import Mention
from nl2sql.linking.tables import likely_tables
from nl2sql.linking.values import Value
from nl2sql.models.base import Message, Model
from nl2sql.settings import Settings
from nl2sql.sql.syntax import table_names
from nl2sql.sql.tables import Table
from nl2sql.sql.text import display_name
from nl2sql.words import overlap, shorten

DEFAULT_INSTRUCTIONS = Path(__file__).with_name("instructions.txt")
# Enough for an observation, beside the two replies that `build_prompt` also keeps room for.
OBSERVATION_TOKENS = 500
# How much of the room a schema may take from the examples. A part of one is read anew for each question.
_WHOLE_SCHEMA_SHARE, _PART_SCHEMA_SHARE = 0.85, 0.4


class Part(Message):
    kind: Literal["instructions", "example", "earlier", "question", "reply", "observation"]
    example_id: str | None = None


@dataclass
class Prompt:
    parts: list[Part]
    retrieved: Sequence[Match]
    examples: Sequence[Match]
    """Those of the retrieved that fit."""
    held_back: Collection[str]
    """The ids of those that the model sees only if its first query is unconvincing."""
    given_tables: dict[str, list[str]] | None
    """The tables and columns that it shows, if it does not show them all."""

    @property
    def first_parts(self) -> list[Part]:
        return [part for part in self.parts if part.example_id not in self.held_back]


def build_prompt(
    context: Context, retrieved: Sequence[Match], linker: Linker, model: Model, settings: Settings
) -> Prompt:
    room = model.context_tokens - min(2 * settings.max_tokens + OBSERVATION_TOKENS, model.context_tokens // 3)
    schema, matches = context.schema, retrieved
    lead = context.lead
    leader = lead.example if lead and lead.is_sure else None
    # What the data is about to show of some words is better than a guess at them.
    found = lead.found if lead and leader else ""
    asked, named = context.question, context.mentions
    if context.earlier:  # The earlier query has the other values already.
        asked, named = context.earlier.said, context.said_mentions
    mentions = [m for m in named if not (m.is_guess and overlap(m.written, found))]
    values = {match.id: _values_of(match, context, linker.mentions(match.question)) for match in matches}
    # A starter has the question's own values, so it need not list them too.
    rendered = {m.id: render_example(m, context, values[m.id] if m.is_own else []) for m in matches}
    examples_use = [value.ref for match in matches for value in values[match.id]]

    def instruct(described: str, *, is_fixed: bool) -> Part:
        text = render_instructions(settings, schema.dialect.name, schema.notes.about, described)
        return Part(kind="instructions", role="system", text=text, is_fixed=is_fixed)

    def assemble(instructions: Part, given: Sequence[Table], shown: list[Match]) -> list[Part]:
        # Pinned examples go first, the same for every question. The closest goes last, next to the question.
        ordered = sorted((match for match in shown if match.pinned), key=lambda match: match.id)
        ordered += [match for match in reversed(matches) if match in shown and not match.pinned]
        ordered.sort(key=lambda match: match is leader and not match.pinned)
        examples = [part for match in ordered for part in rendered[match.id]]
        if not instructions.is_fixed:  # What follows a part that changes cannot be cached either.
            examples = [part.model_copy(update={"is_fixed": False}) for part in examples]
        hints = question_hints(asked, _within(mentions, given), schema.keys, examples_use)
        *before, text = request_turns(context, hints)
        if any(match.is_builtin for match in shown):
            names = shorten(", ".join(display_name(table.name) for table in given), 400)
            text = f"Now the real database. Use only its tables: {names}\n{text}"
        # A note goes with its example, so that an audit leaves them out together.
        notes = [
            Part(kind="example", example_id=match.id, role="user", text=lesson_note(match, schema))
            for match in shown
            if match.lesson
        ]
        roles: list[Literal["user", "assistant"]] = ["user", "assistant"]
        earlier = [
            Part(kind="earlier", role=role, text=one) for role, one in zip(roles, before, strict=False)
        ]
        return [instructions, *examples, *earlier, Part(kind="question", role="user", text=text), *notes]

    def fits(instructions: Part, given: Sequence[Table], limit: float) -> bool:
        return model.count_tokens(assemble(instructions, given, [])) <= limit

    whole = (instruct(described, is_fixed=True) for described in describe_schemas(schema))
    instructions = next(
        (part for part in whole if fits(part, schema.tables, room * _WHOLE_SCHEMA_SHARE)), None
    )
    given = schema.tables
    if instructions is None:
        given, instructions = [], instruct(describe_part([], schema), is_fixed=False)
        queries = _own_queries(matches) + ([(context.earlier.sql, 1)] if context.earlier else [])
        for table in likely_tables(context.question, context.mentions, schema, queries):
            longer = instruct(describe_part([*given, table], schema), is_fixed=False)
            if fits(longer, [*given, table], room * _PART_SCHEMA_SHARE if given else room):
                given, instructions = [*given, table], longer
        matches = [match for match in matches if not _strays(match, given)]
    if not fits(instructions, given, room):
        raise InputError(
            f"The instructions and the question leave no room to work in a context of "
            f"{model.context_tokens:,} tokens. Shorten them, or raise context_tokens."
        )

    shown: list[Match] = []
    for match in sorted(matches, key=lambda match: not match.pinned):
        if model.count_tokens(assemble(instructions, given, [*shown, match])) <= room:
            shown.append(match)
    listed = {table.name: [column.name for column in table.columns] for table in given}
    fitting = [match for match in matches if match in shown]
    shows_all = settings.k is not None or settings.effort == "high"
    spare = [] if shows_all else [match.id for match in held_back(fitting) if match is not leader]
    parts = assemble(instructions, given, shown)
    return Prompt(parts, retrieved, fitting, spare, None if given == schema.tables else listed)


def _own_queries(matches: Sequence[Match]) -> list[tuple[str, float]]:
    """A starter says nothing about which tables are meant that the names and values do not."""
    return [(match.sql or "", (match.similarity or 0) - CLOSE) for match in matches if match.is_own]


def _within(mentions: Sequence[Mention], tables: Sequence[Table]) -> list[Mention]:
    names = {table.name for table in tables}
    narrowed = (replace(m, values=[value for value in m.values if value.table in names]) for m in mentions)
    return [mention for mention in narrowed if mention.values]


def _strays(example: Match, given: Sequence[Table]) -> bool:
    """A starter on a table that was not chosen would only lead the model there."""
    named = {name.lower() for name in table_names(example.sql or "").values()}
    return example.id.startswith(STARTER) and not named <= {table.name.lower() for table in given}


def _values_of(example: Match, context: Context, mentions: Sequence[Mention]) -> list[Value]:
    """The values that an example's question names and its query uses."""
    return [
        Value(condition.ref.table, condition.ref.column, condition.text)
        for condition in context.schema.parse_as_meant(example.sql or "").conditions()
        if condition.ref and any(mention.is_written_as(condition.text) for mention in mentions)
    ]


def render_instructions(settings: Settings, dialect: str = "", about: str = "", schema: str = "") -> str:
    from jinja2 import StrictUndefined, TemplateError, sandbox  # Late, as most commands render no prompt.

    variables = {"dialect": dialect, "about": about, "schema": schema}
    path = Path(settings.instructions or DEFAULT_INSTRUCTIONS)
    environment = sandbox.ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True)
    try:
        return environment.from_string(read_text(path, MEGABYTE)).render(variables).strip()
    except TemplateError as error:
        raise InputError(f"{path}: {error}. The template's variables are: {', '.join(variables)}.") from error


def render_example(match: Match, context: Context, values: Sequence[Value]) -> list[Part]:
    note = lesson_note(match, context.schema)
    return [
        Part(kind="example", example_id=match.id, role=role, text=text, is_fixed=match.pinned)
        for role, text in example_turns(match, context.rehearsals.get(match.id), values, note)
    ]
