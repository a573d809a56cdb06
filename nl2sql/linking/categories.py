"""The values of a column that has few, such as a survey's answers. A question seldom quotes these in full."""

import re
from collections.abc import Iterator, Mapping, Sequence

from nl2sql.catalog.spellings import Spellings
from nl2sql.linking.columns import Naming
from nl2sql.linking.fields import Field, Test
from nl2sql.linking.meaning import Meanings
from nl2sql.words import FUNCTION_WORDS, words

# The cosine at which a word is taken for a value, as "women" is for 'Female'.
_SAME = 0.65
_YES_AND_NO = (("yes", "no"), ("y", "n"), ("true", "false"), ("1", "0"))
_DENIALS = {"not", "never", "no", "t", "without", "non"}


def by_their_words(said: Mapping[int, str], fields: Sequence[Field]) -> Iterator[tuple[Test, set[int]]]:
    """Each value that some words of the question stand in, and no other of its column does.

    "Very rude" is 'Yes, very rude', and "18 to 29" is '18-29'. It comes with the places of those words.
    """
    places = [p for p, word in said.items() if word != "to" or not said.get(p + 1, "").isdigit()]
    runs = [places[start : start + size] for size in (5, 4, 3, 2) for start in range(len(places) - size + 1)]
    for field in fields:
        texts = {
            value: f" {' '.join(words(value))} " for value in field.profile.choices if isinstance(value, str)
        }
        taken: set[int] = set()
        for run in runs:
            own = [said[place] for place in run]
            is_telling = not FUNCTION_WORDS.issuperset(own) and f" {' '.join(own)} " not in f" {field.said} "
            holders = [value for value, text in texts.items() if is_telling and f" {' '.join(own)} " in text]
            if len(holders) == 1 and taken.isdisjoint(run) and 2 * len(own) >= len(texts[holders[0]].split()):
                taken.update(run)
                yield Test(field, "=", holders[0], run[0]), set(run)


def by_meaning(said: Mapping[int, str], fields: Sequence[Field], meanings: Meanings) -> list[Test]:
    """The one value, if any, that one of these words is another word for."""
    values = [
        (field, value)
        for field in fields
        for value in field.profile.choices
        if isinstance(value, str) and re.fullmatch(r"[^\W\d]{3,}", value)
    ]
    cosines = meanings.cosines(list(said.values()), [value.lower() for _, value in values])
    near = [
        (cosine, place, n) for place, row in zip(said, cosines, strict=True) for n, cosine in enumerate(row)
    ]
    cosine, place, position = max(near, default=(0, 0, 0))
    if cosine < _SAME:
        return []
    field, value = values[position]
    is_listed = Spellings(map(str, field.profile.choices)).lists_with(value)
    return [Test(field, "has" if is_listed else "=", value, place)]


def implied(naming: Naming, said: Mapping[int, str]) -> list[Test]:
    """To name a column of yes and no, as in "How many smoke?", may be to ask for its yes."""
    field = naming.field
    held = {str(value).lower(): value for value in field.profile.choices} if field and naming.is_spelt else {}
    for yes, no in _YES_AND_NO:
        if field and held.keys() == {yes, no}:
            is_denied = any(said.get(naming.place - back) in _DENIALS for back in (1, 2, 3))
            value = held[no if is_denied else yes]
            return [Test(field, "=", value if isinstance(value, str | int) else yes, naming.place)]
    return []
