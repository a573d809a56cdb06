"""JSON and JSON Lines. Each key that any record has is a column, and so is each key of an object inside."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from decimal import Decimal
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from nl2sql.documents import parse_json
from nl2sql.errors import InputError
from nl2sql.files import MEGABYTE, read_lines, read_text, reading
from nl2sql.sheets.grid import Grid
from nl2sql.sheets.readers.delimited import MAX_LINE_LENGTH
from nl2sql.sheets.values.cells import kind_of
from nl2sql.tabular import Row
from nl2sql.words import as_text, shorten

MAX_JSON_BYTES = 100 * MEGABYTE
MAX_KEYS = 2000
MAX_LISTS = 100
MAX_DEPTH = 32

Key = tuple[str, ...]
"""With the keys of the objects around it."""
Numbered = Callable[[], Iterable[tuple[int, Any]]]
"""Records with their numbers. They are read twice: for the keys, and then for the cells."""


class _Number(str):
    """Every digit of a number, where a float would round."""

    __slots__ = ()


def json_titles(path: Path) -> list[str | None]:
    """None, unless the file holds several lists of records."""
    return [None] if _is_lines(path) else list(_document_grids(path))


def read_json(path: Path, titles: Collection[str | None]) -> Iterator[tuple[str | None, Grid]]:
    if _is_lines(path):
        yield None, _grid(as_text(path.name), "line", partial(_line_records, path))
    else:
        yield from ((title, grid) for title, grid in _document_grids(path).items() if title in titles)


def _is_lines(path: Path) -> bool:
    """By what it holds, as JSON Lines are often called .json, and the other way round."""
    with reading(path), path.open("rb") as file:
        start = file.read(MEGABYTE).replace(b"\0", b"")  # Brackets are then the same in UTF-16.
    if re.match(
        rb"[^\[{]*+[^\r\n]*[]}][ \t]*[\r\n]\s*[\[{]", start
    ):  # In one document, a comma would follow.
        return True
    return path.suffix.lower() != ".json" and not re.match(rb"[^\[{]*\[", start)


def _parse(text: str, place: str) -> Any:
    # NaN is not JSON, but Python writes it for a missing number.
    return parse_json(
        text, place, parse_float=_exact, parse_constant=lambda name: None if name == "NaN" else name
    )


def _exact(written: str) -> _Number:
    """One spelling for each number, so that 1.10 and 1e3 are not taken for codes."""
    if re.search(r"[eE][-+]?\d\d?$", written):
        written = f"{Decimal(written):f}"
    return _Number(
        written.rstrip("0").rstrip(".") if "." in written and "e" not in written.lower() else written
    )


def _line_records(path: Path) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(chain.from_iterable(read_lines(path, None, MAX_LINE_LENGTH)), 1):
        if line.strip():
            yield number, _parse(line, f"{path}, line {number}")


def _document_grids(path: Path) -> dict[str | None, Grid]:
    with reading(path):
        if path.stat().st_size > MAX_JSON_BYTES:
            raise InputError(
                f"{path} is larger than the limit of {MAX_JSON_BYTES // MEGABYTE} MB for JSON. "
                "Save it as JSON Lines or CSV, which have none."
            )
    source, document = as_text(path.name), _parse(read_text(path, MAX_JSON_BYTES), str(path))
    if isinstance(document, list):
        return {None: _grid(source, "record", partial(enumerate, document, 1))}
    values = dict(_flatten(document, source)) if isinstance(document, dict) else {}
    lists = {key: value for key, value in values.items() if _is_records(value)}
    if not lists:
        raise InputError(f'{path} holds no list of records, such as [{{"town": "Ash", "fines": 10}}].')
    if len(lists) > MAX_LISTS:
        raise InputError(f"{path} has more than the limit of {MAX_LISTS} lists of records, each a table.")
    others = shorten(", ".join(dict.fromkeys(as_text(key[0]) for key in values if key not in lists)), 200)
    grids: dict[str | None, Grid] = {}
    for key, records in lists.items():
        title = as_text(".".join(key))
        grid = _grid(
            f"{source}, {title}", "record", partial(enumerate, records, 1), _names_beside(key, values)
        )
        grid.notes += (
            [f"Only lists of records are loaded. Other values are under: {others}."] if others else []
        )
        grids[title if len(lists) > 1 else None] = grid
    return grids


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict | list) for item in value)


def _names_beside(key: Key, values: dict[Key, Any]) -> list[str]:
    """The header of a list of lists may be a list of its own, as in {"columns": [...], "data": [[...]]}."""
    first = values[key][0]
    found = [
        value
        for other, value in values.items()
        if other[:-1] == key[:-1]
        and isinstance(first, list)
        and _is_names(value)
        and len(value) == len(first)
    ]
    return found[0] if len(found) == 1 else []


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(type(item) is str for item in value)


def _grid(source: str, noun: str, records: Numbered, names: list[str] | None = None) -> Grid:
    grid = Grid(source, iter(()), noun=noun, has_keys=True)
    first = next((record for _, record in records() if record is not None), None)
    if isinstance(first, list):
        is_values = _is_names(first) and any(kind_of(item) in ("number", "date") for item in first)
        grid.has_keys = bool(names) or (_is_names(first) and not is_values)
        grid.notes += ["The first list is taken as the header."] if grid.has_keys and not names else []
        grid.rows = _list_rows(grid, chain([(0, names)] if names else [], records()))
    else:
        grid.rows = _object_rows(grid, records)
    return grid


def _list_rows(grid: Grid, records: Iterable[tuple[int, Any]]) -> Iterator[Row]:
    within = f"{grid.source}, {grid.noun}"
    for number, record in _of_kind(list, grid, records):
        yield Row(within, number, [_cell(value, position, grid) for position, value in enumerate(record)])


def _object_rows(grid: Grid, records: Numbered) -> Iterator[Row]:
    within, is_filled = f"{grid.source}, {grid.noun}", dict[Key, bool]()
    for _, record in _of_kind(dict, grid, records()):
        for key, value in _flatten(record, grid.source):
            if not is_filled.get(key):
                is_filled[key] = value is not None
        if len(is_filled) > MAX_KEYS:
            raise InputError(f"{grid.source} has more than the limit of {MAX_KEYS:,} keys, each a column.")
    # A null in place of an object is no column of its own.
    objects = {key[:end] for key in is_filled for end in range(1, len(key))}
    keys = [key for key in is_filled if is_filled[key] or key not in objects]
    positions = {key: position for position, key in enumerate(keys)}
    yield Row(within, 0, [as_text(".".join(key)) or "?" for key in keys])
    for number, record in _of_kind(dict, grid, records()):
        cells = [""] * len(keys)
        for key, value in _flatten(record, grid.source):
            if value is not None:
                cells[positions[key]] = _cell(value, positions[key], grid)
        yield Row(within, number, cells)


def _of_kind(kind: type, grid: Grid, records: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    for number, record in records:
        if isinstance(record, kind):
            yield number, record
        elif record is not None:
            expected = "a list, as the first is" if kind is list else 'an object, such as {"town": "Ash"}'
            raise InputError(f"{grid.source}, {grid.noun} {number}: each record must be {expected}.")


def _flatten(record: dict[str, Any], source: str, around: Key = ()) -> Iterator[tuple[Key, Any]]:
    if len(around) > MAX_DEPTH:
        raise InputError(f"{source} is nested deeper than the limit of {MAX_DEPTH} levels.")
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, source, (*around, name))
        else:
            yield (*around, name), value


def _cell(value: Any, position: int, grid: Grid) -> str:
    if isinstance(value, _Number) and "." in value:
        grid.stored_decimals.add(position)
    if value is None:
        return ""
    return as_text(value if isinstance(value, str) else _json_text(value, grid.source))


def _json_text(value: Any, source: str, depth: int = 0) -> str:
    """As `json.dumps`, which would put quotes around an exact number."""
    if depth > MAX_DEPTH:
        raise InputError(f"{source} is nested deeper than the limit of {MAX_DEPTH} levels.")
    if isinstance(value, _Number) or type(value) is int:
        return str(value)
    inner = partial(_json_text, source=source, depth=depth + 1)
    if isinstance(value, list):
        return f"[{', '.join(map(inner, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inner(key)}: {inner(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
