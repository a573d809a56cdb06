"""A question's shape: what it asks to be done, without what it is about.

Whole sentences are alike if they have one subject. Their shapes are alike if they need one technique.
"""

import math
import re
from collections import Counter
from functools import cache, lru_cache
from itertools import groupby, pairwise

from nl2sql.examples.starters.library import SLOT, Technique, synonyms, techniques
from nl2sql.linking.meaning import Meanings
from nl2sql.linking.readings import Reading
from nl2sql.words import FUNCTION_WORDS, numbers_in, words

_MEASURE, _GROUP, _ROWS, _COUNT, _MOST = "amount", "category", "items", "5", "most"
_STANDS_FOR = {
    **dict.fromkeys(("measure", "measure2", "subject", "part", "whole"), _MEASURE),
    **dict.fromkeys(("group", "group2", "column", "columns"), _GROUP),
    **dict.fromkeys(("things", "thing", "label", "name", "others"), _ROWS),
    "n": _COUNT,
    "most": _MOST,
}
_LOW = re.compile(
    r"(?:le|few|low|small|short|cheap|light|young|earli|poor|slow|weak)e?a?st|bottom|worst|minimum"
)
_EXTREME = re.compile(r"\w{2,}(?<!inter)(?<!w)(?<!t)est|most|top|best|greatest|maximum|" + _LOW.pattern)
_SMALL_WORDS = FUNCTION_WORDS - set(
    words("how many much which who when each every per by than both no most more")
)
_CALCULATIONS = {"percent", "average", "median", "ratio"}
# The cosine at which a word that no wording has is taken for one that some wording has.
_SYNONYM = 0.65


@cache
def of_wording(wording: str) -> str:
    return _joined(
        [_plain(word) for word in words(SLOT.sub(lambda slot: _STANDS_FOR.get(slot[1], ""), wording))]
    )


@cache
def library_shapes() -> frozenset[str]:
    return frozenset(of_wording(wording) for technique in techniques() for wording in technique.wordings)


@cache
def _vocabulary() -> list[str]:
    return sorted({word for shape in library_shapes() for word in shape.split()})


@cache
def cues() -> list[str]:
    """The words by which the wordings tell one technique from another."""
    plain = {*FUNCTION_WORDS, *_STANDS_FOR.values()}
    return [word for word in sorted({*_vocabulary(), *synonyms()}) if word not in plain and word.isalpha()]


def of_reading(reading: Reading, meanings: Meanings) -> str:
    known, stand_ins = _vocabulary(), dict[int, str]()
    for naming in reading.namings:
        field = naming.field
        if naming.table == reading.rows.table and (not field or reading.rows.names_rows(field)):
            stand_in = _ROWS
        else:
            stand_in = _MEASURE if field and field.is_measure else "" if field and field.is_time else _GROUP
            if field and field.profile.kind == "year" and "year" not in field.said:
                stand_in = "year"  # It goes by another name, such as `season`.
        tests = [test for test in reading.tests if test.field is field]
        if [test.operator for test in tests] == ["has"] and reading.words.get(naming.place - 1) == "many":
            tests = []  # "How many firms have Ltd in their name?" counts the firms.
        is_fixed = len(tests) == 1 and stand_in == _GROUP
        if is_fixed or any(abs(test.place - place) < 3 for test in tests for place in naming.places):
            stand_in = ""  # It is part of a condition, and any technique can have one.
        is_doubtful = stand_in == _GROUP and naming.strength < 0.4
        stand_ins |= {} if is_doubtful else dict.fromkeys(naming.places, stand_in)
    of_values = {test.place for test in reading.tests}
    said = {p: _plain(word, reading.count) for p, word in _words(reading).items() if p not in of_values}
    strange = [
        w for p, w in said.items() if p not in stand_ins and w not in known and w not in FUNCTION_WORDS
    ]
    nearest = {
        word: max(zip(row, cues(), strict=True))
        for word, row in zip(strange, meanings.cosines(strange, cues()), strict=True)
    }
    shape: list[str] = []
    for place, word in said.items():
        cosine, synonym = nearest.get(word, (0, ""))
        # In "how many workers", a plural that names nothing is what the rows are.
        if (
            word in nearest
            and word.endswith(("s", "people"))
            and shape[-1:] in (["many"], ["which"], [_COUNT])
        ):
            stand_ins[place] = _ROWS
        own = word if word in known else _plain(synonym) if cosine >= _SYNONYM else ""
        shape += filter(None, [own, stand_ins.get(place, "")])
    return _joined(shape)


