"""The database as the prompt describes it."""

from collections.abc import Sequence

from nl2sql.catalog.actions import describe_notes
from nl2sql.catalog.schema import ColumnProfile, Schema
from nl2sql.help import ColumnHelp, Help
from nl2sql.sql.tables import Table
from nl2sql.sql.text import display_name, quote_string
from nl2sql.words import counted, one_line

_MAX_LISTED_LENGTH = 60


def describe_schemas(schema: Schema) -> list[str]:
    """The whole schema, from the fullest description to the shortest."""
    return [
        "\n".join(
            _annotated(table, schema.profile.get(table.name, []), schema.notes) for table in schema.tables
        ),
        "\n".join(_annotated(table, [], schema.notes) for table in schema.tables),
        "\n".join(map(Table.describe, schema.tables)),
    ]


def describe_part(chosen: Sequence[Table], schema: Schema) -> str:
    """Some tables and columns, and how to find the rest."""
    widths = {table.name: len(table.columns) for table in schema.tables}
    described = []
    for table in chosen:
        described.append(_annotated(table, schema.profile.get(table.name, []), schema.notes))
        if more := widths[table.name] - len(table.columns):
            described.append(f"  -- and {counted(more, 'more column')}, which the schema action lists")
    if more := len(schema.tables) - len(chosen):
        described.append(
            f"Not shown: {counted(more, 'table')}. Give the tables action a word to search them."
        )
    return "\n".join(described)


def _annotated(table: Table, profiles: Sequence[ColumnProfile], notes: Help) -> str:
    about = notes.table(table.name)
    samples = {profile.name: _sample(profile, about.column(profile.name)) for profile in profiles}
    described = [table.describe() + (f" -- {one_line(about.about)}" if about.about else "")]
    for column in table.columns:
        if remark := one_line(f"{describe_notes(about.column(column.name))} {samples.get(column.name, '')}"):
            described.append(f"  -- {one_line(display_name(column.name))}: {remark}")
    return "\n".join(described)


def _sample(profile: ColumnProfile, notes: ColumnHelp) -> str:
    """Values that a question would not spell out: codes, and how dates and numbers are written."""
    texts = [quote_string(value) for value in profile.values if isinstance(value, str)]
    if notes.values or not texts:
        return ""
    if profile.kind in ("date", "number_as_text"):
        return f"like {max(texts, key=len)}"
    if profile.kind != "category" and not (profile.kind == "name" and profile.is_complete):
        return ""
    if profile.is_complete and len(", ".join(texts)) <= _MAX_LISTED_LENGTH:
        return ", ".join(texts)
    return f"like {', '.join(texts[:3])}" if all(len(text) <= 5 for text in texts) else ""
