"""The numbers that a question sets as limits, as in "more than 500"."""

import re
from dataclasses import dataclass

from nl2sql.words import SPELT_NUMBERS, numbers_in

_BEFORE = {
    ">=": "at least|no less than|no fewer than",
    "<=": "at most|no more than|up to",
    ">": "(?:more|greater|higher|larger|bigger|longer|older) than|over|above|exceed(?:s|ed|ing)?",
    "<": "(?:less|fewer|lower|smaller|shorter|younger) than|under|below",
}
_AFTER = {
    ">=": r"\+| (?:\w+ )?(?:or|and) (?:more|higher|above|over|up|longer)",
    "<=": r" (?:\w+ )?or (?:less|fewer|lower)",
}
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
        before, after = question[: match.start()], question[match.end() :]
        signs = [(op, re.search(rf"\b(?:{words}) \Z", before, re.I), None) for op, words in _BEFORE.items()]
        signs += [(op, None, re.match(words, after, re.I)) for op, words in _AFTER.items()]
        for operator, opening, closing in [sign for sign in signs if sign[1] or sign[2]][:1]:
            number = numbers_in(match["number"])[0] * _SCALES.get((match["scale"] or "").lower(), 1)
            start = opening.start() if opening else match.start()
            end = match.end() + (closing.end() if closing else 0)
            signed = -number if match["number"].startswith("-") else number
            bounds.append(Bound(start, end, operator, signed, bool(match["percent"])))
    return bounds
