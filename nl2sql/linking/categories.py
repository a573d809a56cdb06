"""The values of a column that has few, such as a survey's answers. A question seldom quotes these in full."""

import re
from collections.abc import Iterator, Mapping, Sequence

from nl2sql.catalog.spellings import Spellings
from nl2sql.engines.base import Cell
from nl2sql.linking.columns import Naming
from nl2sql.linking.fields import Field, Test
from nl2sql.linking.meaning import Meanings
from nl2sql.words import FUNCTION_WORDS, words

# The cosine at which a word is taken for a value, as "women" is for 'Female'.
_SAME = 0.65
_YES_AND_NO = (("yes", "no"), ("y", "n"), ("true", "false"), ("1", "0"))
_LETTERS = {"f": "female", "m": "male"}
_DENIALS = {"not", "never", "no", "t", "without", "non"}


def by_their_words(said: Mapping[int, str], fields: Sequence[Field]) -> Iterator[tuple[Test, set[int]]]:
    """Each value that some words of the question stand in, and no other of its column does.

    "Very rude" is 'Yes, very rude', and "18 to 29" is '18-29'. It comes with the places of those words.
    """
    places = [p for p, word in said.items() if word != "to" or not said.get(p + 1, "").isdigit()]
    runs = [places[start : start + size] for size in (5, 4, 3, 2) for start in range(len(places) - size + 1)]
    # "Very or somewhat rude" says "very rude" too.
    runs += [[p - 1, p + 2] for p, word in said.items() if word == "or" and {p - 1, p + 2} <= said.keys()]
    for field in fields:
        texts = {
            value: f" {' '.join(words(value))} " for value in field.profile.choices if isinstance(value, str)
        }
        taken: set[int] = set()
        for run in runs:
            own = [said[place] for place in run]
            is_telling = not FUNCTION_WORDS.issuperset(own) and f" {' '.join(own)} " not in f" {field.said} "
            holders = [value for value, text in texts.items() if is_telling and f" {' '.join(own)} " in text]
            holders = [value for value in holders if texts[value].split() == own] or holders
            own_places = set(run[:1] if run[1] - run[0] > 2 else run)
            is_most = len(holders) == 1 and 2 * len(own) >= len(texts[holders[0]].split())
            if is_most and taken.isdisjoint(own_places):
                taken |= own_places
                yield Test(field, "=", holders[0], run[0]), own_places


def by_one_word(said: Mapping[int, str], fields: Sequence[Field], meanings: Meanings) -> Iterator[Test]:
    """The values that these words stand in, or are other words for."""
    values = [(field, text) for field in fields for text in field.profile.choices if isinstance(text, str)]
    single = [
        (field, text, word)
        for field, text in values
        for word in [_spelt_out(text, field)]
        if re.fullmatch(r"[^\W\d]{3,}", word)
    ]
    cosines = meanings.cosines(list(said.values()), [word for _, _, word in single])
    for (place, word), row in zip(said.items(), cosines, strict=True):
        if holders := [(field, text) for field, text in values if len(word) > 3 and word in words(text)]:
            field, text = holders[0]
            yield Test(field, "=", text, place) if len(holders) == 1 else Test(field, "has", word, place)
        elif short := [(field, text) for field, text in values if _is_short_for(text, word)]:
            yield Test(short[0][0], "=", short[0][1], place)
        elif max(row, default=0) >= _SAME:
            field, text, _ = single[row.index(max(row))]
            is_listed = Spellings(map(str, field.profile.choices)).lists_with(text)
            yield Test(field, "has" if is_listed else "=", text, place)


def _is_short_for(text: str, word: str) -> bool:
    """As 'DEM' is for "Democrats", and 'Gov.' for "governor"."""
    start = text.rstrip(".").lower()
    return len(start) == 3 and len(word) > 5 and word.startswith(start) and not text.islower()


def _spelt_out(text: str, field: Field) -> str:
    held = {str(value).lower() for value in field.profile.choices}
    return _LETTERS.get(text.lower(), text.lower()) if held >= _LETTERS.keys() else text.lower()


def implied(naming: Naming, said: Mapping[int, str]) -> list[Test]:
    """To name a column of yes and no, as in "How many smoke?", may be to ask for its yes."""
    if not (field := naming.field):
        return []
    held: dict[str, list[Cell]] = {}
    for value in field.profile.choices:  # A survey may have 'Yes, often' and 'Yes, once'.
        held.setdefault(str(value).lower().partition(",")[0], []).append(value)
    denials = [p for p in range(naming.place - 3, naming.place) if said.get(p) in _DENIALS]
    for yes, no in _YES_AND_NO:
        if held.keys() == {yes, no}:
            value, *others = held[no if denials else yes]
            place = denials[-1] if denials else naming.place
            if others:
                return [Test(field, "has", str(value).partition(",")[0], place)]
            return [Test(field, "=", value if isinstance(value, str | int) else yes, place)]
    return []