def _plain(word: str, count: int | None = None) -> str:
    if numbers_in(word) == [count]:
        return _COUNT
    return synonyms().get(word, _MOST if _EXTREME.fullmatch(word) else word)


def calculations_lacking(reading: Reading, technique: Technique) -> int:
    """How many the question asks for that the technique does not do. A column's name asks for none."""
    named = {place for naming in reading.namings if naming.is_spelt for place in naming.places}
    asked = {_plain(word) for place, word in _words(reading).items() if place not in named}
    return len(asked & _CALCULATIONS - _words_of(technique))


def wants_lowest(reading: Reading) -> bool:
    return any(map(_LOW.fullmatch, _words(reading).values()))


def _words(reading: Reading) -> dict[int, str]:
    """ "At least" is no end of an order."""
    return {
        place: word
        for place, word in reading.words.items()
        if place >= reading.start and (reading.words.get(place - 1) != "at" or word not in ("least", "most"))
    }


def _joined(shape: list[str]) -> str:
    return " ".join(word for word, _ in groupby(filter(None, shape)))


def overlap(first: str, second: str) -> float:
    """The cosine of their words and pairs of words, where those that few techniques have count for more."""
    one, other = _weighted(first), _weighted(second)
    return sum(weight * other.get(term, 0) for term, weight in one.items())


def lacking(shape: str, technique: Technique) -> float:
    """How many words that define a technique, such as "median", only one of the two has."""
    said = set(shape.split())
    unheeded = said & _all_defining() - _words_of(technique)
    lacks_a_sign = bool(technique.signs) and technique.signs.isdisjoint(_terms(shape))
    asks_otherwise = _asking(shape) not in {"", *(_asking(of_wording(one)) for one in technique.wordings)}
    return len(_defining(technique) - said) + 0.4 * len(unheeded) + 2 * lacks_a_sign + 1.5 * asks_otherwise


def _asking(shape: str) -> str:
    """Whether it asks for a figure or for a name, if it opens with that."""
    found = re.match(r"(?:\w+ ){0,2}?(?:(?P<figure>how many|how much)|which|who)\b", shape)
    return "" if not found else "figure" if found["figure"] else "name"


@cache
def _all_defining() -> set[str]:
    """A word that just one technique needs may be no more than a turn of phrase."""
    needs = Counter(word for technique in techniques() for word in _defining(technique))
    return {word for word, count in needs.items() if count > 1}


@cache
def _words_of(technique: Technique) -> set[str]:
    return {word for wording in technique.wordings for word in of_wording(wording).split()}


@cache
def _defining(technique: Technique) -> set[str]:
    shared = set.intersection(*(set(of_wording(wording).split()) for wording in technique.wordings))
    return shared - _SMALL_WORDS - {_MEASURE, _GROUP, _ROWS, "which"}


def _terms(shape: str) -> set[str]:
    own = shape.split()
    return {*own, *map(" ".join, pairwise(own))}


@cache
def _rarities() -> dict[str, float]:
    holders = Counter(
        term for one in techniques() for term in set().union(*(_terms(of_wording(w)) for w in one.wordings))
    )
    rarities = {term: math.log(1 + len(techniques()) / count) for term, count in holders.items()}
    # A small word may be rare in the library by mere chance.
    return {
        term: rarity * (0.5 if " " in term else 1) * (0.5 if _SMALL_WORDS.issuperset(term.split()) else 1)
        for term, rarity in rarities.items()
    }


@lru_cache(2000)
def _weighted(shape: str) -> dict[str, float]:
    weights = {term: _rarities()[term] for term in sorted(_terms(shape)) if term in _rarities()}
    length = math.hypot(*weights.values())
    return {term: weight / length for term, weight in weights.items()}
