"""Whether a result suits a chart. In doubt it gets none: the rows are shown anyway, and cannot mislead."""

import math
import re
from contextlib import suppress
from datetime import date
from pathlib import PurePath
from typing import Literal

from pydantic import BaseModel

from nl2sql.engines.base import Cell
from nl2sql.explaining.formats import Format
from nl2sql.explaining.units import names_an_amount
from nl2sql.runlog.record import Run
from nl2sql.settings import is_address
from nl2sql.words import name_words, one_line

MAX_BARS = 25
MAX_POINTS = 400
_DATE = re.compile(r"((?:1[6-9]|2[01])\d\d)(?:-(\d\d)(?:-(\d\d))?)?")


class Point(BaseModel):
    label: str
    value: int | float
    text: str
    """The value as the table shows it."""
    day: int | None = None
    """On a line: where it falls in time, so that a gap in the data is a gap in the chart."""


class Chart(BaseModel):
    kind: Literal["bars", "line"]
    label: str
    measure: str
    subtitle: str
    """What was counted. Without it, a chart of some rows would pass for one of all."""
    format: Format
    points: list[Point]

    @property
    def title(self) -> str:
        return f"{self.measure[:1].upper()}{self.measure[1:]}, by {self.label}"


def chart_for(run: Run) -> Chart | None:
    """One amount for each of a few names, or for each of many dates. Part of a result is never drawn."""
    if run.truncated or len(run.columns) != 2 or not 2 <= len(run.rows) <= MAX_POINTS:
        return None
    caveats = [finding.message for finding in run.findings if finding.code == "caveat"]
    if run.mark == "wrong" or (run.mark is None and run.warnings != caveats):
        return None  # It would lend weight to figures that a check has found fault with, and no one has read.
    basis = run.basis.text if run.basis else ""
    formats = run.formats or [Format()] * 2
    for label, measure in ((0, 1), (1, 0)):
        if formats[label].is_over_rows and not formats[measure].is_over_rows:
            continue
        labels, values = ([row[column] for row in run.rows] for column in (label, measure))
        amounts = [value for value in values if isinstance(value, int | float) and math.isfinite(value)]
        if len(amounts) < len(values) or not any(amounts) or not names_an_amount(run.columns[measure]):
            continue
        if len(set(labels)) < len(labels):
            return None
        points = [
            Point(
                label=one_line(formats[label].show(name) or "(empty)"),
                value=amount,
                text=formats[measure].show(amount) or "",
                day=_day(name),
            )
            for name, amount in zip(labels, amounts, strict=True)
        ]
        are_numbers = any(isinstance(name, int | float) for name in labels)
        are_years = "year" in name_words(run.columns[label])
        # Two columns of numbers are names and amounts only if the query counted by one of them.
        is_counted_by = formats[measure].is_over_rows and not formats[label].is_over_rows
        is_line = len(points) > 2 and _runs_in_time(points) and (are_years or not are_numbers)
        if is_line or (len(points) <= MAX_BARS and (is_counted_by or are_years or not are_numbers)):
            headings = run.labels or run.columns
            return Chart(
                kind="line" if is_line else "bars",
                label=one_line(headings[label]),
                measure=one_line(headings[measure]),
                subtitle=one_line(" ".join([run.explanation or "", basis, *caveats])),
                format=formats[measure],
                points=sorted(points, key=lambda point: point.day or 0) if is_line else points,
            )
    return None


def source_line(run: Run) -> str:
    """It names no folder and no server, as it is to be published."""
    database = run.settings["database"]
    if isinstance(database, str) and is_address(database):
        database = database.partition("?")[0].rpartition("@")[2]
    names = [file.name for file in run.source_files] or (
        [database] if isinstance(database, str) else database
    )
    when = run.started.astimezone()
    files = ", ".join(PurePath(name).name for name in names)
    return f"Source: {files}. Worked out on {when.day} {when:%B %Y}, run {run.run_id}."


def _day(label: Cell) -> int | None:
    if found := _DATE.fullmatch(str(label)):
        with suppress(ValueError):
            return date(*(int(part or 1) for part in found.groups())).toordinal()
    return None


def _runs_in_time(points: list[Point]) -> bool:
    """Dates in any other order, such as the five busiest days, are a ranking and not a series."""
    days = [point.day for point in points if point.day]
    is_one_unit = len({len(point.label) for point in points}) == 1
    return len(set(days)) == len(points) and is_one_unit and sorted(days) in (days, days[::-1])
