"""Finding the records in a file to import, whatever its format."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from nl2sql import tabular
from nl2sql.curation import sources
from nl2sql.curation.intake import Batch
from nl2sql.curation.records import NotAnExampleError, is_header, read_record
from nl2sql.documents import parse_json, parse_yaml, plain_key, without_fence
from nl2sql.errors import InputError
from nl2sql.files import MEGABYTE, decode, read_bytes

log = logging.getLogger(__name__)

MAX_IMPORT_BYTES = 50 * MEGABYTE
MAX_IMPORT_ROWS = 100_000

# Keys under which a file keeps its list of records.
_LISTS = ("examples", "pairs", "data", "df", "metadatas", "available_inject_prompts", "qa")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*(?:\r\n?|\n)(.*?[\r\n])---[ \t]*(?:[\r\n]|\Z)", re.DOTALL)
_NO_HEADER = "no row names the columns. The header needs a 'question' and a 'sql' column."
# A record with its place, or what is wrong with the record there.
Entry = tuple[str, Any] | InputError


def read_import(paths: Sequence[Path], encoding: str) -> Batch:
    batch = Batch()
    for path in paths:
        files = (
            sorted(p for p in path.iterdir() if p.suffix.lower() in (".md", ".txt"))
            if path.is_dir()
            else [path]
        )
        if not files:
            raise InputError(f"The folder {path} holds no .txt traces and no .md pairs.")
        for file in files:
            try:
                _read_file(file, encoding, batch)
            except InputError as error:
                if len(files) == len(paths) == 1:
                    raise
                batch.invalid.append(str(error))
    if not (batch.candidates or batch.invalid or batch.not_examples):
        raise InputError(f"There are no examples in {', '.join(map(str, paths))}.")
    return batch


def _read_file(path: Path, encoding: str, batch: Batch) -> None:
    data, source, origin = read_bytes(path, MAX_IMPORT_BYTES), str(path), f"import {path.name}"
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or password-protected Excel file. Save it as plain .xlsx or CSV.")
    if tabular.is_xlsx(data):
        sheets = tabular.read_xlsx(data, source, is_header)
        if not sheets:
            raise InputError(f"{path}: {_NO_HEADER}")
        entries: Iterator[Entry] = (entry for sheet in sheets for entry in _sheet_entries(sheet))
    else:
        text = without_fence(decode(data, source, encoding))
        has_actions = path.suffix.lower() == ".txt" and re.search("(?im)^action ?:", text)
        if has_actions and not tabular.read_delimited(text, source, is_header):
            traces = sources.from_texts([(text, source, origin)])
            batch.candidates += traces.candidates
            batch.invalid += traces.invalid
            return
        entries = _text_entries(text, source, path.suffix.lower())

    found = list(zip(entries, range(MAX_IMPORT_ROWS + 1), strict=False))
    if len(found) > MAX_IMPORT_ROWS:
        raise InputError(f"{path} has more than the limit of {MAX_IMPORT_ROWS:,} rows. Split it.")
    for entry, _ in found:
        try:
            if isinstance(entry, InputError):
                raise entry
            batch.candidates.append(read_record(entry[1], entry[0], origin))
        except NotAnExampleError as kind:
            batch.not_examples[str(kind)] += 1
        except InputError as error:
            batch.invalid.append(str(error))


def _text_entries(text: str, source: str, suffix: str) -> Iterator[Entry]:
    if not text.strip():
        return iter(())
    is_yaml = suffix in (".yaml", ".yml")
    if (
        not is_yaml
        and (sheet := tabular.read_delimited(text, source, is_header))
        and text.lstrip()[0] not in "[{"
    ):
        return _sheet_entries(sheet)
    if suffix in (".json", ".jsonl", ".ndjson") or (not is_yaml and text.lstrip()[0] in "[{"):
        return _json_entries(text, source)
    if suffix in (".csv", ".tsv"):
        raise InputError(f"{source}: {_NO_HEADER}" + " It may need --encoding utf-16." * ("\0" in text))
    front_matter = None if is_yaml else _FRONT_MATTER.match(text)
    if front_matter:
        return iter([(source, parse_yaml(front_matter[1], source, 2))])
    return _document_entries(parse_yaml(text, source), source)


def _json_entries(text: str, source: str) -> Iterator[Entry]:
    try:
        document = parse_json(text, source)
    except InputError:
        # JSON Lines, if any line is a whole record and the text is not one broken list or object.
        lines = re.split(r"\r\n|\r|\n", text)
        if text.lstrip()[0] == "[" or not any(re.fullmatch(r"\{.*\}\s*", line) for line in lines):
            raise
        return _line_entries(lines, source)
    return _document_entries(document, source)


def _line_entries(lines: list[str], source: str) -> Iterator[Entry]:
    for number, line in enumerate(lines, 1):
        place = f"{source}, line {number}"
        try:
            if line.strip():
                yield place, parse_json(line, place)
        except InputError as error:
            yield error


def _document_entries(document: Any, source: str) -> Iterator[Entry]:
    if isinstance(document, dict):
        lists = {plain_key(key): value for key, value in document.items() if plain_key(key) in _LISTS}
        if isinstance(lists.get("df"), str):  # Vanna's web API encodes its records twice.
            lists["df"] = parse_json(lists["df"], f"{source}, df")
        lists = {key: value for key, value in lists.items() if isinstance(value, list)}
        if not lists:
            yield f"{source}, record 1", document
        for key, records in lists.items():
            yield from _document_entries(records, f"{source}, {key}")
    elif isinstance(document, list):
        with suppress(TypeError):
            if len(document) == 10 and "db_connection_id" in document[0] and "id" in document[0]:
                log.warning("%s has 10 records, one page of Dataherald's API. There may be more.", source)
        yield from (
            (f"{source}, record {n}", record) for n, record in enumerate(document, 1) if record is not None
        )
    else:
        raise InputError(
            f"{source} is in no format that can be imported: JSON Lines, JSON, YAML, trace text, or a "
            "CSV, TSV or xlsx table with a 'question' and a 'sql' column."
        )


def _sheet_entries(sheet: tabular.Sheet) -> Iterator[Entry]:
    keys = [plain_key(cell) for cell in sheet.header.cells]
    if twice := next((key for key in keys if key and keys.count(key) > 1), None):
        raise InputError(f"{sheet.header.place}: two columns are called {twice!r}. Remove or rename one.")
    width = max(number for number, key in enumerate(keys, 1) if key)
    for row in sheet.rows:
        if [plain_key(cell) for cell in row.cells] == keys:
            continue  # The header again, where two files were joined.
        if any(cell.strip() for cell in row.cells[width:]):
            yield InputError(
                f"{row.place}: the row has more cells than the header has names. "
                'Put a cell that holds the separator in "straight double quotes".'
            )
            continue
        cells = [tabular.from_plain_text(cell) for cell in row.cells] + [""] * width
        if "trace" not in keys:  # Our own export keeps a cell's line ends exactly.
            cells = [re.sub("\r\n?", "\n", cell) for cell in cells]
        yield row.place, {key: cell for key, cell in zip(keys, cells, strict=False) if key}
