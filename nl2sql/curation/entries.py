"""Finding the records in a file of examples, test questions or predictions, whatever its format."""

import io
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from nl2sql.documents import parse_json, parse_yaml, plain_key, refuse_conflict, without_fence
from nl2sql.errors import InputError
from nl2sql.files import MEGABYTE, decode, read_bytes, read_text
from nl2sql.sheets.grid import Grid
from nl2sql.sheets.readers.delimited import split_lines
from nl2sql.sheets.readers.formats import starts_as_workbook
from nl2sql.sheets.readers.quoting import OPEN_QUOTE
from nl2sql.table_writing import from_plain_text
from nl2sql.tabular import ROWS_SEARCHED_FOR_HEADER, Row
from nl2sql.trace_file import read_traces

log = logging.getLogger(__name__)

MAX_IMPORT_BYTES = 50 * MEGABYTE
MAX_IMPORT_ROWS = 100_000

# Keys under which a file keeps its list of records.
_LISTS = (
    *("examples", "pairs", "data", "questions", "predictions"),
    *("df", "metadatas", "available_inject_prompts", "qa"),
)
_FRONT_MATTER = re.compile(r"\s*---[ \t]*(?:\r\n?|\n)(.*?[\r\n])---[ \t]*(?:[\r\n]|\Z)", re.DOTALL)
# A record or a trace with its place, or what is wrong with the record there.
Entry = tuple[str, Any] | InputError


@dataclass(frozen=True)
class Layout:
    """What one kind of file looks like."""

    is_header: Callable[[list[str]], bool]
    columns: str
    """What `is_header` looks for, in words."""
    preferred_list: str = ""
    """In a file that has this list, the others are ignored."""
    read_plain_text: Callable[[str, str], Iterator[Entry]] | None = None

    @property
    def no_header(self) -> str:
        return f"no row names the columns. The header needs {self.columns}."


def files_in(path: Path) -> list[Path]:
    """A file itself, or a folder's traces and pairs."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.suffix.lower() in (".md", ".txt"))
    if not files:
        raise InputError(f"The folder {path} holds no .txt traces and no .md pairs.")
    return files


def read_entries(path: Path, encoding: str, layout: Layout) -> list[Entry]:
    data, source = read_bytes(path, MAX_IMPORT_BYTES), str(path)
    if starts_as_workbook(data):
        from nl2sql.sheets.readers.workbooks import read_sheets, sheet_titles

        grids = read_sheets(data, source, sheet_titles(data, source))
        sheets = [sheet for _, grid in grids if (sheet := _sheet(grid, layout))]
        if not sheets:
            raise InputError(f"{path}: {layout.no_header}")
        entries: Iterator[Entry] = chain.from_iterable(sheets)
    else:
        text = without_fence(decode(data, source, encoding))
        entries = _text_entries(text, source, path.suffix.lower(), layout)

    found = list(islice(entries, MAX_IMPORT_ROWS + 1))
    if len(found) > MAX_IMPORT_ROWS:
        raise InputError(f"{path} has more than the limit of {MAX_IMPORT_ROWS:,} rows. Split it.")
    return found


def checks_text(path: Path) -> str:
    """That of a workspace's checks.jsonl, which need not exist."""
    text = read_text(path, MAX_IMPORT_BYTES) if path.exists() else ""
    refuse_conflict(text, str(path))
    return text


def _text_entries(text: str, source: str, suffix: str, layout: Layout) -> Iterator[Entry]:
    if not text.strip():
        return iter(())
    if suffix not in (".csv", ".tsv"):  # There, such a line may be part of a cell.
        refuse_conflict(text, source)
    is_yaml = suffix in (".yaml", ".yml")
    if not is_yaml and text.lstrip()[0] not in "[{":
        grid = split_lines(iter([io.StringIO(text, newline="").readlines()]), source)
        if sheet := _sheet(grid, layout):
            return sheet
    if suffix == ".txt" and re.search("(?im)^action ?:", text):
        return _trace_entries(text, source)
    if layout.read_plain_text and suffix in (".txt", ".sql") and text.lstrip()[0] not in "[{":
        return layout.read_plain_text(text, source)
    if suffix in (".json", ".jsonl", ".ndjson") or (not is_yaml and text.lstrip()[0] in "[{"):
        return _json_entries(text, source, layout)
    if suffix in (".csv", ".tsv"):
        raise InputError(f"{source}: {layout.no_header}")
    front_matter = None if is_yaml else _FRONT_MATTER.match(text)
    if front_matter:
        return iter([(source, parse_yaml(front_matter[1], source, 2))])
    return _document_entries(parse_yaml(text, source), source, layout)


