"""A value that a question means, and the words around it that are dates or count from today."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from nl2sql.documents import read_date
from nl2sql.linking.values import Value
from nl2sql.sql.tables import ColumnRef
from nl2sql.words import FUNCTION_WORDS, WORD, bare

MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DATE = re.compile(
    rf"\b(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}"
    rf"|{MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}|\d\d?(?:st|nd|rd|th)? {MONTH},? \d{{4}})\b",
    re.IGNORECASE,
)
RELATIVE = re.compile(
    r"\b(today|yesterday|tomorrow|year to date|so far this|ago|(this|last|past|previous|next|current) "
    r"(\w+ )?(day|week|month|quarter|year)s?)\b(?! of\b)",
    re.IGNORECASE,
)

_QUOTED = re.compile(r"""(?<!\w)['"‘“].+?['"’”](?!\w)""")

How = Literal["exact", "form", "code", "initials", "part", "inside", "typo", "taught"]
"""The value of a `taught` one is a whole condition, as SQL. Only starters are written with those."""


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    written: str
    values: Sequence[Value]
    how: How
    is_marked: bool
    """Quotes, a capital or its form set it apart, so it is no everyday word that a cell happens to hold."""

    @property
    def is_guess(self) -> bool:
        return self.how in ("initials", "part", "inside", "typo")

    def part_in(self, ref: ColumnRef) -> str:
        """The text to search this column for, if several of its values hold the mention."""
        texts = [value.text for value in self.values if value.ref == ref]
        if len({bare(text) for text in texts}) < 2 or self.how not in ("inside", "exact", "form"):
            return ""
        shortest = min(texts, key=len)
        return shortest if all(shortest in text for text in texts) and self.how != "inside" else self.written

    def is_written_as(self, text: str) -> bool:
        return bare(text) in {bare(self.written), *(bare(value.text) for value in self.values)}


def relative_words(question: str, mentions: Sequence[Mention]) -> str:
    """The words, if any, that count from today. Those of a name, such as "USA Today", do not."""
    quoted = [match.span() for match in _QUOTED.finditer(question)]
    for match in RELATIVE.finditer(question):
        names = quoted + [(m.start, m.end) for m in mentions if m.is_marked or m.written != match[0]]
        is_in_a_name = any(start <= match.start() and match.end() <= end for start, end in names)
        has_capital = match[0].istitle() and not opens_sentence(question, match.start())
        if not (is_in_a_name or (has_capital and capitals_tell(question))):
            return match[0]
    return ""


def opens_sentence(question: str, start: int) -> bool:
    return re.search(r"(^|[.?!:])\s*$", question[:start]) is not None


def capitals_tell(question: str) -> bool:
    """They do not in a question that is written like a headline."""
    later = WORD.findall(question)[1:]
    has_plain_capital = any(
        word[0].isupper() and word.lower() in FUNCTION_WORDS - {"us", "i"} for word in later
    )
    return not has_plain_capital or any(word.islower() and len(word) > 2 for word in later)


def find_dates(question: str) -> dict[str, str]:
    """Each date that has one reading, as written and in ISO form."""
    dates = {}
    for match in _DATE.finditer(question):
        with suppress(ValueError):
            dates[match[0]] = read_date(re.sub(r"(?<=\d)(st|nd|rd|th)", "", match[0])).isoformat()
    return dates
