"""A query's values, spelt as the database spells them."""

from collections.abc import Sequence

from sqlglot import exp

from nl2sql.agent.asked import Asked
from nl2sql.databases.holdings import Holdings
from nl2sql.databases.keys import find_keys, shortest_paths
from nl2sql.databases.mentions import find_dates
from nl2sql.databases.reading import Condition, Place, Reading
from nl2sql.databases.values import Value
from nl2sql.sql import Edit, apply_edits, span
from nl2sql.sqltext import quote_string
from nl2sql.words import name_words, singular


def respell(sql: str, asked: Asked) -> str | None:
    """The query with each value that its column lacks put right, where there is one way to. Else `None`."""
    holdings = asked.holdings
    reading = Reading(sql, holdings.database.tables())
    edits: list[Edit] = []
    for condition in reading.conditions():
        if not (condition.place and condition.literal.is_string and condition.is_direct):
            continue
        dates = find_dates(condition.text)
        if (date := dates.get(condition.text, condition.text)) != condition.text:
            if any(text[:4].isdigit() and text[4:5] == "-" for text in holdings.texts(condition.place)[:1]):
                edits.append((*span(condition.literal), quote_string(date)))
        elif condition.operator in ("eq", "neq") and holdings.lacks(condition.place, condition.text):
            edits += _mend(condition, condition.place, asked)
    return apply_edits(sql, edits) if edits else None


def _mend(condition: Condition, place: Place, asked: Asked) -> list[Edit]:
    mentions, holdings = asked.mentions, asked.holdings
    meant = [
        value for mention in mentions if mention.is_written_as(condition.text) for value in mention.values
    ]
    spellings = holdings.spellings(place, condition.text) or [v.text for v in meant if v.place == place]
    if len(spellings) == 1:
        return [(*span(condition.literal), quote_string(spellings[0]))]
    if spellings or not isinstance(condition.literal.parent, exp.EQ):
        return []
    homes = _behind_key(place, meant, holdings) or _named_instead(place, meant, asked.question)
    if len(homes) != 1:
        return []
    parts = [span(part) for part in condition.subject.find_all(exp.Identifier)]
    start, end = min(parts)[0], max(parts)[1]
    return [(start, end, str(homes[0].place)), (*span(condition.literal), quote_string(homes[0].text))]


def _behind_key(place: Place, meant: Sequence[Value], holdings: Holdings) -> list[Value]:
    """In `race_id = 'Elf'`, the name belongs to the table that the key points to."""
    keys = find_keys(holdings.database.tables())
    parents = {key.parent for key in keys if any(place in pair for pair in key.pairs)}
    return [
        value
        for value in meant
        if value.table in parents
        and (value.table == place.table or len(shortest_paths(keys, [place.table], [value.table])) == 1)
    ]


def _named_instead(place: Place, meant: Sequence[Value], question: str) -> list[Value]:
    """Another column may take over only if the question names it, and not the one that lacks the value.

    Otherwise "flights from Oslo", of which there are none, would become the flights to Oslo.
    """
    said = set(map(singular, name_words(question)))

    def is_named(column: str) -> bool:
        return said.issuperset(map(singular, name_words(column)))

    return [] if is_named(place.column) else [value for value in meant if is_named(value.column)]
