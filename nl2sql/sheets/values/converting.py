"""Turning a column's cells into values, each distinct cell once, and saying what that does."""

from collections.abc import Collection
from decimal import Decimal

from nl2sql.engines.base import Cell
from nl2sql.sheets.grid import BETWEEN
from nl2sql.sheets.report import LoadedColumn, quoted
from nl2sql.sheets.values.cells import MISSING
from nl2sql.sheets.values.choosing import Read
from nl2sql.sheets.values.dates import days_and_times, time_after_date
from nl2sql.sheets.values.numbers import NumberForm, undressed
from nl2sql.sheets.values.survey import DATES, DECIMAL_MARKS, NUMBERS, Trial


class Converter:
    def __init__(self, choice: Read, trial: Trial, nulls: Collection[str]) -> None:
        self._choice, self._trial, self._reading = choice, trial, choice.reading
        self._unread = {"", *nulls, *trial.strays}
        self._is_simple = (
            self._reading in NUMBERS
            and trial.knows_all_strays
            and not choice.plain_is_fraction
            and all(form.is_simple for form in trial.forms)
        )
        # Else 07:40 would come before 07:40:00.
        self._needs_seconds = self._reading == "time" and any(form.has_seconds for form in trial.forms)
        self._known = {cell: self._value(cell) for cell in trial.known} | dict.fromkeys(self._unread)

    def values(self, text: str) -> list[Cell]:
        """`text` is the cells, joined by `BETWEEN`. One that does not fit gives None."""
        is_all_dates = self._reading in DATES and not self._trial.misfits and self._unread <= MISSING
        if is_all_dates and (parts := days_and_times(text)):
            return self._moments(parts)
        if not self._is_simple:
            cells = text.split(BETWEEN)
            known = self._known | {cell: self._value(cell) for cell in set(cells) - self._known.keys()}
            return list(map(known.get, cells))
        kind, unread = (
            float if any(form.decimals or form.is_odd for form in self._trial.forms) else int,
            self._unread,
        )
        numbers = undressed(DECIMAL_MARKS[self._reading], text).split(BETWEEN)
        if len(unread) == 1 and all(numbers):
            return list(map(kind, numbers))
        return [
            None if cell in unread else kind(n) for cell, n in zip(text.split(BETWEEN), numbers, strict=True)
        ]

    def _moments(self, parts: list[tuple[str, str]]) -> list[Cell]:
        days = self._known
        for day in {day for day, _ in parts} - days.keys():
            days[day] = self._value(day)
        return [f"{days[day]}{time_after_date(time)}" if time else days[day] for day, time in parts]

    def _value(self, cell: str) -> Cell:
        if not (found := self._trial.read(cell)):
            return None
        value, form = found
        if self._choice.plain_is_fraction and not form.unit:
            return float(Decimal(str(value)).scaleb(2))
        return f"{value}:00" if self._needs_seconds and not form.has_seconds else value

    def describe(self, column: LoadedColumn) -> None:
        """Give the column its type and unit, and a cell for each thing that is done to it."""
        reading, forms = self._reading, self._trial.forms
        column.reading, shown = reading, list(forms.values())[:1]
        if reading in NUMBERS:
            column.type = "INTEGER" if all(form.is_whole for form in forms) else "REAL"
            column.unit = " or ".join(sorted({form.unit for form in forms} - {""})) or None
            shown = _number_examples(forms, self._choice)
        elif reading in ("hours", "minutes"):
            is_unknown = self._choice.keeps_text and all(form.parts == 2 for form in forms)
            column.type, column.unit = "REAL", None if is_unknown else reading
            shown = list(forms.values())
        elif reading == "month-name":
            column.type = "INTEGER"
        elif reading == "true-false":
            shown = [cell for is_lower_case, cell in forms.items() if not is_lower_case]
        elif reading == "time":
            shown = [cell for cell in forms.values() if self._value(cell) != cell]
        elif reading != "offset":
            # A date that could be read either way shows best which way was taken.
            changed = sorted((form for form in forms if form.is_changed), key=lambda f: f.has_two_orders)
            shown = list({(form.layout, form.has_offset): forms[form] for form in changed}.values())
        column.conversions += [f"{quoted(cell)} → {self._value(cell)}" for cell in shown]
        if years := sorted({year for form in forms if (year := getattr(form, "short_year", None))}):
            span = f"{years[0]} to {years[-1]}" if years[1:] else years[0]
            column.conversions.append(f"years of two digits are read as {span}")


def _number_examples(forms: dict[NumberForm, str], choice: Read) -> list[str]:
    is_uneven = len({form.decimals for form in forms}) > 1
    seen, examples = {""}, []
    for form, cell in forms.items():
        done = {form.unit, form.scale, form.grouping, form.code, form.sign.strip("-")}
        happened = {
            "comma": form.decimals and choice.reading == "decimal-comma",
            "signed zero": form.is_zero and form.sign,
            "spelling": form.is_odd,
            "noughts": is_uneven and form.decimals and cell.endswith("0"),
            "rounding": form.is_rounded,
            "fraction": choice.plain_is_fraction and not (form.unit or form.is_zero),
        }
        done.update(name for name, has_happened in happened.items() if has_happened)
        if done - seen:
            seen |= done
            examples.append(cell)
    return examples