def _trace_entries(text: str, source: str) -> Iterator[Entry]:
    try:
        yield from [(located.place, located) for located in read_traces(text, source)]
    except InputError as error:
        yield error


def _json_entries(text: str, source: str, layout: Layout) -> Iterator[Entry]:
    try:
        document = parse_json(text, source)
    except InputError:
        # JSON Lines, if any line is a whole record and the text is not one broken list or object.
        lines = re.split(r"\r\n|\r|\n", text)
        if text.lstrip()[0] == "[" or not any(re.fullmatch(r"\{.*\}\s*", line) for line in lines):
            raise
        return _line_entries(lines, source)
    return _document_entries(document, source, layout)


def _line_entries(lines: list[str], source: str) -> Iterator[Entry]:
    for number, line in enumerate(lines, 1):
        place = f"{source}, line {number}"
        try:
            if line.strip():
                yield place, parse_json(line, place)
        except InputError as error:
            yield error


def _document_entries(document: Any, source: str, layout: Layout) -> Iterator[Entry]:
    if isinstance(document, dict):
        lists = {plain_key(key): value for key, value in document.items() if plain_key(key) in _LISTS}
        if isinstance(lists.get("df"), str):  # Vanna's web API encodes its records twice.
            lists["df"] = parse_json(lists["df"], f"{source}, df")
        lists = {key: value for key, value in lists.items() if isinstance(value, list)}
        if layout.preferred_list in lists:
            lists = {layout.preferred_list: lists[layout.preferred_list]}
        if not lists:
            yield f"{source}, record 1", document
        for key, records in lists.items():
            yield from _document_entries(records, f"{source}, {key}", layout)
    elif isinstance(document, list):
        with suppress(TypeError):
            if len(document) == 10 and "db_connection_id" in document[0] and "id" in document[0]:
                log.warning("%s has 10 records, one page of Dataherald's API. There may be more.", source)
        # Among bare queries, which have only their place to go by, a null stands for a missing one.
        by_place = layout.read_plain_text and not any(isinstance(record, dict) for record in document)
        numbered = enumerate(document, 1)
        yield from (
            (f"{source}, record {n}", record) for n, record in numbered if record is not None or by_place
        )
    else:
        raise InputError(
            f"{source} is in no format that can be read: JSON Lines, JSON, YAML, trace text, or a "
            f"CSV, TSV or workbook table with {layout.columns}."
        )


def _sheet(grid: Grid, layout: Layout) -> Iterator[Entry] | None:
    """None unless one of its first rows is a header."""
    rows = (row for row in grid.rows if any(cell.strip() for cell in row.cells))
    header = next(
        (row for row in islice(rows, ROWS_SEARCHED_FOR_HEADER) if layout.is_header(row.cells)), None
    )
    return _sheet_entries(grid, header, rows) if header else None


def _sheet_entries(grid: Grid, header: Row, rows: Iterator[Row]) -> Iterator[Entry]:
    keys = [plain_key(cell) for cell in header.cells]
    if twice := next((key for key in keys if key and keys.count(key) > 1), None):
        raise InputError(f"{header.place}: two columns are called {twice!r}. Remove or rename one.")
    width = max(number for number, key in enumerate(keys, 1) if key)
    for row in rows:
        if [plain_key(cell) for cell in row.cells] == keys:
            continue  # The header again, where two files were joined.
        if any(cell.strip() for cell in row.cells[width:]):
            yield InputError(
                f"{row.place}: the row has more cells than the header has names. "
                'Put a cell that holds the separator in "straight double quotes".'
            )
            continue
        cells = [from_plain_text(cell) for cell in row.cells] + [""] * width
        if "trace" not in keys:  # Our own export keeps a cell's line ends exactly.
            cells = [re.sub("\r\n?", "\n", cell) for cell in cells]
        yield row.place, {key: cell for key, cell in zip(keys, cells, strict=False) if key}
    for doubt in grid.doubts:
        if doubt.code == OPEN_QUOTE:
            raise InputError(doubt.message)
        log.warning("%s", doubt.message)
