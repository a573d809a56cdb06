"""Dates and months as spreadsheets write them, turned into ISO dates."""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from nl2sql.sheets.grid import BETWEEN
from nl2sql.sheets.values.times import parse_clock

LATEST_YEAR = 2068
"""Unless a setting says otherwise, a year of two digits is this one or one of the 99 before."""

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {"sept": 9} | {
    spelling: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelling in (name, name[:3])
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\ )?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<year>\d{4}|\d\d)"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_DAY_AND_TIME = re.compile(
    rf"(?<![^{BETWEEN}])([^{BETWEEN}:]*)(?:[ Tt](\d\d?:[^{BETWEEN}]*))?(?![^{BETWEEN}])"
)
_MAX_LENGTH = 70
_SERIAL_START = datetime(1899, 12, 30)


def _compiled(layouts: dict[str, str]) -> dict[str, re.Pattern[str]]:
    return {name: re.compile(layout, re.IGNORECASE | re.ASCII) for name, layout in layouts.items()}


_DAY_LAYOUTS = _compiled(
    {
        "year first": r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
        # 1.2.10 and 10.2.11 are versions, not dates.
        "digits": r"(?!(\d\.\d\d?|\d\d\.\d)\.\d\d$)"
        rf"(?P<day>\d\d?)(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap){_YEAR}",
        "day, month name": rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        "month name, day": rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
        "year, month name": rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
    }
)
_MONTH_LAYOUTS = _compiled(
    {
        "month name": rf"{_MONTH},?[-/ ]?'?{_YEAR}",
        "year, month name": rf"(?P<year>\d{{4}})[-/ ]{_MONTH}",
        "year, month": r"(?P<year>\d{4})[- ]?M(?P<month>\d\d?)",
        "month, year": r"(?P<month>\d\d?)/(?P<year>(19|20)\d\d)",
    }
)


class DateForm(NamedTuple):
    layout: str
    short_year: int | None = None
    """The year that two digits were taken for."""
    has_two_orders: bool = False
    is_changed: bool = True
    has_offset: bool = False


def read_date(day_first: bool, latest_year: int, text: str) -> tuple[str, DateForm] | None:
    """`day_first` matters only where both the day and the month are digits before the year.

    A time is the local one, as written. With its offset, SQLite would move it to another day or year.
    """
    if len(text) > _MAX_LENGTH or not (parts := _DAY_AND_TIME.fullmatch(text)):
        return None
    day = _read_day(day_first, latest_year, parts[1])
    if not (day and parts[2]):
        return day
    if not (clock := parse_clock(parts[2])):
        return None
    written = day[0] + time_after_date(parts[2])
    return written, _with_time(day[1], written != text, len(clock.zone) > 1)


def days_and_times(text: str) -> list[tuple[str, str]] | None:
    """The two parts of cells joined by `BETWEEN`. A column has far fewer of each than of whole cells."""
    parts = _DAY_AND_TIME.findall(text) if ":" in text else []
    return parts if len(parts) == text.count(BETWEEN) + 1 else None


@lru_cache(maxsize=100_000)
def time_after_date(text: str) -> str:
    clock = parse_clock(text)
    return f" {clock.minutes}{clock.seconds or ':00'}{'Z' if clock.zone == 'Z' else ''}" if clock else ""


def read_offset(text: str) -> tuple[str, None] | None:
    """The part of a date and time that `read_date` leaves out."""
    parts = _DAY_AND_TIME.fullmatch(text)
    clock = parse_clock(parts[2]) if parts and parts[2] else None
    return (clock.zone.replace("Z", "+00:00"), None) if clock and clock.zone else None


@lru_cache(maxsize=1000)
def _with_time(form: DateForm, is_changed: bool, has_offset: bool) -> DateForm:
    return form._replace(is_changed=is_changed, has_offset=has_offset)


@lru_cache(maxsize=50_000)
def _read_day(day_first: bool, latest_year: int, text: str) -> tuple[str, DateForm] | None:
    return _read(_DAY_LAYOUTS, day_first, latest_year, text.removesuffix(" at").rstrip(", "))


def read_month(latest_year: int, text: str) -> tuple[str, DateForm] | None:
    """As its first day, since date functions take nothing less."""
    return _read(_MONTH_LAYOUTS, True, latest_year, text)


def read_month_name(text: str) -> tuple[int, None] | None:
    number = _MONTHS.get(text.lower().removesuffix("."))
    return (number, None) if number else None


def _read(
    layouts: dict[str, re.Pattern[str]], day_first: bool, latest_year: int, text: str
) -> tuple[str, DateForm] | None:
    for layout, pattern in layouts.items():
        if not (found := pattern.fullmatch(text)):
            continue
        year, day = int(found["year"]), int(found.groupdict().get("day", 1))
        month = int(found["month"]) if found["month"].isdigit() else _MONTHS.get(found["month"].lower(), 0)
        if layout == "digits" and not day_first:
            day, month = month, day
        if is_short := len(found["year"]) == 2:
            year = latest_year - (latest_year - year) % 100
        try:
            written = date(year, month, day).isoformat()
        except ValueError:
            return None
        has_two_orders = layout == "digits" and day != month and day <= 12
        return written, DateForm(layout, year if is_short else None, has_two_orders, written != text)
    return None


def read_serial_date(text: str) -> tuple[str, DateForm] | None:
    """A spreadsheet's count of days. Those before March 1900 differ from program to program."""
    if not re.fullmatch(r"[0-9]{2,6}([.,][0-9]+)?", text) or (days := float(text.replace(",", "."))) < 61:
        return None
    moment = _SERIAL_START + timedelta(seconds=round(days * 86_400))
    return str(moment).removesuffix(" 00:00:00"), DateForm("serial")
