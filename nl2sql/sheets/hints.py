"""What a column may mean that its cells cannot show. Only the user can say, so these are asked."""

import re
from typing import Literal

import apsw

from nl2sql.settings import SheetSettings
from nl2sql.sheets.report import ADD, READINGS, LoadedColumn, LoadedTable
from nl2sql.sheets.values.columns import SourceColumn
from nl2sql.sql.text import quote_name
from nl2sql.words import name_words

# 1954 to 2064 and 2000 to 2036, as a spreadsheet counts days.
_SERIAL_DATES, _RECENT_DATES = (20_000, 60_000), (36_500, 50_000)
_EVENT = re.compile(r"\w{3,}ed|paid|sent|sold|due|start|end|from|to")
_DATE_WORDS = {"date", "dated", "day", "dob", "datum", "fecha", "timestamp", "born", "deadline"}
_DATE_ENDINGS = {"on", "at", "since", "until", "when"}


def on_columns(
    connection: apsw.Connection, table: LoadedTable, columns: list[SourceColumn], settings: SheetSettings
) -> None:
    for column in columns:
        loaded = column.outputs[-1].column
        if not column.key and (likelihood := _serial_dates(connection, table, loaded)):
            problem = f"{table.name}.{loaded.name} holds numbers that may be a spreadsheet's count of days."
            likely, other = ("serial-date", "number") if likelihood == "likely" else ("number", "serial-date")
            advice = f"If they are {'dates' if likelihood == 'likely' else 'amounts'}, {ADD}"
            options = [table.option(READINGS[how], ["columns", column.name], how) for how in (likely, other)]
            advice += f'{options[0].line}\n  If not, give "{other}" there.'
            table.raise_doubt("unclear_column", problem, advice, options, [loaded.name])
    first = table.columns[0]
    if "fill_down" not in settings.model_fields_set and _names_groups_once(connection, table, first):
        problem = f"{table.name}.{first.name} is empty in many rows, as if it named each group only once."
        options = [
            table.option("An empty cell means the one above it", ["fill_down"], [first.name]),
            table.option("An empty cell is just empty", ["fill_down"], []),
        ]
        advice = f"If an empty cell means the one above it, {ADD}{options[0].line}\n  If not, give [] there."
        table.raise_doubt("unclear_column", problem, advice, options, [first.name])


def _serial_dates(
    connection: apsw.Connection, table: LoadedTable, column: LoadedColumn
) -> Literal["likely", "possible"] | None:
    words = name_words(column.name)
    is_named_so = _DATE_WORDS.intersection(words) or _DATE_ENDINGS.intersection(words[-1:])
    is_event = _EVENT.fullmatch("".join(words[-1:])) and not column.conversions
    if not (is_named_so or is_event) or "per" in words or column.type == "TEXT" or column.unit:
        return None
    name = quote_name(column.name)
    sql = f"SELECT min({name}), max({name}), max({name} % 10) FROM {quote_name(table.name)}"
    [(least, most, unround)] = connection.execute(sql)
    low, high = _SERIAL_DATES if is_named_so else _RECENT_DATES
    if least is None or not low < least <= most < high:
        return None
    return "likely" if is_named_so else "possible" if unround else None


def _names_groups_once(connection: apsw.Connection, table: LoadedTable, column: LoadedColumn) -> bool:
    """As merged cells come out when a sheet is saved as text."""
    if column.type == "REAL" or len(table.columns) < 3:
        return False
    sql = f"SELECT {quote_name(column.name)} FROM {quote_name(table.name)} LIMIT 1000"
    cells = [cell for (cell,) in connection.execute(sql)]
    names = [cell for cell in cells if cell is not None]
    return len(set(names)) == len(names) > 1 and cells[0] is not None and 2 * len(names) <= len(cells)
