"""Adding entries to help.yaml, around the user's own text and comments."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError

from nl2sql.doctor.report import Entry
from nl2sql.errors import InputError
from nl2sql.files import read_text, write_atomically
from nl2sql.help import MAX_HELP_BYTES, ColumnHelp, Help, TableHelp, parse_help


def lacking(entries: Sequence[Entry], notes: Help) -> list[Entry]:
    """What the user wrote is never replaced. Of two entries for one place, the first counts."""
    firsts = {(entry.table, entry.column, entry.key): entry for entry in reversed(entries)}

    def is_lacking(e: Entry) -> bool:
        if e.key == "joins":
            return e.value not in notes.joins
        return firsts[e.table, e.column, e.key] is e and not getattr(holder_of(notes, e), e.key)

    return list(filter(is_lacking, entries))


def holder_of(notes: Help, entry: Entry) -> Any:
    table = notes.table(entry.table)
    return table.column(entry.column) if entry.column else table


def as_yaml(entries: Sequence[Entry]) -> str:
    return _merged("", entries) if entries else ""


def write_entries(path: Path, entries: Sequence[Entry]) -> None:
    before = read_text(path, MAX_HELP_BYTES) if path.exists() else "version: 1\n"
    try:
        after = _merged(before, entries)
        is_faithful = parse_help(after, str(path)) == _expected(parse_help(before, str(path)), entries)
    except (YAMLError, InputError):
        is_faithful = False
    if not is_faithful or not all(line.partition("#")[2].strip() in after for line in before.splitlines()):
        raise InputError(
            f"{path} is laid out in a way that cannot be added to safely, so it was left as it is. "
            "Copy the entries that `nl2sql doctor` prints into it."
        )
    write_atomically(path.resolve(), after.replace("\n", "\r\n" if "\r\n" in before else "\n").encode())


def _expected(notes: Help, entries: Sequence[Entry]) -> Help:
    notes.joins += [str(entry.value) for entry in entries if entry.key == "joins"]
    for entry in (entry for entry in entries if entry.key != "joins"):
        holder: Any = notes.tables.setdefault(_spelling(notes.tables, entry.table), TableHelp())
        if entry.column:
            holder = holder.columns.setdefault(_spelling(holder.columns, entry.column), ColumnHelp())
        setattr(holder, entry.key, entry.value)
    return notes


def _merged(text: str, entries: Sequence[Entry]) -> str:
    text = text.replace("\r\n", "\n")
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 10_000
    step = next((len(found[1]) for found in re.finditer(r"(?m)^( +)[^\s#-]", text)), 2)
    yaml.indent(mapping=step, sequence=step + 2, offset=step)
    loaded = yaml.load(text)
    # A file of nothing but comments loads as nothing.
    output, document = io.StringIO(), _as_mapping(loaded)
    output.write(text.rstrip() + "\n" if loaded is None and text.strip() else "")
    for entry in (entry for entry in entries if entry.key != "joins"):
        holder = document
        for key in ("tables", entry.table, *(("columns", entry.column) if entry.column else ())):
            key = _spelling(holder, key)
            holder[key] = _as_mapping(holder.get(key))
            holder = holder[key]
        holder[_spelling(holder, entry.key)] = entry.value
    if joins := [entry.value for entry in entries if entry.key == "joins"]:
        key = _spelling(document, "joins")
        if not isinstance(own := document.get(key), list):
            document[key] = [own] if own else []
        document[key].extend(joins)
    yaml.dump(document, output)
    return output.getvalue()


def _as_mapping(node: Any) -> Any:
    return node if isinstance(node, dict) else CommentedMap({} if node is None else {"about": node})


def _spelling(mapping: Any, key: str) -> Any:
    """The key as the user typed it, if it is there."""
    return next((own for own in mapping if str(own).strip().lower() == key.lower()), key)
