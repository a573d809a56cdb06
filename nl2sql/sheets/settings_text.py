"""Changing the spreadsheets' settings in the text of nl2sql.toml, so that no line of the user's is lost."""

import difflib
import json
import re
import tomllib
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import lru_cache
from typing import Any

import tomlkit

from nl2sql.documents import parse_toml, plain_key, validate
from nl2sql.errors import InputError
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

    def put(self, table: str, key: str, value: str | bool) -> None:
        """As a dotted line. A new heading would swallow the next line that the user pastes."""
        own = _spelling(_under(tomllib.loads(self._text), "sheets"), table)
        line = f"{tomlkit.key(['sheets', own, key]).as_string()} = {json.dumps(value, ensure_ascii=False)}\n"
        end = found.start() if (found := _HEADER.search(self._text)) else len(self._text)
        before, self._text = self._text, self._text[:end] + line + self._text[end:]
        with suppress(InputError):
            self.settings()
            return
        self._text = before  # The file has that setting, or a heading that it must go under.

        def put_inside(document: Any) -> None:
            sheets = _under(document, "sheets")
            if own in sheets:
                sheets[own][_spelling(sheets[own], key)] = value
            else:
                sheets[own] = tomlkit.inline_table().add(key, value)

        self._edit(put_inside)

    def drop(self, table: str, key: str | None = None) -> None:
        """One setting goes. All of a table's are turned into comments, for the day that it comes back."""

        def drop(document: Any) -> None:
            sheets = _under(document, "sheets")
            own = _spelling(sheets, table)
            if key:
                del sheets[own][_spelling(sheets[own], key)]
            else:
                del sheets[own]

        self._edit(drop, keeps_lines=not key)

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


def _under(mapping: Any, key: str) -> Any:
    return mapping.get(_spelling(mapping, key), {})


def _sources(document: Any) -> Any:
    """One source needs no brackets."""
    key = _spelling(document, "sources")
    if not isinstance(document[key], list):
        document[key] = [document[key].unwrap()]
    return document[key]
