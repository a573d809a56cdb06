"""Dates as spreadsheets write them, turned into ISO dates."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {"sept": 9} | {
    spelling: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelling in (name, name[:3])
}
_TIME = r"""(?:(?:T|,?\ +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<fraction>\.\d+)?)?
            \ ?(?P<half>[AP]M)?\ ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"""
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\ )?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<year>\d{4}|\d\d)"
_LAYOUTS = {
    name: re.compile(layout + _TIME, re.VERBOSE | re.IGNORECASE | re.ASCII)
    for name, layout in {
        "year first": r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
        # 1.2.10 is a version, not a date.
        "digits": rf"(?!\d\.\d\d?\.\d\d$)(?P<day>\d\d?)(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap){_YEAR}",
        "day, month name": rf"{_WEEKDAY}{_DAY}[-/\ ]?(?P<month>[a-z]{{3,9}})\.?,?[-/\ ]?{_YEAR}",
        "month name, day": rf"{_WEEKDAY}(?P<month>[a-z]{{3,9}})\.?[-/\ ]{_DAY}(?:,\ ?|[-/\ ]){_YEAR}",
    }.items()
}
_SERIAL_START = datetime(1899, 12, 30)


class DateForm(NamedTuple):
    layout: str
    has_short_year: bool = False
    has_two_orders: bool = False
    is_changed: bool = True


def read_date(day_first: bool, text: str) -> tuple[str, DateForm] | None:
    """`day_first` matters only where both the day and the month are digits before the year."""
    for layout, pattern in _LAYOUTS.items():
        if not (found := pattern.fullmatch(text)):
            continue
        year, day = int(found["year"]), int(found["day"])
        month = int(found["month"]) if found["month"].isdigit() else _MONTHS.get(found["month"].lower(), 0)
        if layout == "digits" and not day_first:
            day, month = month, day
        if has_short_year := len(found["year"]) == 2:
            year += 1900 if year >= 69 else 2000
        try:
            written = date(year, month, day).isoformat() + _time_of_day(found)
        except ValueError:
            return None
        has_two_orders = layout == "digits" and day != month and day <= 12
        return written, DateForm(layout, has_short_year, has_two_orders, written != text)
    return None


def _time_of_day(found: re.Match[str]) -> str:
    if not found["hour"]:
        return ""
    hour, zone = int(found["hour"]), found["zone"] or ""
    if found["half"]:
        if hour > 12:
            raise ValueError(hour)
        hour = hour % 12 + 12 * (found["half"].upper() == "PM")
    if zone:
        zone = "Z" if zone.isalpha() else f"{zone[:3]}:{zone[3:].lstrip(':') or '00'}"
    return f" {time(hour, int(found['minute']), int(found['second'] or 0))}{found['fraction'] or ''}{zone}"


def read_serial_date(text: str) -> tuple[str, DateForm] | None:
    """A spreadsheet's count of days. Those before March 1900 differ from program to program."""
    if not re.fullmatch(r"[0-9]{2,6}([.,][0-9]+)?", text) or (days := float(text.replace(",", "."))) < 61:
        return None
    moment = _SERIAL_START + timedelta(seconds=round(days * 86_400))
    return str(moment).removesuffix(" 00:00:00"), DateForm("serial")
