"""Which column tells one thing from another, for "count each film once"."""

from nl2sql.linking.fields import Fields
from nl2sql.linking.meaning import Meanings
from nl2sql.revising.columns import Column
from nl2sql.revising.cues import STEERING
from nl2sql.revising.said import Said
from nl2sql.revising.target import Target
from nl2sql.sql.text import quote_name
from nl2sql.words import FUNCTION_WORDS, name_words

# Namesakes are rare. A column with more values than this, for each of the name's, is of other things.
_MOST_VALUES = 1.03
# "Film" is nearer in meaning to `director` than to `title`. So a word is taken for what the rows are, unless
# it is so much nearer to another column.
_MUCH_NEARER, _RELATED = 0.2, 0.4


def identifying(said: Said, target: Target, meanings: Meanings) -> tuple[Column, bool] | None:
    """And whether that is sure."""
    grouped = [target.column_in(group.node) for group in target.outline.groups if group.node]
    columns = [c for c in target.columns if c.sql and not c.field.is_measure and c not in grouped]
    for naming in sorted(said.free_namings(), key=lambda one: -one.strength):
        found = [one for one in columns if naming.field and one.field.ref == naming.field.ref]
        # A column of few values must be named in full: "person" is not `person_of_note`.
        if found and naming.is_spelt and (naming.is_whole or not found[0].field.profile.choices):
            said.take(*naming.places)
            return found[0], True
    nouns = {p: word for p, word in said.left.items() if word not in FUNCTION_WORDS and word not in STEERING}
    said.take(*list(nouns)[:1])
    table = target.parsed.table(target.parsed.sources(target.select)[0])
    label = Fields(table, target.context.schema).label if table else None
    own = next((one for one in columns if label and one.field.ref == label.ref), None)
    names = [one for one in columns if not one.field.profile.choices]
    of_rows = [" ".join(name_words(own.field.ref.table)), own.field.said] if own else []
    for row in meanings.cosines(list(nouns.values())[:1], [*(one.field.said for one in names), *of_rows]):
        cosine, place = max(zip(row, range(len(names)), strict=False), default=(0, 0))
        if names and cosine > max(row[len(names) :], default=0) + _MUCH_NEARER:
            return _telling_namesakes_apart(names[place], columns, target), False
        if own and cosine > max(row[len(names) :]) < _RELATED:
            return _telling_namesakes_apart(own, columns, target), False
    return (_telling_namesakes_apart(own, columns, target), True) if own else None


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
