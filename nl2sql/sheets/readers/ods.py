"""OpenDocument's ods, as LibreOffice saves it.

The XML is read directly: python-calamine gives none of its percentages, currencies, errors or merged cells.
"""

import re
from collections.abc import Collection, Iterator
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from openpyxl.utils.datetime import WINDOWS_EPOCH

from nl2sql.sheets.grid import Merged
from nl2sql.sheets.readers.number_formats import days_of, read_format, read_moment
from nl2sql.sheets.readers.worksheet import LAST_COLUMN, Worksheet

_OFFICE, _TABLE, _TEXT, _STYLE, _NUMBER = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "table", "text", "style", "datastyle")
)
_SPACES = {_TEXT + "s": " ", _TEXT + "tab": "\t", _TEXT + "line-break": "\n"}
_LONGEST_GAP = 100


class Ods:
    def __init__(self, archive: ZipFile, source: str) -> None:
        self._archive, self._source = archive, source
        self._styles: dict[str | None, Element] = {}
        self._column_styles: list[str | None] = []

    def titles(self) -> list[str]:
        return [
            element.attrib[_TABLE + "name"] for element in self._elements() if element.tag == _TABLE + "table"
        ]

    def worksheets(self, titles: Collection[str | None]) -> Iterator[Worksheet]:
        if "styles.xml" in self._archive.namelist():
            self._learn_styles(fromstring(self._archive.read("styles.xml")))
        sheet, number = None, 1
        for element in self._elements():
            if element.tag == _OFFICE + "automatic-styles":
                self._learn_styles(element)
            elif element.tag == _TABLE + "table":
                if sheet:
                    yield sheet
                sheet, number, self._column_styles = self._start(element, titles), 1, []
            elif sheet and element.tag == _TABLE + "table-column":
                self._add_columns(element, sheet)
            elif sheet:
                number += self._add_rows(element, number, sheet)
        if sheet:
            yield sheet

    def _elements(self) -> Iterator[Element]:
        """The styles, then each table as it starts, with its columns and rows. None is held for long."""
        table, parts = _TABLE + "table", {_TABLE + "table-row", _TABLE + "table-column"}
        depth = 0  # A chart or a link to another file has a table too, which is no sheet.
        with self._archive.open("content.xml") as file:
            for event, element in iterparse(file, ("start", "end")):
                if element.tag == table:
                    depth += 1 if event == "start" else -1
                    if event == "start" and depth == 1:
                        yield element
                elif event == "end" and (
                    (element.tag in parts and depth == 1) or element.tag == _OFFICE + "automatic-styles"
                ):
                    yield element
                    element.clear()

    def _learn_styles(self, parent: Element) -> None:
        for tag in (_STYLE + "style", _NUMBER + "time-style"):
            self._styles |= {style.get(_STYLE + "name", ""): style for style in parent.iter(tag)}

    def _start(self, table: Element, titles: Collection[str | None]) -> Worksheet | None:
        title, style = table.attrib[_TABLE + "name"], self._styles.get(table.get(_TABLE + "style-name"))
        is_hidden = style is not None and any(child.get(_TABLE + "display") == "false" for child in style)
        return Worksheet(self._source, title, is_hidden=is_hidden) if title in titles else None

    def _add_columns(self, column: Element, sheet: Worksheet) -> None:
        start = len(self._column_styles)
        end = min(start + _count(column, "columns-repeated"), LAST_COLUMN)
        self._column_styles += [column.get(_TABLE + "default-cell-style-name")] * (end - start)
        if _is_hidden(column):
            sheet.hidden_columns.update(range(start, end))

    def _add_rows(self, row: Element, number: int, sheet: Worksheet) -> int:
        """Rows or cells that are alike are written once, with a count. Returns that of the rows."""
        position, cells = 0, list[str]()
        for cell in row:
            times = _count(cell, "columns-repeated")
            if text := self._cell_text(cell, number, position, sheet):
                sheet.check_room(position + times)
                cells += [""] * (position - len(cells)) + [text] * times
                down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                if down * across > 1:
                    sheet.merged.append(Merged(number, position, number + down - 1, position + across - 1))
            position += times
        times = _count(row, "rows-repeated")
        sheet.check_room(len(cells) * times)
        for offset in range(times if cells else 0):
            sheet.add_row(number + offset, cells.copy(), is_hidden=_is_hidden(row))
        return times

    def _cell_text(self, cell: Element, number: int, position: int, sheet: Worksheet) -> str:
        kind, lines = cell.get(_OFFICE + "value-type"), cell.findall(_TEXT + "p")
        shown = "\n".join(map(_text, lines))
        if not (kind or lines) and cell.get(_TABLE + "formula"):
            sheet.add_uncalculated(number, position)
        if kind in (None, "string", "void") or re.match(
            "#[A-Z]|TRUE$|FALSE$", shown
        ):  # These may have a number too.
            return shown or cell.get(_OFFICE + "string-value", "")
        if kind == "boolean":
            return str(cell.get(_OFFICE + "boolean-value") == "true")
        if kind == "date":
            return read_moment(cell.attrib[_OFFICE + "date-value"])
        if kind == "time":
            value, code = days_of(cell.attrib[_OFFICE + "time-value"]), self._time_code(cell, position)
        else:
            value = float(cell.attrib[_OFFICE + "value"])
            code = "0%" if kind == "percentage" else _number_code(shown, cell.get(_OFFICE + "currency"))
        return sheet.show(position, value, read_format(code, WINDOWS_EPOCH))

    def _time_code(self, cell: Element, position: int) -> str:
        """The Excel format that means the same: a duration, or a time of day."""
        name = cell.get(_TABLE + "style-name") or next(
            iter(self._column_styles[position : position + 1]), None
        )
        for _ in range(len(self._styles)):
            if (style := self._styles.get(name)) is None:
                break
            if style.tag == _NUMBER + "time-style":
                wraps = style.get(_NUMBER + "truncate-on-overflow") != "false"
                return "h:mm" if wraps and style.find(_NUMBER + "hours") is not None else "[h]:mm"
            name = style.get(_STYLE + "data-style-name") or style.get(_STYLE + "parent-style-name")
        return "h:mm"


def _number_code(shown: str, currency: str | None) -> str:
    """The Excel format that would show a number so."""
    if currency:
        return f"[${currency}]0"
    if re.fullmatch(r"0\d[\d -]*|\d+(-\d+)+", shown):
        return re.sub(r"\d", "0", shown)
    return '0"{}"'.format(re.sub(r'[\d.,\s\'’"]+(E[-+]\d+)?', " ", shown))


def _text(element: Element) -> str:
    if element.tag in _SPACES:
        return _SPACES[element.tag] * min(int(element.get(_TEXT + "c", 1)), _LONGEST_GAP)
    return (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)


def _count(element: Element, name: str) -> int:
    return int(element.get(f"{_TABLE}number-{name}", 1))


def _is_hidden(element: Element) -> bool:
    return element.get(_TABLE + "visibility", "visible") != "visible"
