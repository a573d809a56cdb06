"""Changing the spreadsheets' settings in the text of nl2sql.toml, so that no line of the user's is lost."""

import difflib
import re
import tomllib
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import lru_cache, reduce
from operator import delitem, getitem
from typing import Any

import tomlkit

from nl2sql.documents import parse_toml, plain_key, validate
from nl2sql.settings import SETTINGS_FILE, Settings

_HEADER = re.compile(r"(?m)(?:^[ \t]*(?:#.*)?\n)*^[ \t]*\[.*\][ \t]*(?:#.*)?$")


class SettingsText:
    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._text: str = parse_toml(text.rstrip() + "\n", SETTINGS_FILE, tomlkit.parse).as_string()

    def __str__(self) -> str:
        return self._text.replace("\n", self._newline)

    def settings(self) -> Settings:
        return _read(self._text)

    def add_sources(self, sources: list[str]) -> None:
        self._edit(lambda document: _sources(document).extend(sources))

    def drop_sources(self, positions: Collection[int]) -> None:
        def drop(document: Any) -> None:
            for position in sorted(positions, reverse=True):
                del _sources(document)[position]

        self._edit(drop)

    def put(self, table: str, key: str | Sequence[str], value: object) -> None:
        """As a dotted line. A new heading would swallow the next line that the user pastes."""
        path = self._path(table, key)
        line = f"{tomlkit.key(path).as_string()} = {tomlkit.item(value).as_string()}\n"
        end = found.start() if (found := _HEADER.search(self._text)) else len(self._text)
        before, self._text = self._text, self._text[:end] + line + self._text[end:]
        with suppress(tomllib.TOMLDecodeError):
            tomllib.loads(self._text)
            return
        self._text = before  # The file has that setting, or a heading that it must go under.

        def put_inside(holder: Any) -> None:
            rest, inner = list(path), value
            while rest[1:] and rest[0] in holder:
                holder = holder[rest.pop(0)]
            for name in reversed(rest[1:]):
                inner = tomlkit.inline_table().add(name, inner)
            holder[rest[0]] = inner

        self._edit(put_inside)

    def drop(self, table: str, key: str | Sequence[str] = ()) -> None:
        """One setting goes. All of a table's are turned into comments, for the day that it comes back."""
        *path, last = self._path(table, key)
        self._edit(lambda document: delitem(reduce(getitem, path, document), last), keeps_lines=not key)

    def _path(self, table: str, key: str | Sequence[str]) -> list[str]:
        """As the user typed each part, if it is there."""
        holder, path = tomllib.loads(self._text), []
        for name in ("sheets", table, *([key] if isinstance(key, str) else key)):
            path.append(_spelling(holder, name))
            holder = holder.get(path[-1], {})
        return path

    def _edit(self, change: Callable[[Any], object], *, keeps_lines: bool = False) -> None:
        """tomlkit drops the comments in what it removes, so those lines are put back as comments."""
        document = tomlkit.parse(self._text)
        change(document)
        text = document.as_string()
        old, new, lines = self._text.split("\n"), text.split("\n"), list[str]()
        for tag, start, end, new_start, new_end in difflib.SequenceMatcher(
            None, old, new, False
        ).get_opcodes():
            for line in [] if tag == "equal" else old[start:end]:
                if (keeps_lines and line.strip()) or _comment(line) not in text:
                    lines.append(line if line.lstrip().startswith("#") else f"# {line}")
            lines += new[new_start:new_end]
        self._text = "\n".join(lines)


@lru_cache(1)
def _read(text: str) -> Settings:
    return validate(Settings, parse_toml(text, SETTINGS_FILE), SETTINGS_FILE)


def _comment(line: str) -> str:
    return "".join(re.sub(r""""(?:[^"\\]|\\.)*"|'[^']*'|(#.*)""", r"\1", line).partition("#")[1:])


def _spelling(mapping: Any, key: str) -> str:
    """The key as the user typed it, if it is there."""
    return next((own for own in mapping if plain_key(own) == plain_key(key)), key)


def _sources(document: Any) -> Any:
    """One source needs no brackets."""
    key = _spelling(document, "sources")
    if not isinstance(document[key], list):
        document[key] = [document[key].unwrap()]
    return document[key]
