"""The one reader of CSV and TSV text, for data and for imports."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from nl2sql.errors import InputError
from nl2sql.files import MEGABYTE, not_text, read_lines
from nl2sql.sheets.grid import Grid, Unsure
from nl2sql.sheets.readers.quoting import Splitter
from nl2sql.sheets.readers.separators import find_shape
from nl2sql.sheets.report import Lines
from nl2sql.tabular import Row
from nl2sql.words import as_text

MAX_LINE_LENGTH = 2 * MEGABYTE
_SAMPLED_LINES = 500
_SAMPLED_CHARACTERS = MEGABYTE


def read_delimited(path: Path, encoding: str, separator: str | None) -> Grid:
    batches = read_lines(path, encoding, MAX_LINE_LENGTH)
    lines = next(batches, [""])
    _refuse_other_text(lines[0], path, encoding)
    usual = "\t" if path.suffix.lower() in (".tsv", ".tab") else ","
    grid = split_lines(chain([lines], batches), as_text(path.name), usual, separator)
    if not codecs.lookup(encoding).name.startswith("utf"):
        grid.rows = _watch_for_utf8(grid.rows, grid, encoding)
    return grid


def split_lines(
    batches: Iterator[list[str]], source: str, usual: str = ",", separator: str | None = None
) -> Grid:
    """`usual` is the separator where the lines do not show one."""
    lines: list[str] = []
    for batch in batches:
        lines += batch
        if len(lines) >= _SAMPLED_LINES or sum(map(len, lines)) >= _SAMPLED_CHARACTERS:
            break
    first = lines[0].removeprefix("\ufeff")
    if told := re.fullmatch(r'"?sep=([^"\r\n])"?\s*', first, re.IGNORECASE):  # Excel's convention.
        separator, first = separator or told[1], "\n"
    lines[0] = first
    shape = find_shape("".join(lines[:_SAMPLED_LINES]), usual, separator)
    grid = Grid(source, iter(()), shape.separator, "line")
    if shape.is_one_column and any(shape.separator in line and line[0] != '"' for line in lines):
        grid.notes.append(
            f"The header has no {shape.separator!r}, so each line is one cell. Set `separator` to split it."
        )
    grid.rows = chain.from_iterable(Splitter(chain([lines], batches), grid, shape).batches())
    return grid


def _refuse_other_text(first: str, path: Path, encoding: str) -> None:
    if first.startswith(("SQLite format 3\0", "%PDF-")):
        raise InputError(f"{path} holds a database or a PDF, not a table of text.")
    if first.count("\0") > len(first) / 4:
        raise not_text(str(path), encoding, ", as it is full of zero bytes")
    if re.match(r"\s*<[!?]?\w[^,;\t]*>", first):
        raise InputError(f"{path} holds a web page or XML, not a table. Download or save it again as CSV.")
    if re.match(r'\s*(\[?\s*\{\s*"|[\[{]\s*$)', first):
        raise InputError(f"{path} holds JSON. Give it a name that ends in .json.")
    if first.startswith("```"):
        raise InputError(f"{path} starts with ```, as copied from a chat. Delete that line and its twin.")


def _watch_for_utf8(rows: Iterator[Row], grid: Grid, encoding: str) -> Iterator[Row]:
    """The encoding is remembered, and the next update of a file may be in another."""
    garbled, positions, has_others = Lines(grid.noun), set[int](), False
    for row in rows:
        if not (text := "".join(row.cells)).isascii():
            if _is_also_utf8(text, encoding):
                garbled.add(row.number)
                positions.update(n for n, cell in enumerate(row.cells) if not cell.isascii())
            else:
                has_others = True
        yield row
    if garbled:
        advice = (
            "Other lines do not, so save the whole file in one encoding."
            if has_others
            else "Run `nl2sql reload --encoding utf-8`, or, if other files need theirs, set this table's "
            '`encoding` to "utf-8".'
        )
        problem = f"read as {encoding}, but it looks like UTF-8, so letters such as é are garbled"
        message = f"{grid.source}, {garbled}: {problem}. {advice}"
        grid.doubts.append(
            Unsure("looks_like_utf8", message, frozenset(positions), "" if has_others else "utf-8")
        )


def _is_also_utf8(text: str, encoding: str) -> bool:
    """An encoding of one byte a letter hardly ever makes valid UTF-8 by chance."""
    try:
        data = text.encode(encoding)
        data.decode("utf-8")
    except UnicodeError:
        return False
    return len(data) == len(text)
