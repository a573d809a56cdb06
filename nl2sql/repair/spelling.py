"""A query's values, spelt as the database spells them."""

from collections.abc import Sequence

from sqlglot import exp

from nl2sql.catalog.keys import Key, shortest_paths
from nl2sql.context import Context
from nl2sql.linking.mentions import find_dates
from nl2sql.linking.values import Value
from nl2sql.sql.parsed import Condition
from nl2sql.sql.positions import Edit, apply_edits, span
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_string
from nl2sql.words import name_words, singular


def respell(sql: str, context: Context) -> str | None:
    """The query with each value that its column lacks put right, where there is one way to. Else `None`."""
    probes = context.probes
    parsed = context.schema.parse(sql)
    edits: list[Edit] = []
    probes.look_for_values(conditions := parsed.conditions())
    for condition in conditions:
        if not (condition.ref and condition.literal.is_string and condition.is_direct):
            continue
        dates = find_dates(condition.text)
        if (date := dates.get(condition.text, condition.text)) != condition.text:
            if any(text[:4].isdigit() and text[4:5] == "-" for text in probes.texts(condition.ref)[:1]):
                edits.append((*span(condition.literal), quote_string(date)))
        elif condition.operator in ("eq", "neq") and probes.lacks(condition.ref, condition.text):
            edits += _mend(condition, condition.ref, context)
    return apply_edits(sql, edits) if edits else None


def _mend(condition: Condition, ref: ColumnRef, context: Context) -> list[Edit]:
    mentions, probes = context.mentions, context.probes
    meant = [
        value for mention in mentions if mention.is_written_as(condition.text) for value in mention.values
    ]
    spellings = probes.spellings(ref, condition.text) or [v.text for v in meant if v.ref == ref]
    if len(spellings) == 1:
        return [(*span(condition.literal), quote_string(spellings[0]))]
    if spellings or not isinstance(condition.literal.parent, exp.EQ):
        return []
    homes = _behind_key(ref, meant, context.schema.keys) or _named_instead(ref, meant, context.question)
    if len(homes) != 1:
        return []
    return [
        (*span(condition.subject), str(homes[0].ref)),
        (*span(condition.literal), quote_string(homes[0].text)),
    ]


def _behind_key(ref: ColumnRef, meant: Sequence[Value], keys: Sequence[Key]) -> list[Value]:
    """In `race_id = 'Elf'`, the name belongs to the table that the key points to."""
    parents = {key.parent for key in keys if any(ref in pair for pair in key.pairs)}
    return [
        value
        for value in meant
        if value.table in parents
        and (value.table == ref.table or len(shortest_paths(keys, [ref.table], [value.table])) == 1)
    ]


def _named_instead(ref: ColumnRef, meant: Sequence[Value], question: str) -> list[Value]:
    """Another column may take over only if the question names it, and not the one that lacks the value.

    Otherwise "flights from Oslo", of which there are none, would become the flights to Oslo.
    """
    said = set(map(singular, name_words(question)))

    def is_named(column: str) -> bool:
        return said.issuperset(map(singular, name_words(column)))

    return [] if is_named(ref.column) else [value for value in meant if is_named(value.column)]
