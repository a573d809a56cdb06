"""Starters with no question to go by. Their slots are filled from the profile."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, zip_longest

from nl2sql.catalog.schema import Schema
from nl2sql.examples.starters.library import techniques
from nl2sql.examples.starters.slots import fill
from nl2sql.examples.starters.writing import Draft
from nl2sql.linking.bounds import Bound
from nl2sql.linking.columns import Naming
from nl2sql.linking.fields import Fields, Test
from nl2sql.linking.readings import Reading
from nl2sql.words import singular_to_show

MAX_SAMPLES = 400


class _ForReaders(Fields):
    @property
    def thing(self) -> str:
        """Nobody counts "suspensions datas". A prompt keeps the word, as both models did worse without it."""
        words = [word for word in super().thing.split() if word not in ("data", "dataset")]
        return singular_to_show(" ".join(words)) or "row"


def sample_drafts(schema: Schema) -> Iterator[Draft]:
    """Each table gives one in turn, so that a large schema is covered thinly rather than in part."""
    known = [table for table in schema.tables if table.name in schema.profile]
    tables: dict[str, Fields] = {table.name: _ForReaders(table, schema) for table in known}
    each = [_on_table(rows, tables, schema) for rows in tables.values()]
    return filter(None, chain.from_iterable(zip_longest(*each)))


def _on_table(rows: Fields, tables: dict[str, Fields], schema: Schema) -> Iterator[Draft]:
    plain, joined = list(_plain_readings(rows, tables)), list(_joined_readings(rows, tables, schema))
    for technique in techniques():
        written = set()
        for readings in (plain, joined):
            fillings = [one for reading in readings if (one := fill(technique, reading, schema.dialect))]
            fillings = [one for one in fillings if readings is plain or one.misfit < 0.5]
            best = min(fillings, key=lambda one: one.misfit, default=None)
            if best and best.sql not in written:
                written.add(best.sql)
                yield Draft(technique, rows.table, best.say(technique.wordings[0]), best.sql)


def _plain_readings(rows: Fields, tables: dict[str, Fields]) -> Iterator[Reading]:
    """From the one that says least. A technique takes the first that has what it needs."""
    bare = Reading(rows, tables, {})
    yield bare
    for field in [*rows.categories[:1], *filter(None, [rows.label])][:1]:
        tests = [Test(field, "=", value) for value in field.profile.values[:2] if value is not None]
        yield from (replace(bare, tests=tests[:count]) for count in (1, 2))
    for field in rows.times[:1]:
        years = sorted({str(value)[:4] for value in field.profile.values})[-2:]
        yield replace(bare, tests=[Test(field, "=", year) for year in years])
    yield replace(bare, bounds=[Bound(0, 0, ">=", 2, is_percent=False)])


def _joined_readings(rows: Fields, tables: dict[str, Fields], schema: Schema) -> Iterator[Reading]:
    for key in (*schema.keys, *schema.likely_keys):
        other = tables.get(key.other_end(rows.table))
        if rows.table in (key.child, key.parent) and other and other is not rows:
            reading = Reading(
                rows, tables, {other.table: [key]}, [Naming(other.table, None, 1, frozenset([0]))]
            )
            yield reading
