"""Choosing how to read a column, from its survey. Where the cells leave a doubt, they stay text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date

from nl2sql.sheets.report import LISTED, quoted
from nl2sql.sheets.values.dates import LATEST_YEAR
from nl2sql.sheets.values.numbers import NumberForm
from nl2sql.sheets.values.survey import DATES, NUMBERS, Survey
from nl2sql.words import name_words

_IDENTIFYING = {"id", "code", "phone", "telephone", "tel", "fax", "mobile", "isbn", "ean", "upc", "barcode"}
_IDENTIFYING |= {"account", "ssn", "ein", "npi", "fips", "geoid", "zip", "identifier"}
_BYTE = r"(1?\d?\d|2[0-4]\d|25[0-5])"
_IP_ADDRESS = re.compile(rf"{_BYTE}(\.{_BYTE}){{3}}")
# A permit may run out in a few years. A date far ahead is as likely a birth in the last century.
_YEARS_AHEAD = 5


@dataclass
class Read:
    reading: str
    keeps_text: bool = False
    """Whether the text says more than its value, so that both are kept."""
    remark: str = ""
    plain_is_fraction: bool = False
    """Whether the 0.75 among percentages is 75%."""


@dataclass
class Unclear:
    problem: str
    """Answers repeat it, so it quotes no cell."""
    example: str
    readings: list[str] = field(default_factory=list)
    """Those that a setting could rightly choose."""
    lacks_century: bool = False
    unlikely_reading: str = ""
    """One that is possible too, but not to be offered as a line to paste."""


@dataclass
class Text:
    remark: str = ""


Choice = Read | Unclear | Text


@dataclass
class Chooser:
    name: str
    survey: Survey
    noun: str
    cells: Callable[[], Iterator[str]]
    """Reads the column again, for the rare question that its survey cannot answer."""
    has_stored_decimals: bool

    def settled(self, readings: tuple[str, ...]) -> str | None:
        """The one of these readings that fits the column, if just one does."""
        best = [] if self.survey.chosen else self.survey.best(*readings)
        return best[0] if len(best) == 1 and not self._two_ways(best, readings) else None

    def choose(self, usual: set[str], is_comma_separated: bool) -> Choice:
        """`usual` are the readings that the rest of the table agrees on."""
        survey = self.survey
        if survey.chosen:
            return self._obey(survey.chosen)
        if not (best := survey.best(*survey.trials)):
            return Text()
        if numbers := [name for name in best if name in NUMBERS]:
            return self._two_ways(numbers, NUMBERS) or self._numbers(numbers, usual, is_comma_separated)
        if dates := [name for name in best if name in DATES]:
            return self._two_ways(dates, DATES) or self._dates(dates, usual)
        if "month" in best:
            return self._months()
        if "time" in best or "hours" in best:
            return self._times(best)
        if survey.trials[best[0]].misfits or (best[0] == "true-false" and survey.marks):
            return Text()
        return Read(best[0], keeps_text=best[0] == "month-name")

    def _obey(self, reading: str) -> Choice:
        if reading == "text":
            return Text()
        is_mixed = reading in NUMBERS and self._fractions_among_percentages(reading)
        return Read(reading, plain_is_fraction=is_mixed)

    def _two_ways(self, best: list[str], family: tuple[str, ...]) -> Choice | None:
        trials = self.survey.trials
        rivals = [trials[name] for name in family if name in trials]
        strays = list(trials[best[0]].strays.items())
        others = [(cell, line) for cell, line in strays if any(trial.read(cell) for trial in rivals)]
        if not others:
            return None
        if any(trial.has_code for trial in rivals):
            return Text()
        shown = ", ".join(quoted(c) + (f" ({self.noun} {n})" if n else "") for c, n in others[:LISTED])
        kind = "numbers" if family == NUMBERS else "dates"
        return Unclear(f"its {kind} are written in two ways", f"Mend the fewer, such as {shown}")

    def _numbers(self, fitting: list[str], usual: set[str], is_comma_separated: bool) -> Choice:
        reading = fitting[0]
        forms: dict[NumberForm, str] = self.survey.trials[reading].forms
        if code := self._code(forms):
            return Text(f"kept as text: {code}")
        if self.has_stored_decimals and self._fractions_among_percentages(reading):
            return Read(reading, plain_is_fraction=True)
        if unclear := _unclear_numbers(forms, reading):
            return unclear

        marked = [form for form in forms if form.decimals or form.grouping == ","]
        if len(fitting) == 1 or not marked:
            return self._unless_numbering(reading)
        # Where the comma is the decimal mark, it does not part a file's cells, nor follow $ or £.
        if not usual.intersection(fitting) and (
            not any(form.decimals for form in marked)
            and (is_comma_separated or marked[0].unit in ("dollars", "pounds"))
        ):
            return Read("number")
        cell = forms[marked[0]]
        for settled in usual.intersection(fitting):
            return Read(settled, remark=f"{quoted(cell)} is read like the table's other numbers")
        both = " or ".join(str(found[0]) for n in fitting if (found := self.survey.trials[n].read(cell)))
        return Unclear("its decimal mark is unclear", f"{quoted(cell)} could be {both}", fitting)

    def _code(self, forms: dict[NumberForm, str]) -> str | None:
        words = [word for word in name_words(self.name) if word not in ("number", "num", "no")]
        is_named_as_code = _IDENTIFYING.intersection(words[-1:])
        for form, cell in forms.items():
            if code := form.code or (is_named_as_code and form.is_long and "long identifiers"):
                return f"{code}, as in {quoted(cell)}"
        first = next(iter(forms.values()))
        dotted = (cell for cell in self.cells() if cell.replace(".", "").isdigit())
        if _IP_ADDRESS.fullmatch(first) and all(map(_IP_ADDRESS.fullmatch, dotted)):
            return f"addresses, as in {quoted(first)}"
        return None

    def _unless_numbering(self, reading: str) -> Read:
        """Sections 1.1 and 1.10 are two. No section is 1.05, and few long lists of amounts lack one."""
        trial = self.survey.trials[reading]
        forms: dict[NumberForm, str] = trial.forms
        could_be = all(form.is_bare and not form.has_no_tenths for form in forms)
        if (
            could_be
            and any(form.ends_in_zero for form in forms)
            and len({f.decimals for f in forms} - {0}) > 1
        ):
            spellings: dict[str, str] = {}
            for cell in self.cells():
                if not cell.isdigit() and (other := spellings.setdefault(cell.rstrip("0"), cell)) != cell:
                    return Read(reading, True, f"{quoted(other)} and {quoted(cell)} would be one number")
        return Read(reading)

    def _fractions_among_percentages(self, reading: str) -> bool:
        trial = self.survey.trials[reading]
        if {form.unit for form in trial.forms if not form.is_zero} != {"", "percent"}:
            return False
        largest = {"": 0.0, "percent": 0.0}
        for value, form in filter(None, map(trial.read, self.cells())):
            assert isinstance(value, int | float)
            if form.unit in largest:
                largest[form.unit] = max(largest[form.unit], abs(value))
        return largest[""] <= 1 and (self.has_stored_decimals or largest["percent"] > 1)

    def _dates(self, fitting: list[str], usual: set[str]) -> Choice:
        forms = self.survey.trials[fitting[0]].forms
        unsure = [cell for form, cell in forms.items() if form.has_two_orders and len(fitting) > 1]
        settled = next(iter(usual.intersection(fitting)), None) if unsure else fitting[0]
        far = self._far_ahead(settled or fitting[0])
        if not settled:
            example = f"{quoted(unsure[0])} fits both, and no other cell tells which"
            return Unclear("its dates could be day first or month first", example, fitting, bool(far))
        if far:
            return Unclear("its years have no century", far, lacks_century=True)
        return Read(settled, remark="read like the table's other dates" if unsure else "")

    def _months(self) -> Choice:
        forms = self.survey.trials["month"].forms
        days = [cell for form, cell in forms.items() if form.short_year and 0 < form.short_year % 100 <= 31]
        if len(days) == len(forms) and "month" not in name_words(self.name):
            example = f"{quoted(days[0])} could be a month of a year, or a day of a month"
            return Unclear("its months are unclear", example, ["month"])
        if far := self._far_ahead("month"):
            return Unclear("its years have no century", far, lacks_century=True)
        return Read("month")

    def _far_ahead(self, reading: str) -> str | None:
        soon = date.today().year + _YEARS_AHEAD
        for form, cell in {} if self.survey.latest_year else self.survey.trials[reading].forms.items():
            if soon < (year := form.short_year or 0) <= LATEST_YEAR:
                return f"{quoted(cell)} could be in {year - 100} or {year}"
        return None

    def _times(self, best: list[str]) -> Choice:
        clocks, durations = self.survey.trials["time"].forms, self.survey.trials["hours"].forms
        # 3:45 beside 1:02:03 is minutes and seconds. A clock would have had its noughts.
        is_uneven = len({form.has_seconds for form in clocks}) > 1 and any(f.is_changed for f in clocks)
        if "time" in best and (any(form.is_sure for form in clocks) or not is_uneven):
            return Read("time")
        if all(form.parts == 1 for form in durations):
            return Text()  # 100m may be a race.
        parts = {form.parts for form in durations if form.has_colons}
        if 2 not in parts:
            return Read("hours")
        return Read("minutes" if 3 in parts else "hours", keeps_text=True)


def _unclear_numbers(forms: dict[NumberForm, str], reading: str) -> Unclear | None:
    """Why cells that each read as a number may not be numbers of one kind."""
    units = {form.unit: cell for form, cell in forms.items() if form.unit or not form.is_zero}
    if "percent" not in units:  # Often only the first amount has its sign. But 0.5 may be 50%.
        units.pop("", None)
    if len(units) > 1:  # No reading is offered, as any would add up unlike things.
        both = " and ".join(map(quoted, list(units.values())[:2]))
        return Unclear("it mixes units", f"It has {both}. Give all its cells one unit")
    lettered = {form: cell for form, cell in forms.items() if len(form.scale) == 1}
    # 1.2K beside 950 is a multiple. 3.9 B beside 5.7 is a grade.
    are_multiples = {bool(form.scale) for form in forms if form.decimals} == {True}
    if lettered and not units and not are_multiples:
        example = f"{quoted(next(iter(lettered.values())))} may be a flat, or have a grade"
        return Unclear("its letters may not stand for multiples", example, ["text"], unlikely_reading=reading)
    if all(form.sign in ("()", "x-") and not form.unit and form.is_whole for form in forms):
        example = f"{quoted(next(iter(forms.values())))} may be a mark of another kind"
        return Unclear("its cells may not be negative numbers", example, ["text"], unlikely_reading=reading)
    return None
