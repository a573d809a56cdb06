"""The keys between tables, and the ways that they leave to get from one table to another."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from nl2sql.sql.tables import Column, ColumnRef, Table
from nl2sql.words import name_words, singular

# A rebuilt join goes through at most so many keys between two tables.
MAX_PATH_LENGTH = 4
_MAX_PATHS = 200


@dataclass(frozen=True)
class Key:
    """A foreign key. One over several columns has several pairs."""

    pairs: tuple[tuple[ColumnRef, ColumnRef], ...]
    is_from_help: bool = field(default=False, compare=False)

    @property
    def child(self) -> str:
        return self.pairs[0][0].table

    @property
    def parent(self) -> str:
        return self.pairs[0][1].table

    def other_end(self, table: str) -> str:
        return self.parent if table == self.child else self.child

    def __str__(self) -> str:
        return " AND ".join(f"{child} = {parent}" for child, parent in self.pairs)


def find_keys(tables: Sequence[Table]) -> list[Key]:
    """The declared keys. In a table that declares none, `game_id` is taken to point to `games.id`."""
    refs = {f"{t.name}.{c.name}".lower(): ColumnRef(t.name, c.name) for t in tables for c in t.columns}
    by_noun = {noun_of(table.name): table for table in tables if not table.is_view}
    keys = []
    for table in tables:
        declared = any(column.references for column in table.columns) or table.is_view
        grouped: dict[object, list[tuple[ColumnRef, ColumnRef]]] = {}
        for column in table.columns:
            target = refs.get(column.references.lower()) if declared else _by_name(table, column, by_noun)
            if target:
                number = column.key_number if declared else column.name
                grouped.setdefault(number, []).append((ColumnRef(table.name, column.name), target))
        keys += [Key(tuple(pairs)) for pairs in grouped.values()]
    return keys


def noun_of(name: str) -> str:
    return singular("".join(name_words(name)))


def _by_name(table: Table, column: Column, by_noun: dict[str, Table]) -> ColumnRef | None:
    words = name_words(column.name)
    parent = by_noun.get(noun_of(" ".join(words[:-1]))) if words[-1:] == ["id"] else None
    target = parent and (parent.column(column.name) or parent.column("id"))
    return ColumnRef(parent.name, target.name) if parent and target and parent is not table else None


def shortest_paths(keys: Sequence[Key], starts: Collection[str], ends: Collection[str]) -> list[list[Key]]:
    """Every shortest chain of keys from one of `starts` to one of `ends`."""
    paths: list[tuple[str, list[Key]]] = [(start, []) for start in starts]
    seen = set(starts)
    for _ in range(MAX_PATH_LENGTH):
        paths = [
            (key.other_end(at), [*path, key])
            for at, path in paths[:_MAX_PATHS]
            for key in keys
            if at in (key.child, key.parent) and key.other_end(at) not in seen
        ]
        if arrived := [path for at, path in paths if at in ends]:
            return arrived
        seen |= {at for at, _ in paths}
    return []
