"""The tables and columns that a question names, in their own words or in others of like meaning."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from nl2sql.help import Help
from nl2sql.linking.fields import Field, Fields
from nl2sql.linking.meaning import Meanings, likeness
from nl2sql.words import FUNCTION_WORDS, MEASURE_WORDS, name_words, singular

_WEAKEST = 0.25
# A word may mean a name if their cosine reaches this. It is never as sure as the name itself.
_NEAR, _BY_MEANING = 0.45, 0.65
# A rival is at least this share as strong as the best.
_RIVAL = 0.7
_MOST_NAMINGS = 8
# What a word's match keeps for each step away from the others, if another column has the word already,
# and if it may well say what to compute, as "total" does.
_A_STEP_AWAY, _SHARED, _CUE = 0.9, 0.5, 0.5
_TIME_WORDS = {"date": ("year", "month", "date", "day"), "year": ("year",)}


@dataclass(frozen=True)
class Naming:
    table: str
    field: Field | None
    """None if the words name the table itself."""
    strength: float
    """About how many words speak for it."""
    places: frozenset[int]
    """Those of its words, among the question's."""
    is_spelt: bool = True

    @property
    def place(self) -> int:
        return min(self.places)

    @property
    def is_whole(self) -> bool:
        """Whether each word of the column's name is there."""
        return bool(self.field and self.is_spelt and len(self.places) >= len(_telling(self.field.ref.column)))


@dataclass(eq=False)
class _Name:
    table: str
    field: Field | None
    words: list[str]
    weight: float = 1


class Namer:
    def __init__(
        self,
        words: Mapping[int, str],
        cues: Collection[str],
        tables: Sequence[Fields],
        notes: Help,
        meanings: Meanings,
    ) -> None:
        """`words` are those of the question that are no value, by their places in it."""
        self._names = [name for table in tables for name in _names_in(table, notes) if name.words]
        self._places = set(words)
        words = {place: word for place, word in words.items() if word not in FUNCTION_WORDS}
        plain = {place for place, word in words.items() if word in cues or word in MEASURE_WORDS}
        self._matches = {
            known: {
                place: match * (_CUE if place in plain else 1)
                for place, word in words.items()
                if (match := likeness(word, known))
            }
            for known in {word for name in self._names for word in name.words}
        }
        self.telling = telling = {
            place: word for place, word in words.items() if place not in plain and word.isalpha()
        }
        cosines = meanings.cosines(list(telling.values()), [" ".join(name.words) for name in self._names])
        self._cosines = dict(zip(telling, cosines, strict=True))

    def namings(self, weights: Mapping[str, float]) -> list[list[Naming]]:
        """For each thing that is named, what it may be, the likeliest first. `weights` are by table."""
        names = [name for name in self._names if name.table in weights]
        found = [[naming] for naming in self._whole_tables(names, weights)]
        barred = {place for [naming] in found for place in naming.places}
        taken = set(barred)
        # Of two tables with a column `city`, the one that the question names is meant.
        named = {naming.table for [naming] in found}
        weights = {
            table: weight * (0.85 if named and table not in named else 1) for table, weight in weights.items()
        }
        for is_spelt in (True, False):
            while len(found) < _MOST_NAMINGS:
                known = [(options[0].table, options[0].field) for options in found]
                tried = [
                    self._spelt(name, taken, barred) if is_spelt else self._meant(name, taken)
                    for name in names
                    if (name.table, name.field) not in known
                ]
                if not (options := _best_and_rivals([one for one in tried if one], weights)):
                    break
                found.append(options)
                taken |= options[0].places
        return sorted(found, key=lambda options: options[0].place)

    def _whole_tables(self, names: Sequence[_Name], weights: Mapping[str, float]) -> Iterator[Naming]:
        """A table that is named in full keeps its words, unless they start the name of a column."""
        spelt = [(name, self._spelt(name, set(), set())) for name in names]
        whole = [
            one
            for name, one in spelt
            if one and len(one.places) == len(name.words) and self._is_unbroken(one)
        ]
        for one in whole:
            if not one.field and not any(one.places < other.places for other in whole):
                yield Naming(one.table, None, len(one.places) * weights[one.table], one.places)

    def _is_unbroken(self, naming: Naming) -> bool:
        """Only a value may stand between its words, as in "recent law graduates"."""
        return naming.places >= self._places.intersection(range(naming.place, max(naming.places)))

    def _spelt(self, name: _Name, taken: set[int], barred: set[int]) -> Naming | None:
        anchors = {place for word in name.words for place in self._matches[word]} - taken
        around = (self._around(name, anchor, taken, barred) for anchor in sorted(anchors))
        if not (matched := max(around, key=lambda one: sum(one.values()), default={})):
            return None
        strength = sum(matched.values()) * math.sqrt(len(matched) / len(name.words)) * name.weight
        return Naming(name.table, name.field, strength, frozenset(matched))

    def _around(self, name: _Name, anchor: int, taken: set[int], barred: set[int]) -> dict[int, float]:
        """The best match of each of the name's words. They should stand together in the question."""
        pairs = [
            (match * _kept(abs(place - anchor) - len(name.words), place in taken), place, word)
            for word in name.words
            for place, match in self._matches[word].items()
            if place not in barred
        ]
        matched: dict[int, float] = {}
        used = set()
        for match, place, word in sorted(pairs, key=lambda pair: (pair[1] != anchor, -pair[0])):
            if place not in matched and word not in used and match >= _WEAKEST:
                matched[place] = match
                used.add(word)
        return matched

    def _meant(self, name: _Name, taken: set[int]) -> Naming | None:
        position = self._names.index(name)
        near = [(row[position], place) for place, row in self._cosines.items() if place not in taken]
        cosine, place = max(near, default=(0, 0))
        if cosine < _NEAR:
            return None
        return Naming(name.table, name.field, _BY_MEANING * cosine * name.weight, frozenset([place]), False)


def _kept(steps: int, is_taken: bool) -> float:
    return _A_STEP_AWAY ** max(steps, 0) * (_SHARED if is_taken else 1)


def _best_and_rivals(tried: Sequence[Naming], weights: Mapping[str, float]) -> list[Naming]:
    weighed = (replace(one, strength=one.strength * weights[one.table]) for one in tried)
    ranked = sorted((one for one in weighed if one.strength >= _WEAKEST), key=lambda one: -one.strength)
    options: dict[str, Naming] = {}
    for one in ranked:
        if one.strength >= _RIVAL * ranked[0].strength and one.places <= ranked[0].places:
            options.setdefault(one.field.said if one.field else one.table, one)
    return list(options.values())[:3]


def _names_in(table: Fields, notes: Help) -> Iterator[_Name]:
    own = _telling(table.table)
    yield _Name(table.table, None, own)
    about = notes.table(table.table)
    for field in table.all:
        # An id is seldom what a question means by the thing that it is named after.
        words, weight = _telling(field.ref.column), 0.7 if field.profile.kind == "key" else 1
        yield _Name(table.table, field, words, weight)
        if len(own) == 1:  # In a table of singers, "name" is enough for `singer_name`.
            yield _Name(table.table, field, [w for w in words if singular(w) != singular(own[0])], weight)
        yield _Name(table.table, field, _telling(about.column(field.ref.column).about)[:8], 0.5)
        for word in _TIME_WORDS.get(field.profile.kind, ()):
            yield _Name(table.table, field, [word])


def _telling(name: str) -> list[str]:
    return list(dict.fromkeys(word for word in name_words(name) if word not in FUNCTION_WORDS))
