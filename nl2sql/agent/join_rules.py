"""Which columns may be joined, going by the keys, the user's examples and the data."""

from dataclasses import dataclass

from sqlglot import exp

from nl2sql.databases.base import Table
from nl2sql.databases.holdings import Holdings
from nl2sql.databases.keys import Key, noun_of, shortest_paths
from nl2sql.databases.reading import Place, Reading
from nl2sql.sqltext import POSTGRES, quote_name
from nl2sql.words import name_words, singular


@dataclass
class JoinRules:
    reading: Reading
    keys: list[Key]
    trusted: set[frozenset[Place]]
    holdings: Holdings

    def root(self, place: Place) -> Place:
        """The column that a chain of keys ends in."""
        targets = {child: parent for key in self.keys for child, parent in key.pairs}
        while place in targets:
            place = targets.pop(place)
        return place

    def can_join(self, left: Place, right: Place) -> bool:
        if self.root(left) == self.root(right) or frozenset((left, right)) in self.trusted:
            return True
        if not shortest_paths(self.keys, [left.table], [right.table]):
            return True  # The keys have no better way to offer.
        if self.is_key(left) and self.is_key(right):
            return False
        cast = "::text" * (self.reading.dialect == POSTGRES)  # It will not compare a number with a text.
        first, second = (f"{quote_name(p.column)}{cast} FROM {quote_name(p.table)}" for p in (left, right))
        shared = f"SELECT {first} WHERE {quote_name(left.column)}{cast} IN (SELECT {second}) LIMIT 1"
        return self.holdings.probe(shared) != []

    def is_key(self, place: Place) -> bool:
        column = self.reading.tables[place.table.lower()].column(place.column)
        in_keys = any(place in pair for key in self.keys for pair in key.pairs)
        return in_keys or bool(column and column.primary_key)


def joined_pairs(reading: Reading) -> set[frozenset[Place]]:
    sides = ((reading.place(eq.this), reading.place(eq.expression)) for eq in reading.tree.find_all(exp.EQ))
    return {frozenset((left, right)) for left, right in sides if left and right}


def own_name(table: Table, name: str) -> str | None:
    """The column that `name` can only mean: `name` in `drugs` is `drug_name`, and the other way round."""
    if column := table.column(name):
        return column.name
    noun = noun_of(table.name)

    def gist(text: str) -> str:
        return "".join(singular(word) for word in name_words(text)).removeprefix(noun)

    found = [column.name for column in table.columns if gist(column.name) == gist(name)]
    return found[0] if len(found) == 1 else None
