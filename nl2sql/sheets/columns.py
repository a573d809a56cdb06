"""From a column's survey to its type: one reading for every cell, or else text and the reason why."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from nl2sql.engines.base import Cell
from nl2sql.errors import InputError
from nl2sql.sheets.numbers import NumberForm
from nl2sql.sheets.report import LISTED, LoadedColumn, quoted, setting
from nl2sql.sheets.survey import READERS, Survey
from nl2sql.words import counted, name_words

NUMBERS = ("number", "decimal-comma")
DATES = ("day-first", "month-first")
_IDENTIFYING = {"id", "code", "phone", "telephone", "tel", "fax", "mobile", "isbn", "ean", "upc", "barcode"}
_IDENTIFYING |= {"account", "ssn", "ein", "npi", "fips", "geoid", "zip", "identifier"}


@dataclass
class Decision:
    table: str
    column: LoadedColumn
    survey: Survey
    noun: str
    """What the source calls a line."""
    warning: str = ""
    strays: list[str] = field(default_factory=list)
    """The few cells that keep it from being numbers or dates."""

    def decimal_mark(self) -> str | None:
        """The one reading of numbers that fits the column, if just one does."""
        fitting = self.survey.fitting(*NUMBERS)
        return fitting[0] if len(fitting) == 1 and not self.survey.chosen else None

    def rule_out_decimal_comma(self) -> None:
        """For a column in which the workbook stores fractions, whose points must not part thousands."""
        if self.survey.chosen == "decimal-comma":
            raise InputError(
                f"{self.table}.{self.column.name} holds real numbers, so it has no decimal comma."
            )
        self.survey.trials.pop("decimal-comma", None)

    def decide(self, usual_mark: str | None, is_comma_separated: bool) -> None:
        """`usual_mark` is the reading of numbers that the rest of the table agrees on."""
        survey = self.survey
        if survey.chosen:
            self._obey(survey.chosen)
        elif numbers := survey.fitting(*NUMBERS):
            self._decide_numbers(numbers, usual_mark, is_comma_separated)
        elif dates := survey.fitting(*DATES):
            self._decide_dates(dates)
        elif survey.fitting("true-false") and not survey.marks:
            self._convert("true-false")
        else:
            self._explain_misfits()
        if nulls := [f"{quoted(mark)} ({counted(survey.marks[mark], 'cell')})" for mark in self._nulls()]:
            self.column.conversions.append(f"{', '.join(nulls)} → NULL")

    def values(self, cells: Sequence[str]) -> list[Cell]:
        known: dict[str, Cell] = dict.fromkeys(["", *self._nulls()])
        if read := READERS.get(self.column.reading):
            for cell in set(cells).difference(known):
                found = read(cell)
                assert found
                known[cell] = found[0]
        return [known.get(cell, cell) for cell in cells]

    def _nulls(self) -> list[str]:
        """In text, NA may be Namibia."""
        is_text = self.column.reading == "text"
        return [mark for mark in self.survey.marks if not is_text or mark in self.survey.missing]

    def _obey(self, reading: str) -> None:
        if reading == "text":
            return
        for cell, line in self.survey.trials[reading].first_misfits.items():
            raise InputError(
                f'{self.table}.{self.column.name} is set to "{reading}", but {self.noun} {line} has '
                f"{quoted(cell)}. Mend the cell, change the setting, or have such cells read as NULL:"
                + setting(self.table, ["missing"], [*self.survey.missing, cell])
            )
        self._convert(reading)

    def _decide_numbers(self, fitting: list[str], usual_mark: str | None, is_comma_separated: bool) -> None:
        reading = fitting[0]
        forms: dict[NumberForm, str] = self.survey.trials[reading].forms
        words = [word for word in name_words(self.column.name) if word not in ("number", "num", "no")]
        is_named_as_code = _IDENTIFYING.intersection(words[-1:])
        for form, cell in forms.items():
            if code := form.code or (is_named_as_code and form.is_long and "long identifiers"):
                self.column.conversions.append(f"kept as text: {code}, as in {quoted(cell)}")
                return
        if doubt := _doubt(forms):
            self._keep_text(doubt, reading)
            return

        marked = [form for form in forms if form.has_mark or form.grouping == ","]
        if len(fitting) == 1 or not marked:
            self._convert(reading)
            return
        # Where the comma is the decimal mark, it does not part a file's cells, nor follow $ or £.
        is_thousands = not any(form.has_mark for form in marked) and (
            is_comma_separated or marked[0].unit in ("dollars", "pounds")
        )
        cell = forms[marked[0]]
        if settled := usual_mark or (is_thousands and "number"):
            self._convert(settled)
            if not self.column.conversions:
                self.column.conversions.append(f"{quoted(cell)} has a decimal point, like the table's others")
        else:
            both = " or ".join(str(self._value(name, cell)) for name in fitting)
            self._keep_text(f"{quoted(cell)} could be {both}, and no other cell tells which", *fitting)

    def _decide_dates(self, fitting: list[str]) -> None:
        forms = self.survey.trials[fitting[0]].forms
        unsure = [cell for form, cell in forms.items() if form.has_two_orders and len(fitting) > 1]
        short = [cell for form, cell in forms.items() if form.has_short_year]
        if unsure:
            doubt = f"{quoted(unsure[0])} could be day first or month first, and no other cell tells which"
            self._keep_text(doubt, *fitting)
        elif short:
            doubt = f"{quoted(short[0])} has no century. A setting reads such years as 1969 to 2068"
            self._keep_text(doubt, fitting[0])
        else:
            self._convert(fitting[0])

    def _explain_misfits(self) -> None:
        """Say why a column that is mostly numbers or dates is text."""
        trials = {name: trial for name, trial in self.survey.trials.items() if name in NUMBERS + DATES}
        reading, trial = max(trials.items(), key=lambda item: item[1].fits)
        if not trial.fits or trial.fits < trial.misfits or any(t.has_code for t in trials.values()):
            return
        kind, family = ("number", NUMBERS) if reading in NUMBERS else ("date", DATES)
        cells = list(trial.first_misfits)
        listed = ", ".join(f"{quoted(c)} ({self.noun} {trial.first_misfits[c]})" for c in cells[:LISTED])
        if any(READERS[name](cell) for name in family for cell in cells):
            self._keep_text(f"its {kind}s are written in two ways. Mend the fewer, such as {listed}")
            return
        verb = "is" if trial.misfits == 1 else "are"
        doubt = f"{counted(trial.misfits, 'cell')} among its {kind}s {verb} no {kind}: {listed}"
        self._keep_text(f"{doubt}, and others" if len(cells) > LISTED else doubt)
        self.strays = cells if len(cells) <= LISTED else []

    def _keep_text(self, doubt: str, *readings: str) -> None:
        self.column.conversions.append("kept as text: see the warning")
        warning = f"{self.table}.{self.column.name} is kept as text: {doubt}."
        if readings:
            which = "one of these" if readings[1:] else "this"
            warning += f" To convert it, put {which} in nl2sql.toml and reload:"
            warning += "".join(setting(self.table, ["columns", self.column.name], name) for name in readings)
        self.warning = warning

    def _convert(self, reading: str) -> None:
        column, forms = self.column, self.survey.trials[reading].forms
        column.reading = reading
        if reading in NUMBERS:
            column.type = "INTEGER" if all(form.is_whole for form in forms) else "REAL"
            column.unit = " or ".join(sorted({form.unit for form in forms} - {""})) or None
            shown = _number_examples(forms, reading)
        elif reading == "true-false":
            shown = [cell for is_lower_case, cell in forms.items() if not is_lower_case]
        else:
            # A date that could be read either way shows best which way was taken.
            changed = sorted((form for form in forms if form.is_changed), key=lambda f: f.has_two_orders)
            shown = list({form.layout: forms[form] for form in changed}.values())
        column.conversions += [f"{quoted(cell)} → {self._value(reading, cell)}" for cell in shown]

    def _value(self, reading: str, cell: str) -> Cell:
        found = READERS[reading](cell)
        return found[0] if found else None


def _doubt(forms: dict[NumberForm, str]) -> str | None:
    """Why cells that each read as a number may not be numbers of one kind."""
    units = {form.unit: cell for form, cell in forms.items() if form.unit or not form.is_zero}
    if "percent" not in units:  # Often only the first amount has its sign. But 0.5 may be 50%.
        units.pop("", None)
    if len(units) > 1:
        return f"it mixes units, as in {' and '.join(map(quoted, list(units.values())[:2]))}"
    letters = {form.scale.upper(): cell for form, cell in forms.items() if len(form.scale) == 1}
    if len(letters) == 1 and not units:
        return f"the letter in {quoted(*letters.values())} may not stand for a multiple"
    if all(form.sign in ("()", "x-") and not form.unit and form.is_whole for form in forms):
        return f"{quoted(next(iter(forms.values())))} may not be a negative number"
    return None


def _number_examples(forms: dict[NumberForm, str], reading: str) -> list[str]:
    """A cell for each thing that was done to the column."""
    seen, examples = set[str](), []
    for form, cell in forms.items():
        done = {form.unit, form.scale, form.grouping, form.code, form.sign.strip("-")}
        done.add("comma" if form.has_mark and reading == "decimal-comma" else "")
        done.add("" if cell.isascii() else "signs")
        done.add("exponent" if re.search(r"\d[eE][-+]?\d", cell) else "")
        if done - seen - {""}:
            seen |= done
            examples.append(cell)
    return examples
