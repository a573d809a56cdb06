"""Excel's xlsx, strict or not.

The XML is read directly: openpyxl cannot open strict files, and gives a formula or its value but not both;
python-calamine gives no formats, errors or hidden rows.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from functools import cache, cached_property
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser, fromstring
from zipfile import ZipFile

from openpyxl.utils import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from nl2sql.sheets.grid import Merged
from nl2sql.sheets.readers.number_formats import (
    BUILT_IN,
    LONGEST_DAYS,
    NumberFormat,
    days_of,
    read_format,
    read_moment,
    show_duration,
)
from nl2sql.sheets.readers.worksheet import LAST_COLUMN, Worksheet

_CHUNK_BYTES = 16_384
_TRUE = ("1", "true")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


class Xlsx:
    def __init__(self, archive: ZipFile, source: str) -> None:
        self._archive, self._source = archive, source
        self._names = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        main = dict(self._related("").values())["officeDocument"]
        book, related = fromstring(archive.read(main)), self._related(main)
        self._parts = dict(related.values())
        self._space = book.tag.removesuffix("workbook")  # Strict files differ in little else.
        self._sheets: dict[str, tuple[str, bool]] = {}
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
            kind, part = related.get(link, ("", ""))
            if kind == "worksheet":  # Rather than a chart.
                self._sheets[_unescape(sheet.attrib["name"])] = (
                    part,
                    sheet.get("state", "visible") != "visible",
                )
        options = {key: value for child in book for key, value in child.items()}
        self._epoch = MAC_EPOCH if options.get("date1904") in _TRUE else WINDOWS_EPOCH
        self._may_be_uncalculated = options.get("fullCalcOnLoad") in _TRUE or options.get("calcOnSave") == "0"

    def titles(self) -> list[str]:
        return list(self._sheets)

    def worksheets(self, titles: Collection[str | None]) -> Iterator[Worksheet]:
        for title, (part, is_hidden) in self._sheets.items():
            if title in titles:
                yield self._read(part, Worksheet(self._source, title, is_hidden=is_hidden))

    def _related(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the name of each part that this one links to."""
        folder, name = posixpath.split(part)
        related = {}
        for link in fromstring(self._archive.read(self._find(folder, f"_rels/{name}.rels"))):
            related[link.attrib["Id"]] = (
                posixpath.basename(link.attrib["Type"]),
                self._find(folder, link.attrib["Target"]),
            )
        return related

    def _find(self, folder: str, target: str) -> str:
        name = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
        return self._names.get(name.lower(), name)

    def _items(self, part: str, *lists: str) -> Iterator[Element]:
        """The children of these elements, a few at a time, so that the part is never held whole."""
        builder = TreeBuilder()
        top = builder.start("top", {})  # Gives a hold on the tree as it grows, with no call for each element.
        parser, tags = XMLParser(target=builder), {self._space + name for name in lists}
        with self._archive.open(part) as file:
            while True:
                parser.feed(data := file.read(_CHUNK_BYTES))
                if not data:
                    parser.close()
                for parent in [*top, *top.findall("*/*")]:
                    if parent.tag in tags:
                        whole = slice(-1 if data else None)
                        yield from parent[whole]
                        del parent[whole]
                if not data:
                    return

    def _has(self, kind: str) -> bool:
        return self._parts.get(kind, "").lower() in self._names

    @cached_property
    def _strings(self) -> list[str]:
        items = self._items(self._parts["sharedStrings"], "sst") if self._has("sharedStrings") else ()
        return list(map(self._text, items))

    @cached_property
    def _formats(self) -> dict[str | None, NumberFormat]:
        """By a cell's style, as the cell writes it."""
        plain = read_format("General", self._epoch)
        formats = defaultdict[str | None, NumberFormat](lambda: plain)
        if self._has("styles"):
            styles = fromstring(self._archive.read(self._parts["styles"]))
            codes = {str(number): code for number, code in BUILT_IN.items()}
            for own in styles.iterfind("{*}numFmts/{*}numFmt"):
                codes[own.attrib["numFmtId"]] = own.get("formatCode", "")
            for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                formats[str(number)] = read_format(codes.get(style.get("numFmtId", ""), ""), self._epoch)
        formats[None] = formats["0"]
        return formats

    def _text(self, item: Element) -> str:
        """Its runs of text, less any guide to their pronunciation."""
        text, run = self._space + "t", self._space + "r"
        pieces = [
            (child.text if child.tag == text else child.findtext(text)) or ""
            for child in item
            if child.tag in (text, run)
        ]
        return _unescape("".join(pieces))

    def _read(self, part: str, sheet: Worksheet) -> Worksheet:
        number, zeros, calculated = 0, list[tuple[int, int]](), set[int]()
        cell_tag, value_tag, formula_tag = (self._space + name for name in "cvf")
        for element in self._items(part, "cols", "sheetData", "mergeCells"):
            if not element.tag.endswith("row"):
                _lay_out(element, sheet)
                continue
            number, position, cells = int(element.get("r", number + 1)), -1, list[str]()
            for cell in element.findall(cell_tag):
                place = cell.get("r")
                position = _position(place.rstrip("0123456789")) if place else position + 1
                if not len(cell):
                    continue  # It has only a style.
                value = cell.findtext(value_tag)
                if cell[0].tag == formula_tag:
                    if value is None or not (value or cell.get("t") == "str"):
                        sheet.add_uncalculated(number, position)
                    elif value == "0" and self._may_be_uncalculated:
                        zeros.append((number, position))
                    else:
                        calculated.add(position)
                text = self._cell_text(cell, value, position, sheet)
                if position == len(cells):
                    cells.append(text)
                elif text:
                    cells += [""] * (position + 1 - len(cells))
                    cells[position] = text
            sheet.add_row(number, cells, is_hidden=element.get("hidden") in _TRUE)
        # Programs that cannot calculate store 0 for every formula. Beside other results, a 0 is a result too.
        for number, position in zeros:
            if position not in calculated:
                sheet.add_uncalculated(number, position)
        return sheet

    def _cell_text(self, cell: Element, value: str | None, position: int, sheet: Worksheet) -> str:
        kind = cell.get("t", "n")
        if not value:
            inline = cell.find(self._space + "is")
            return "" if inline is None else self._text(inline)
        if kind == "n":
            number = int(value) if value.isdigit() else float(value)
            return sheet.show(position, number, self._formats[cell.get("s")])
        if kind == "s":
            return self._strings[int(value)]
        if kind == "b":
            return str(value in _TRUE)
        if kind == "d":
            return _iso_text(value, self._formats[cell.get("s")], self._epoch)
        return _unescape(value)  # A formula's text, or an error such as #N/A.


