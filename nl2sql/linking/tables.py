"""The part of a large schema that a question is about."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nl2sql.catalog.keys import Key, shortest_paths
from nl2sql.catalog.schema import Schema
from nl2sql.help import Help
from nl2sql.linking.mentions import Mention
from nl2sql.sql.syntax import table_names
from nl2sql.sql.tables import Column, ColumnRef, Table
from nl2sql.words import FUNCTION_WORDS, MEASURE_WORDS, name_words, singular

MAX_TABLES = 10
MAX_COLUMNS = 24
# How much a word says for a table, by where it is found.
_IN_NAME, _IN_COLUMN, _IN_NOTES = 1.0, 0.6, 0.3
# The share of a table's evidence that counts for one that is one key away, and two.
_REACH = (0.6, 0.35)
_EXAMPLE_WEIGHT = 10
_USUAL_WIDTH = 12
_STEM_LENGTH = 6

Clues = dict[object, dict[str, float]]
"""For each word, value or example, how much it says for each table."""


def likely_tables(
    question: str, mentions: Sequence[Mention], schema: Schema, example_queries: Sequence[tuple[str, float]]
) -> list[Table]:
    """The likeliest first, each wide one cut down to its likeliest columns.

    Each example's query comes with how much closer it is to the question than an unrelated one would be.
    """
    tables, keys = {table.name: table for table in schema.tables}, schema.keys
    clues = _word_clues(question, schema.tables, schema.notes) | _value_clues(mentions, len(tables))
    clues |= _example_clues(example_queries, list(tables))
    chosen = list(dict.fromkeys(_joined_up(_ranked(clues, keys), keys)))[:MAX_TABLES]

    used = {value.ref for mention in mentions for value in mention.values}
    used |= {ref for sql, _ in example_queries for ref in schema.parse_as_meant(sql).columns()}
    used |= {
        end for key in keys if {key.child, key.parent} <= set(chosen) for pair in key.pairs for end in pair
    }
    return [_narrowed(tables[name], _stems(question), used, schema.notes) for name in chosen]


def _stems(text: str) -> set[str]:
    return {singular(word)[:_STEM_LENGTH] for word in name_words(text) if word not in FUNCTION_WORDS}


def _rarity(holders: int, tables: int) -> float:
    return math.log(1 + tables / holders)


def _word_clues(question: str, tables: Sequence[Table], notes: Help) -> Clues:
    said = [singular(word) for word in name_words(question)]
    wanted = _stems(question)
    # A name may run its words together, as `countrylanguage` does.
    long_words = {word for word in said if len(word) > 4 and word not in FUNCTION_WORDS}

    def found_in(name: str) -> set[str]:
        return wanted & _stems(name) | {word[:_STEM_LENGTH] for word in long_words if word in name.lower()}

    clues: dict[str, dict[str, float]] = defaultdict(dict)
    for table in tables:
        about = notes.table(table.name)
        remarks = " ".join([about.about, *(column.about for column in about.columns.values())])
        # Among very many columns, some are bound to hold a word of any question.
        in_column = _IN_COLUMN * min(1, math.sqrt(_USUAL_WIDTH / max(len(table.columns), 1)))
        names = [(table.name, _IN_NAME), *((column.name, in_column) for column in table.columns)]
        for stem in wanted & _stems(remarks):
            clues[stem][table.name] = _IN_NOTES
        for name, weight in names:
            found = found_in(name)
            for stem in found:
                # `singer` says more for the table `singer` than for `singer_award`.
                share = min(len(found) / max(len(_stems(name)), 1), 1)
                clues[stem][table.name] = max(clues[stem].get(table.name, 0), weight * (1 + share) / 2)
    general = {singular(word)[:_STEM_LENGTH] for word in MEASURE_WORDS}
    return {
        stem: {
            name: w * _rarity(len(holders), len(tables)) / (2 if stem in general else 1)
            for name, w in holders.items()
        }
        for stem, holders in clues.items()
    }


def _value_clues(mentions: Sequence[Mention], tables: int) -> Clues:
    clues: Clues = {}
    for mention in mentions:
        holders = {value.table for value in mention.values}
        is_sure = mention.is_marked and not mention.is_guess
        weight = _rarity(len(holders), tables) * (_IN_NAME if is_sure else _IN_NOTES)
        clues[mention.start, mention.end] = dict.fromkeys(holders, weight)
    return clues


def _example_clues(queries: Sequence[tuple[str, float]], tables: Sequence[str]) -> Clues:
    clues: Clues = {}
    for number, (sql, closeness) in enumerate(queries):
        if closeness > 0:
            named = {name.lower() for name in table_names(sql).values()}
            clues["example", number] = {t: _EXAMPLE_WEIGHT * closeness for t in tables if t.lower() in named}
    return clues


def _ranked(clues: Clues, keys: Sequence[Key]) -> list[str]:
    """A table gains from the clues of the tables that it joins, as a question's tables are joined."""
    neighbours: dict[str, set[str]] = defaultdict(set)
    for key in keys:
        neighbours[key.child].add(key.parent)
        neighbours[key.parent].add(key.child)
    scores: Counter[str] = Counter()
    for holders in clues.values():
        best = dict(holders)
        for table, weight in holders.items():
            reached = {table}
            for share in _REACH:
                reached = reached.union(*(neighbours[name] for name in reached))
                best |= {name: max(best.get(name, 0), weight * share) for name in reached}
        scores.update(best)
    return sorted(scores, key=lambda name: (-round(scores[name], 6), name))[:MAX_TABLES]


def _joined_up(ranked: Sequence[str], keys: Sequence[Key]) -> Iterator[str]:
    """Each table, after those that it takes to join it to a better one."""
    for position, name in enumerate(ranked):
        for path in shortest_paths(keys, ranked[:position], [name])[:1]:
            yield from (table for key in path if len(path) == 2 for table in (key.child, key.parent))
        yield name


def _narrowed(table: Table, wanted: set[str], used: set[ColumnRef], notes: Help) -> Table:
    if len(table.columns) <= MAX_COLUMNS:
        return table
    about = notes.table(table.name)
    stems = {c.name: _stems(f"{c.name} {about.column(c.name).about}") for c in table.columns}
    holders = Counter(stem for own in stems.values() for stem in own)

    def worth(column: Column) -> tuple[bool, float]:
        is_needed = column.primary_key or ColumnRef(table.name, column.name) in used
        return is_needed, sum(_rarity(holders[stem], len(stems)) for stem in wanted & stems[column.name])

    # Of equals, the earlier stays: a table's first columns tend to say what its rows are.
    kept = sorted(table.columns, key=worth, reverse=True)[:MAX_COLUMNS]
    return replace(table, columns=tuple(column for column in table.columns if column in kept))
