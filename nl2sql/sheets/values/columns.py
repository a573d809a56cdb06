"""From a column of a source to the one or more that the table gets for it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import count

from nl2sql.engines.base import Cell
from nl2sql.errors import InputError
from nl2sql.settings import SheetSettings
from nl2sql.sheets.grid import BETWEEN
from nl2sql.sheets.report import (
    LISTED,
    READINGS,
    Decision,
    Doubt,
    LoadedColumn,
    LoadedTable,
    Option,
    quoted,
    setting,
)
from nl2sql.sheets.values.choosing import Choice, Read, Text, Unclear
from nl2sql.sheets.values.converting import Converter
from nl2sql.sheets.values.dates import LATEST_YEAR, read_offset
from nl2sql.sheets.values.survey import DATES, Survey, Trial
from nl2sql.sql.plain_names import MAX_NAME_LENGTH
from nl2sql.words import counted

_ENDINGS = dict.fromkeys([*DATES, "month", "serial-date"], "date") | {"time": "time", "offset": "offset"}


def name_beside(name: str, reading: str) -> str:
    ending = _ENDINGS.get(reading, "number")
    return f"{name[: MAX_NAME_LENGTH - len(ending) - 1].rstrip('_')}_{ending}"


@dataclass
class Output:
    column: LoadedColumn
    values: Callable[[str], list[Cell]]
    """Of cells that are joined by `BETWEEN`."""
    help: list[str] = field(default_factory=list)
    """What the model and `db help` are told."""


class SourceColumn:
    def __init__(self, name: str, header: str, settings: SheetSettings) -> None:
        self.name, self.header = name, header
        self.key = next(
            (key for key in settings.columns if key.lower() in (name.lower(), header.lower())), ""
        )
        """Its entry in the `columns` setting."""
        self._is_set_itself = bool(self.key)
        self.key = self.key or next(
            (key for key, how in settings.columns.items() if key.lower() == name_beside(name, how).lower()),
            "",
        )
        self.survey = Survey(settings.columns.get(self.key), settings.missing, settings.latest_year)
        self.outputs: list[Output] = []

    def decide(self, choice: Choice, table: LoadedTable, noun: str, taken: set[str]) -> None:
        """Fill in `outputs`, and tell the table's report why. `taken` are names in use, in lower case."""
        own = LoadedColumn(name=self.name, header=self.header)
        # In text, NA may be Namibia.
        nulls = [mark for mark in self.survey.marks if mark in self.survey.missing]
        self.outputs = [Output(own, partial(_as_text, dict.fromkeys(["", *nulls])))]
        if isinstance(choice, Read):
            self._read(choice, table, noun, taken)
        elif isinstance(choice, Unclear):
            self._warn(choice, table)
        if isinstance(choice, Read | Text) and choice.remark:
            own.conversions.append(choice.remark)
        marks = [mark for mark in self.survey.marks if own.reading != "text" or mark in nulls]
        if told := [f"{quoted(mark)} ({counted(self.survey.marks[mark], 'cell')})" for mark in marks]:
            own.conversions.append(f"{', '.join(told)} → NULL")

    def has_withheld_values(self) -> bool:
        last = self.outputs[-1].column
        return last.type != "TEXT" and bool(self.survey.trials[last.reading].misfits)

    def _read(self, choice: Read, table: LoadedTable, noun: str, taken: set[str]) -> None:
        trial, text = self.survey.trials[choice.reading], self.outputs[0]
        if trial.misfits and self._is_set_itself:
            raise self._misfit_error(choice.reading, table.name, noun)
        if trial.misfits or choice.keeps_text or (self.key and not self._is_set_itself):
            read = self._add_beside(choice, trial, taken)
        else:
            converter = Converter(choice, trial, self.survey.marks)
            converter.describe(text.column)
            read = self.outputs[0] = Output(text.column, converter.values)

        if trial.misfits:
            strays = list(trial.strays.items())[:LISTED]
            listed = ", ".join(f"{quoted(cell)} ({noun} {line})" for cell, line in strays)
            table.notes.append(
                f"{self.name} keeps its text, and {read.column.name} has its values. That leaves "
                f"{counted(trial.misfits, 'row')} with none, such as {listed}."
            )
            read.help.append("NULL where that holds something else.")
        if choice.reading == "month":
            read.help.append("A month, as its first day.")
        elif choice.reading == "time" and not self.key:
            advice = f'If they are durations, set sheets.{table.name}.columns.{self.name} to "hours".'
            problem = f"{table.name}.{self.name} is read as times of day, which do not add up."
            options = [self._option(table, reading) for reading in ("time", "hours", "minutes")]
            table.decisions.append(Decision(problem=problem, options=options))
            message = f"{problem} {advice}"
            table.doubts.append(Doubt(code="unclear_column", message=message, columns=[self.name], use="sum"))
        elif choice.reading in DATES and any(form.has_offset for form in trial.forms):
            read.help.append("Local time.")
            self._add_beside(Read("offset"), Trial(read_offset), taken)

    def _add_beside(self, choice: Read, trial: Trial, taken: set[str]) -> Output:
        wanted = name_beside(self.name, choice.reading)
        name = next(one for n in count(1) if (one := f"{wanted}_{n}".removesuffix("_1")).lower() not in taken)
        taken.add(name.lower())
        column = LoadedColumn(name=name, header="", read_from=self.name)
        converter = Converter(choice, trial, self.survey.marks)
        converter.describe(column)
        self.outputs.append(Output(column, converter.values))
        return self.outputs[-1]

    def _misfit_error(self, reading: str, table: str, noun: str) -> InputError:
        cell, line = next(iter(self.survey.trials[reading].strays.items()))
        return InputError(
            f'{table}.{self.name} is set to "{reading}", but {noun} {line} has {quoted(cell)}. '
            "Mend the cell. Or, to keep the text and have its values beside it, change the setting to:"
            + setting(table, ["columns", name_beside(self.name, reading)], reading)
        )

    def _warn(self, unclear: Unclear, table: LoadedTable) -> None:
        self.outputs[0].column.conversions.append("kept as text: see the warning")
        problem = f"{table.name}.{self.name} is kept as text: {unclear.problem}."
        advice, options = "", [self._option(table, reading) for reading in unclear.readings]
        if unclear.unlikely_reading:
            advice = f'If they are numbers, the setting below must say "{unclear.unlikely_reading}". '
        if options:
            advice += f"Put {'the right one of these' if options[1:] else 'this'} in nl2sql.toml"
            advice += " and reload:" if options[1:] else " if it is right, and reload:"
            advice += "".join(option.line for option in options)
        if unclear.lacks_century:
            years = [
                table.option(f"No year is later than {year}", ["latest_year"], year)
                for year in (date.today().year, LATEST_YEAR)
            ]
            advice += "\n  Put the latest year that the table can have in nl2sql.toml, as one of these does:"
            # The century is asked for again once the order of the dates is settled.
            advice, options = advice + "".join(year.line for year in years), options or years
        others = [how for how in (unclear.unlikely_reading, "text") if how and how not in unclear.readings]
        options += [self._option(table, reading) for reading in others]
        table.ask(f"{problem} {unclear.example}.", advice, options)
        message = f"{problem} So it may compare, sort and add up wrongly. {Doubt.ADVICE}"
        table.doubts.append(Doubt(code="unclear_column", message=message, columns=[self.name], use="value"))

    def _option(self, table: LoadedTable, reading: str) -> Option:
        has_strays = reading in self.survey.trials and self.survey.trials[reading].misfits
        name = name_beside(self.name, reading) if has_strays else self.name
        return table.option(READINGS[reading], ["columns", name], reading)


def _as_text(nulls: dict[str, Cell], text: str) -> list[Cell]:
    cells = text.split(BETWEEN)
    return list(map(nulls.get, cells, cells)) if len(nulls) > 1 else [cell or None for cell in cells]
