"""A workbook's number as the text that its format shows, but unrounded."""

import re
from collections.abc import Callable
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from typing import NamedTuple
from unicodedata import category

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.datetime import from_excel

from nl2sql.sheets.values.numbers import read_number

# A file gives only the number of a built-in format. Those of East Asia and Thailand vary by locale.
BUILT_IN = {
    **BUILTIN_FORMATS,
    **dict.fromkeys([*range(27, 37), *range(50, 59), *range(71, 82)], "yyyy-mm-dd"),
    **dict.fromkeys([32, 33, 75, 76], "h:mm"),
    **dict.fromkeys([78, 79, 80], "[h]:mm"),
    **dict.fromkeys([67, 68], "0%"),
}

# Text that a format shows as it is. [$€-407] is a currency with its locale, and _€ is a space of that width.
_LITERAL = re.compile(r'\[\$([^-\]]*)[^\]]*\]|"([^"]*)"|\\(.)|[_*].|\[(?!(?i:h+|m+|s+)\])[^\]]*\]')
_DURATION = re.compile(r"-?P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
# Excel gives mm:ss to the timestamps of a CSV file. No duration is as long as their count of days.
LONGEST_DAYS = 1000


class NumberFormat(NamedTuple):
    show: Callable[[float], str]
    is_time: bool = False
    has_date: bool = False
    currency: str = ""
    label: str = ""
    """What else it shows beside a number, and `show` leaves out."""


@lru_cache(1000)
def read_format(code: str, epoch: datetime) -> NumberFormat:
    """`epoch` is the day from which the workbook counts."""
    first = re.split(r';(?=(?:[^"]*"[^"]*")*[^"]*$)', code[:255])[0]
    pattern = re.sub(r"general|standard|(?<=s)[.,]0+", "", _LITERAL.sub("", first).lower())
    if re.search("[ymdhs]", pattern) and not re.search("[0#?]", pattern):
        if "[" in pattern:
            return NumberFormat(show_duration, is_time=True)
        has_date = "y" in pattern or not re.search("[hs]", pattern)
        return NumberFormat(
            partial(_show_time, epoch, has_date, "h" in pattern and "d" not in pattern), True, has_date
        )
    if "%" in pattern:
        return NumberFormat(_show_percent)
    if re.fullmatch(r"00[0 -]*", padding := re.sub(r'[\\"]', "", first)):
        return NumberFormat(partial(_show_code, padding))
    shown = _LITERAL.sub(lambda found: "".join(found.groups("")), re.sub("(?i)general|standard", "0", first))
    labels = re.findall(r"[^\s\d#?@.,/()+−–-]+", re.sub("(?i)e[-+]0", "", shown))
    signs = [sign for sign in shown if category(sign) == "Sc"]
    currency = next((one for one in labels + signs if read_number(".", f"{one} 1")), "")
    is_scaled = bool(re.search(r",(?![0#?])", pattern))  # Then a label such as K is not true of the number.
    label = "" if is_scaled else " ".join(one for one in labels if one != currency)
    if not currency:
        return NumberFormat(show_number, label=label)
    before = currency + " " * currency[-1].isalpha()
    return NumberFormat(lambda value: before + show_number(value), currency=currency, label=label)


def show_number(value: float) -> str:
    if isinstance(value, int):
        return str(value)
    # Past 15 digits, a float has only the noise of binary fractions, which no spreadsheet shows.
    text = f"{value:z.15g}"
    return f"{Decimal(text):f}" if "e" in text and 1e-30 < abs(value) < 1e30 else text


def show_duration(days: float) -> str:
    minutes, milliseconds = divmod(round(abs(days) * 86_400_000), 60_000)
    return f"{'-' * (days < 0)}{minutes // 60}h {minutes % 60}m {milliseconds / 1000:g}s"


def show_moment(moment: datetime | time) -> str:
    return str(moment).removesuffix(" 00:00:00")


def read_moment(text: str) -> str:
    """An ISO date or time, as strict xlsx and ods store them. Past milliseconds it has only noise."""
    has_date = "-" in text[:5]
    moment = datetime.fromisoformat(text if has_date else f"2000-01-01T{text.removeprefix('T')}")
    moment += timedelta(microseconds=round(moment.microsecond, -3) - moment.microsecond)
    return show_moment(moment if has_date else moment.time())


def days_of(duration: str) -> float:
    """An ISO duration, such as PT100H30M00S."""
    if not (found := _DURATION.fullmatch(duration)):
        raise ValueError("a duration cannot be read")
    days, hours, minutes, seconds = map(float, found.groups("0"))
    return (days + hours / 24 + minutes / 1440 + seconds / 86_400) * (-1 if duration[0] == "-" else 1)


@lru_cache(10_000)
def _show_time(epoch: datetime, has_date: bool, is_clock: bool, days: float) -> str:
    if not has_date and days < LONGEST_DAYS and not (is_clock and 0 <= days < 1):
        return show_duration(days)
    try:
        return show_moment(from_excel(days, epoch))
    except (OverflowError, ValueError):
        return show_number(days)


def _show_percent(value: float) -> str:
    return f"{Decimal(show_number(value)).scaleb(2):f}%"


def _show_code(padding: str, value: float) -> str:
    """Padded with zeros, as a postcode or an account number is."""
    text = show_number(value)
    digits = text.zfill(padding.count("0"))
    fits = text.isdigit() and len(digits) == padding.count("0")
    return padding.replace("0", "{}").format(*digits) if fits else text
