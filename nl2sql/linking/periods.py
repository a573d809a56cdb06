"""The years, months and days that a question names."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass

from nl2sql.linking.bounds import find_bounds
from nl2sql.linking.mentions import MONTH, Mention, find_dates

_PERIOD = re.compile(
    rf"(?<![\w$.,/-])(?:(?P<month>{MONTH}),? (?:of )?)?(?P<year>(?:18|19|20)\d\d)(?![\w%/]|[.,]\d|-\d\d\b)"
    r"|(?<=\d{4}[-–])(?P<last>(?:19|20)\d\d)\b",
    re.IGNORECASE,
)
_DECADE = re.compile(r"(?<=in the )((?:18|19|20)\d)0s\b", re.IGNORECASE)
_SIDES = {"since": ">=", "after": ">", "before": "<", "prior to": "<", "until": "<=", "through": "<="}
_SIDE = re.compile(rf"\b({'|'.join(_SIDES)}) (?:the (?:year )?)?\Z", re.IGNORECASE)
_MONTHS = [name.lower() for name in calendar.month_abbr]


@dataclass(frozen=True)
class Period:
    start: int
    end: int
    written: str
    iso: str
    """As far as it is given: 2024, 2024-01 or 2024-01-31."""
    side: str
    """How a row's time stands to it: `=` for within it, `>` for after it, and so on."""

    @property
    def ends_a_decade(self) -> bool:
        """A decade is two periods: its first year and its last."""
        return self.written.lower().endswith("0s")


def find_periods(question: str, mentions: Sequence[Mention]) -> list[Period]:
    """Left to right. A number that is part of a value, or that something must exceed, is none."""
    found = [(question.index(written), written, iso) for written, iso in find_dates(question).items()]
    others = [(start, start + len(written)) for start, written, _ in found]
    others += [(mention.start, mention.end) for mention in mentions]
    others += [(bound.start, bound.end) for bound in find_bounds(question)]
    for match in _PERIOD.finditer(question):
        if not any(start < match.end() and match.start() < end for start, end in others):
            month = f"-{_MONTHS.index(match['month'][:3].lower()):02}" if match["month"] else ""
            found.append((match.start(), match[0], (match["year"] or match["last"]) + month))
    periods = [
        Period(start, start + len(written), written, iso, _side(question[:start]))
        for start, written, iso in found
    ]
    for match in _DECADE.finditer(question):
        ends = {"0": ">=", "9": "<="}
        periods += [Period(*match.span(), match[0], match[1] + digit, side) for digit, side in ends.items()]
    return sorted(periods, key=lambda period: period.start)


def _side(before: str) -> str:
    word = _SIDE.search(before)
    return _SIDES[word[1].lower()] if word else "="
