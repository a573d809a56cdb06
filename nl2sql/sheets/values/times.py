"""Times of day and durations."""

import re
from functools import lru_cache
from typing import NamedTuple

_CLOCK = re.compile(
    r"""(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<fraction>\.\d+)?)?)?
    \ ?(?:(?P<half>[AP])\.?\ ?M\.?)?\ ?(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?)?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_WITH_COLONS = re.compile(r"(-?)(\d{1,9}):(?:([0-5]\d):)?([0-5]\d(?:\.\d{1,9})?)", re.ASCII)
_WITH_LETTERS = re.compile(
    r"""(-?)(?:PT)?(?=\d)(?:(\d{1,9})\ ?h(?:rs?|ours?)?\ ?)?(?:(\d{1,9})\ ?m(?:ins?|inutes?)?\ ?)?
    (?:(\d{1,9}(?:\.\d{1,9})?)\ ?s(?:ecs?|econds?)?)?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


class Clock(NamedTuple):
    minutes: str
    """As 07:40."""
    seconds: str
    """As :05, or empty."""
    zone: str
    """Z, an offset such as -05:00, or empty."""
    is_sure: bool
    """Whether no duration would be written so."""


class ClockForm(NamedTuple):
    has_seconds: bool
    is_sure: bool
    is_changed: bool


class DurationForm(NamedTuple):
    parts: int
    has_colons: bool


@lru_cache(maxsize=2000)
def parse_clock(text: str) -> Clock | None:
    found = _CLOCK.fullmatch(text)
    if not found or not (found["minute"] or found["half"]):
        return None
    hour, minute, half = int(found["hour"]), found["minute"] or "00", found["half"]
    if hour > (12 if half else 23) or max(minute, found["second"] or "") > "59":
        return None
    if half:
        hour = hour % 12 + 12 * (half in "pP")
    zone = ""
    if found["zone"]:
        offset = re.sub(r"[^-+\d]", "", found["zone"])
        zone = f"{offset[:3]}:{offset[3:] or '00'}" if offset else "Z"
    seconds = f":{found['second']}{found['fraction'] or ''}" if found["second"] else ""
    return Clock(f"{hour:02}:{minute}", seconds, zone, bool(half))


def read_clock_time(text: str) -> tuple[str, ClockForm] | None:
    if len(text) > 30 or not (clock := parse_clock(text)) or clock.zone:
        return None
    written = clock.minutes + clock.seconds
    return written, ClockForm(bool(clock.seconds), clock.is_sure, written != text)


def read_duration(in_hours: bool, text: str) -> tuple[float, DurationForm] | None:
    """In hours or else in minutes, which is also what the 7 of 7:30 is taken for."""
    if found := _WITH_COLONS.fullmatch(text):
        sign, first, middle, last = found.groups()
        parts = [first, middle, last] if middle else [first, last, None] if in_hours else [None, first, last]
    elif found := _WITH_LETTERS.fullmatch(text):
        sign, *parts = found.groups()
    else:
        return None
    seconds = sum(float(part or 0) * size for part, size in zip(parts, (3600, 60, 1), strict=True))
    form = DurationForm(sum(map(bool, parts)), ":" in text)
    return (-seconds if sign else seconds) / (3600 if in_hours else 60), form
