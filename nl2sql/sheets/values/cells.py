"""What can be told of one cell, whatever its column."""

import re
import unicodedata
from functools import lru_cache
from itertools import product
from typing import Literal

from nl2sql.sheets.values.dates import LATEST_YEAR, read_date, read_month
from nl2sql.sheets.values.numbers import read_number
from nl2sql.sheets.values.times import read_clock_time, read_duration

Kind = Literal["", "year", "number", "date", "text"]

_MARKS = ["", "na", "n/a", "n.a.", "nan", "null", "none", "\\n", "?", ":", ".", "..", "...", "…", "$-", "$ -"]
_MARKS += ["-", "--", "---", "–", "—", "−"]
_MARKS += ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
MISSING = {"".join(letters) for mark in _MARKS for letters in product(*({c, c.upper()} for c in mark))}
"""What stands for no value among numbers or dates, in every letter case."""

_STAND_IN = re.compile(
    r"""[<>≤≥~].* | \W+ | [(\[]?\w[)\]] | [xz]
    | (un|not\ |no\ )(known|available|reliable|applicable|reported|stated|recorded|data)
    | tb[acd] | suppressed | withheld | redacted | pending | missing | absent""",
    re.VERBOSE | re.IGNORECASE,
)
_UNTIDY = re.compile("[\r\0\xa0\u202f\ufeff\u200b]")


def tidy(cell: str) -> str:
    """One spelling for text that looks the same, so that a typed value finds it."""
    if _UNTIDY.search(cell):
        cell = re.sub("[\xa0\u202f]", " ", re.sub("\r\n?", "\n", cell)).strip(" \0\ufeff\u200b")
    return cell if cell.isascii() else unicodedata.normalize("NFC", cell)


@lru_cache(maxsize=5000)
def kind_of(cell: str) -> Kind:
    if cell in MISSING:
        return ""
    if cell.isdecimal():
        return "year" if len(cell) == 4 and "1800" <= cell < "2100" else "number"
    if not re.search(r"\d", cell):
        return "text"
    if read_number(".", cell) or read_number(",", cell):
        return "number"
    is_date = any(read_date(day_first, LATEST_YEAR, cell) for day_first in (True, False))
    is_time = read_clock_time(cell) or read_duration(True, cell)
    return "date" if is_date or is_time or read_month(LATEST_YEAR, cell) else "text"


def is_stand_in(cell: str) -> bool:
    """Whether it is a usual way to withhold a value, and so unlike a column's name."""
    return bool(_STAND_IN.fullmatch(cell))
