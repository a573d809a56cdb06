"""Whether a result suits a chart. In doubt it gets none: the rows are shown anyway, and cannot mislead."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Literal

from pydantic import BaseModel

from nl2sql.engines.base import Cell
from nl2sql.explaining.formats import Format
from nl2sql.findings import shown
from nl2sql.runlog.record import Answer
from nl2sql.words import name_words

MAX_BARS = 25
MAX_POINTS = 400
_NOT_AMOUNTS = {"id", "key", "code", "zip", "zipcode", "postcode", "fips", "phone", "year", "month", "day"}
_NOT_AMOUNTS |= {"date", "time", "timestamp", "rank", "lat", "latitude", "lon", "lng", "longitude"}
_AMOUNTS = {"count", "sum", "total", "avg", "average", "per"}
_DATE = re.compile(r"((?:1[6-9]|2[01])\d\d)(?:-(\d\d)(?:-(\d\d))?)?")


class Point(BaseModel):
    label: str
    value: int | float
    text: str | None
    """The value as the table below shows it."""
    day: int | None = None
    """On a line: where it falls in time, so that a gap in the data is a gap in the chart."""


class Chart(BaseModel):
    kind: Literal["bars", "line"]
    label: str
    measure: str
    points: list[Point]


def chart_for(answer: Answer, formats: Sequence[Format] = ()) -> Chart | None:
    """One amount for each of a few names, or for each of many dates. Part of a result is never drawn."""
    if answer.truncated or len(answer.columns) != 2 or not 2 <= len(answer.rows) <= MAX_POINTS:
        return None
    if any(finding.code != "caveat" for finding in shown(answer.findings)):
        return None  # It would lend weight to figures that a check has found fault with.
    for label, measure in ((0, 1), (1, 0)):
        labels, values = ([row[column] for row in answer.rows] for column in (label, measure))
        amounts = [value for value in values if isinstance(value, int | float)]
        if len(amounts) < len(values) or not any(amounts) or not _is_amount(answer.columns[measure]):
            continue
        if len(set(labels)) < len(labels):
            return None
        show = (formats[measure] if formats else Format()).show
        points = [
            Point(
                label="(empty)" if name in (None, "") else str(name),
                value=amount,
                text=show(amount),
                day=_day(name),
            )
            for name, amount in zip(labels, amounts, strict=True)
        ]
        headings = answer.labels or answer.columns
        names = {"label": headings[label], "measure": headings[measure]}
        are_numbers = any(isinstance(name, int | float) for name in labels)
        are_years = "year" in name_words(answer.columns[label])
        if len(points) > 2 and _runs_in_time(points) and (are_years or not are_numbers):
            return Chart(kind="line", points=sorted(points, key=lambda point: point.day or 0), **names)
        # Two columns of numbers are names and amounts only if the query counted by one of them.
        is_grouped = re.search(r"\bgroup\s+by\b", answer.sql or "", re.IGNORECASE)
        is_counted_by = is_grouped and not _AMOUNTS & set(name_words(answer.columns[label]))
        if len(points) <= MAX_BARS and (is_counted_by or are_years or not are_numbers):
            return Chart(kind="bars", points=points, **names)
    return None


def _is_amount(column: str) -> bool:
    words = name_words(column)
    return bool(_AMOUNTS.intersection(words) or not _NOT_AMOUNTS.intersection(words))


def _day(label: Cell) -> int | None:
    if found := _DATE.fullmatch(str(label)):
        with suppress(ValueError):
            return date(*(int(part or 1) for part in found.groups())).toordinal()
    return None


def _runs_in_time(points: list[Point]) -> bool:
    """Dates in any other order, such as the five busiest days, are a ranking and not a series."""
    days = [point.day for point in points if point.day]
    is_one_unit = len({len(point.label) for point in points}) == 1
    return len(days) == len(points) and is_one_unit and sorted(days) in (days, days[::-1])
