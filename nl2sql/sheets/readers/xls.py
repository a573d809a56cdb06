"""Excel's old xls."""

import io
from collections.abc import Collection, Iterator
from typing import Any

import xlrd
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from nl2sql.sheets.grid import Merged
from nl2sql.sheets.readers.number_formats import BUILT_IN, NumberFormat, read_format
from nl2sql.sheets.readers.worksheet import Worksheet


class Xls:
    def __init__(self, data: bytes, source: str) -> None:
        self._source = source
        self._book = xlrd.open_workbook(
            file_contents=data, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
        )
        self._formats = [self._format(style.format_key) for style in self._book.xf_list]

    def titles(self) -> list[str]:
        return list(self._book.sheet_names())

    def worksheets(self, titles: Collection[str | None]) -> Iterator[Worksheet]:
        for title in filter(titles.__contains__, self.titles()):
            sheet = self._read(self._book.sheet_by_name(title))
            self._book.unload_sheet(title)
            yield sheet

    def _format(self, key: int) -> NumberFormat:
        own = self._book.format_map.get(key)
        code = (own and own.format_str) or BUILT_IN.get(key, "")
        return read_format(code, MAC_EPOCH if self._book.datemode else WINDOWS_EPOCH)

    def _read(self, page: Any) -> Worksheet:
        sheet = Worksheet(self._source, page.name, is_hidden=bool(page.visibility))
        sheet.merged = [Merged(top + 1, left, end, right - 1) for top, end, left, right in page.merged_cells]
        sheet.hidden_columns = {position for position, column in page.colinfo_map.items() if column.hidden}
        hidden = {index for index, row in page.rowinfo_map.items() if row.hidden}
        for index, row in enumerate(page.get_rows()):
            cells = [self._text(cell, position, sheet) for position, cell in enumerate(row)]
            sheet.add_row(index + 1, cells, is_hidden=index in hidden)
        return sheet

    def _text(self, cell: Any, position: int, sheet: Worksheet) -> str:
        if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            return sheet.show(position, cell.value, self._formats[cell.xf_index])
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code.get(cell.value, "#N/A"))
        return str(bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value)
