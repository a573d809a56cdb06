"""Which columns may be joined, going by the keys, the user's examples and the data."""

from dataclasses import dataclass

from sqlglot import exp

from nl2sql.catalog.keys import Key, noun_of, shortest_paths
from nl2sql.catalog.probes import Probes
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.tables import ColumnRef, Table
from nl2sql.sql.text import quote_name
from nl2sql.words import MEASURE_WORDS, name_words, singular


@dataclass
class JoinRules:
    parsed: ParsedQuery
    keys: list[Key]
    trusted: set[frozenset[ColumnRef]]
    probes: Probes

    def root(self, ref: ColumnRef) -> ColumnRef:
        """The column that a chain of keys ends in."""
        targets = {child: parent for key in self.keys for child, parent in key.pairs}
        while ref in targets:
            ref = targets.pop(ref)
        return ref

    def can_join(self, left: ColumnRef, right: ColumnRef) -> bool:
        if self.root(left) == self.root(right) or frozenset((left, right)) in self.trusted:
            return True
        if not shortest_paths(self.keys, [left.table], [right.table]):
            return True  # The keys have no better way to offer.
        if self.is_key(left) and self.is_key(right):
            return False
        shorter, longer = sorted(
            (set(name_words(ref.column)) - MEASURE_WORDS for ref in (left, right)), key=len
        )
        if shorter and shorter <= longer and not (self.is_key(left) or self.is_key(right)):
            return True  # `ship_country = country` was meant, even if it holds nowhere.
        first, second = (self.parsed.dialect.comparable(quote_name(ref.column)) for ref in (left, right))
        others = f"SELECT {second} FROM {quote_name(right.table)}"
        shared = f"SELECT {first} FROM {quote_name(left.table)} WHERE {first} IN ({others}) LIMIT 1"
        return self.probes.rows(shared) != []

    def is_key(self, ref: ColumnRef) -> bool:
        column = self.parsed.tables[ref.table.lower()].column(ref.column)
        in_keys = any(ref in pair for key in self.keys for pair in key.pairs)
        return in_keys or bool(column and column.primary_key)


def joined_pairs(parsed: ParsedQuery) -> set[frozenset[ColumnRef]]:
    sides = ((parsed.resolve(eq.this), parsed.resolve(eq.expression)) for eq in parsed.tree.find_all(exp.EQ))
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
