"""Streaming a CSV or TSV file."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

from nl2sql import tabular
from nl2sql.errors import InputError
from nl2sql.files import MEGABYTE, reading
from nl2sql.sheets.grid import Grid
from nl2sql.words import as_text

MAX_LINE_LENGTH = 2 * MEGABYTE
_SAMPLED_LINES = 100


def read_delimited(path: Path, encoding: str, separator: str | None) -> Grid:
    lines = _lines(path, encoding)
    sample = list(islice(lines, _SAMPLED_LINES))
    if sample:
        first = sample[0] = sample[0].removeprefix("\ufeff")
        if first.count("\0") > len(first) / 4 or first.startswith("SQLite format 3\0"):
            raise InputError(f"{path} is not a table of text. It may need --encoding utf-16.")
        if re.match(r'\s*(<[!?]?\w[^,;\t]*>|\[?\s*\{\s*"|[\[{]\s*$)', first):
            raise InputError(f"{path} holds a web page, XML or JSON, not a table. Download it again as CSV.")
        if first.startswith("```"):
            raise InputError(f"{path} starts with ```, as copied from a chat. Delete that line and its twin.")
        if told := re.fullmatch(r'"?sep=([^"\r\n])"?\s*', first, re.IGNORECASE):  # Excel's convention.
            separator, sample[0] = separator or told[1], "\n"
    usual = "\t" if path.suffix.lower() in (".tsv", ".tab") else ","
    separator = separator or _separator(sample, usual)
    rows = tabular.delimited_rows(chain(sample, lines), str(path), separator)
    return Grid(as_text(path.name), rows, separator, "line")


def _lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with reading(path), path.open(encoding=encoding, newline="") as file:
            for line in iter(partial(file.readline, MAX_LINE_LENGTH + 1), ""):
                if len(line) > MAX_LINE_LENGTH:
                    raise InputError(f"{path} has a line past the limit of {MAX_LINE_LENGTH:,} characters.")
                yield line
    except LookupError as error:
        raise InputError(f"--encoding: there is no text encoding called {encoding!r}.") from error
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            around = error.object[max(0, error.start - 20) : error.end + 20]
            near = f", near {around!r}".replace(" b", " ", 1)
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig')} text{near}. Save it as UTF-8, or name its "
            "encoding: --encoding cp1252 (Windows), mac-roman, utf-16, or latin-1, which refuses no file."
        ) from error


def _separator(sample: list[str], usual: str) -> str:
    """The one that gives the most rows of one width."""

    def fit(separator: str) -> tuple[int, bool, int]:
        widths = []
        with suppress(InputError):  # The sample may end inside a quoted cell.
            for row in tabular.delimited_rows(sample, "", separator):
                if "".join(row.cells).strip():
                    widths.append(len(row.cells))
        for width, count in Counter(width for width in widths if width > 1).most_common(1):
            below = widths[widths.index(width) :]
            is_table = 2 * sum(cells > 1 for cells in below) > len(below) and (count > 1 or widths[0] > 1)
            if is_table:
                # Cells often hold commas and seldom tabs, so a tab wins a tie.
                return count, separator == "\t", width
        return 0, separator == usual, 0

    # Of equals the first wins: decimal commas can make as many cells as the semicolons between them.
    return max(reversed(tabular.SEPARATORS), key=fit)