def _iso_text(value: str, number_format: NumberFormat, epoch: datetime) -> str:
    """Strict files write even a duration as a time of day, or as a moment soon after the epoch."""
    if value.startswith(("P", "-P")):
        return show_duration(days_of(value))
    text = read_moment(value)
    moment = datetime.fromisoformat(text if "-" in text[:5] else f"{epoch:%Y-%m-%d} {text}")
    days = (moment.replace(tzinfo=None) - epoch) / timedelta(days=1)
    return (
        number_format.show(days)
        if number_format.is_time and not number_format.has_date and 0 <= days < LONGEST_DAYS
        else text
    )


def _lay_out(element: Element, sheet: Worksheet) -> None:
    if element.tag.endswith("mergeCell"):
        left, top, right, bottom = range_boundaries(element.attrib["ref"])
        if left and top and right and bottom:
            sheet.merged.append(Merged(top, left - 1, bottom, right - 1))
    elif element.get("hidden") in _TRUE:
        sheet.hidden_columns.update(
            range(int(element.attrib["min"]) - 1, min(int(element.attrib["max"]), LAST_COLUMN))
        )


@cache
def _position(letters: str) -> int:
    return column_index_from_string(letters) - 1


def _unescape(text: str) -> str:
    """XML cannot hold some characters, so a line end may be written _x000A_."""
    if "_x" not in text:
        return text
    units = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # An emoji takes two.
