"""The numbers that a question sets as limits, as in "more than 500"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from nl2sql.words import SPELT_NUMBERS, numbers_in

_BEFORE = {
    "=": "exactly",
    ">=": "at least|no less than|no fewer than",
    "<=": "at most|no more than|up to",
    ">": "(?:more|greater|higher|larger|bigger|longer|older) than|over|above|exceed(?:s|ed|ing)?",
    "<": "(?:less|fewer|lower|smaller|shorter|younger) than|under|below",
}
_AFTER = {
    ">=": r"\+| (?:\w+ )?(?:or|and) (?:more|higher|above|over|up|longer)",
    "<=": r" (?:\w+ )?or (?:less|fewer|lower)",
}
_BETWEEN = re.compile(r"\bbetween (?P<lower>\W?[\d,.]+\S* and )?\Z", re.IGNORECASE)
_SCALES = {"k": 1e3, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_NUMBER = re.compile(
    rf"(?<![\w.,])[$€£]?(?P<number>-?\d(?:[\d,]*\d)?(?:\.\d+)?|{'|'.join(SPELT_NUMBERS)})"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)}))?\b(?P<percent> ?%| percent\b)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Bound:
    start: int
    end: int
    operator: str
    number: float
    is_percent: bool


def find_bounds(question: str) -> list[Bound]:
    bounds = []
    for match in _NUMBER.finditer(question):
        for operator, start, end in islice(_signs(question, match), 1):
            number = numbers_in(match["number"])[0] * _SCALES.get((match["scale"] or "").lower(), 1)
            signed = -number if match["number"].startswith("-") else number
            bounds.append(Bound(start, end, operator, signed, bool(match["percent"])))
    return bounds


def _signs(question: str, number: re.Match[str]) -> Iterator[tuple[str, int, int]]:
    """Each comparison that the words around a number make, with where they start and end."""
    start, end = number.span()
    for operator, words in _BEFORE.items():
        if opening := re.search(rf"\b(?:{words}) \Z", question[:start], re.IGNORECASE):
            yield operator, opening.start(), end
    for operator, words in _AFTER.items():
        if closing := re.match(words, question[end:], re.IGNORECASE):
            yield operator, start, end + closing.end()
    is_a_time = re.fullmatch(r"(18|19|20)\d\d", number[0]) or re.match(r"[-/]\d", question[end:])
    if not is_a_time and (between := _BETWEEN.search(question, 0, start)):
        yield ("<=", start - len("and "), end) if between["lower"] else (">=", between.start(), end)
