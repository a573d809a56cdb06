"""Streaming an xlsx workbook. A cell becomes the text that a CSV file of it would hold, but unrounded."""

import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from decimal import Decimal
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from nl2sql import tabular
from nl2sql.files import reading
from nl2sql.sheets.grid import Grid
from nl2sql.sheets.report import Lines
from nl2sql.words import as_text


class Workbook:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path, self._stack = path, stack
        self._book = self._open(formulas=True)
        self.titles: list[str] = [page.title for page in self._book.worksheets]

    def _open(self, *, formulas: bool) -> Any:
        with reading(self._path):
            file = self._stack.enter_context(self._path.open("rb"))
        return tabular.open_workbook(file, str(self._path), formulas=formulas)

    @cached_property
    def _calculated(self) -> Any:
        """Opened only for formulas. Read alone, it cannot tell one with no value from an empty cell."""
        return self._open(formulas=False)

    def is_hidden(self, title: str) -> bool:
        return bool(self._book[title].sheet_state != "visible")

    def grid(self, title: str) -> Grid:
        grid = Grid(f"{as_text(self._path.name)}, sheet {title}", iter(()))
        grid.rows = self._rows(title, grid)
        return grid

    def _rows(self, title: str, grid: Grid) -> Iterator[tabular.Row]:
        within, uncalculated, calculated = f"{grid.source}, row", Lines("row"), None
        with tabular.reading_xlsx(str(self._path)):
            for number, cells in enumerate(self._book[title].iter_rows(), 1):
                if formulas := [place for place, cell in enumerate(cells) if cell.data_type == "f"]:
                    calculated = calculated or enumerate(self._calculated[title].iter_rows(), 1)
                    cells = next(row for other, row in calculated if other == number)
                    if any(
                        cells[place].value is None and cells[place].data_type == "n" for place in formulas
                    ):
                        uncalculated.add(number)
                grid.stored_decimals.update(
                    n for n, cell in enumerate(cells) if isinstance(cell.value, float)
                )
                yield tabular.Row(within, number, [_text(cell) for cell in cells])
        if uncalculated:
            grid.warnings.append(
                f"{grid.source}: formulas in {uncalculated} were never calculated, so they are NULL. "
                "Open the workbook in a spreadsheet program, and save it."
            )


@contextmanager
def open_workbook(path: Path) -> Iterator[Workbook]:
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # Of styles and extensions that it leaves out.
        yield Workbook(path, stack)


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return value.replace("_x000D_", "\r")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' if value < timedelta() else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return tabular.cell_text(value)
    # Past 15 digits, a float has only the noise of binary fractions, which no spreadsheet shows.
    number = Decimal(f"{value:.15g}" if isinstance(value, float) else value)
    unit, padding = _read_format(cell.number_format)
    if unit == "%":
        return f"{number.scaleb(2):f}%"
    if padding and number == int(number) and number >= 0:
        digits = str(int(number)).zfill(padding.count("0"))
        if len(digits) == padding.count("0"):
            return padding.replace("0", "{}").format(*digits)
    return unit + (f"{number:f}" if abs(number.adjusted()) < 30 else f"{value:e}")


@cache
def _read_format(number_format: str) -> tuple[str, str]:
    """The unit that a number format shows, and its pattern if it pads a code with zeros."""
    first = number_format.split(";")[0]
    if "%" in re.sub(r'"[^"]*"|[\\_*].', "", first):  # In quotes, the sign does not multiply by 100.
        return "%", ""
    if re.fullmatch(r"00[0\\ -]*", first):
        return "", first.replace("\\", "")
    # [$€-407] is a currency with its locale, [$-409] is a locale alone, and _€ is a space of that width.
    currency = re.search(r"(?:US|[ACR])?\$|[€£¥₹]|USD|EUR|GBP|CHF", re.sub(r"\[\$|_.", "", first))
    return currency[0] if currency else "", ""
