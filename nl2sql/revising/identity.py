"""Which column tells one thing from another, for "count each film once"."""

from nl2sql.linking.fields import Fields
from nl2sql.linking.meaning import Meanings
from nl2sql.revising.columns import Column
from nl2sql.revising.cues import STEERING
from nl2sql.revising.said import Said
from nl2sql.revising.target import Target
from nl2sql.sql.text import quote_name
from nl2sql.words import FUNCTION_WORDS

# Namesakes are rare. A column with more values than this, for each of the name's, is of other things.
_MOST_VALUES = 1.03
_NEAR = 0.3


def identifying(said: Said, target: Target, meanings: Meanings) -> Column | None:
    grouped = [target.column_in(group.node) for group in target.outline.groups if group.node]
    columns = [c for c in target.columns if c.sql and not c.field.is_measure and c not in grouped]
    for naming in sorted(said.free_namings(), key=lambda one: -one.strength):
        found = [one for one in columns if naming.field and one.field.ref == naming.field.ref]
        if found and naming.is_spelt:
            said.take(*naming.places)
            return found[0]
    nouns = {p: word for p, word in said.left.items() if word not in FUNCTION_WORDS and word not in STEERING}
    table = target.parsed.table(target.parsed.sources(target.select)[0])
    label = Fields(table, target.context.schema).label if table else None
    names = [
        one for one in columns if one.field.profile.kind in ("name", "key") or not one.field.profile.choices
    ]
    rows = meanings.cosines(list(nouns.values())[:1], [one.field.said for one in names])
    near = [
        one for row in rows for one, cosine in zip(names, row, strict=True) if cosine == max(row) >= _NEAR
    ]
    named = next(iter(near or [one for one in columns if label and one.field.ref == label.ref]), None)
    said.take(*list(nouns)[:1])
    return named and _telling_namesakes_apart(named, columns, target)


def _telling_namesakes_apart(name: Column, columns: list[Column], target: Target) -> Column:
    """Two films may have one title. A column, such as an address, that splits only a few of them knows."""
    table, own = quote_name(name.field.ref.table), quote_name(name.field.ref.column)
    for column in columns:
        if column is name or column.field.ref.table != name.field.ref.table or column.field.profile.choices:
            continue
        other = quote_name(column.field.ref.column)
        counts = target.context.probes.counts(
            f"SELECT COUNT(DISTINCT {own}), COUNT(DISTINCT {other}), COUNT(*) "
            f"FROM (SELECT DISTINCT {own}, {other} FROM {table}) AS pairs"
        )
        if counts and counts[0] < counts[1] == counts[2] <= counts[0] * _MOST_VALUES:
            return column
    return name
