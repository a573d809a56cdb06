"""Printing. Everything passes through here, so that no text from data or a model can steer the terminal."""

import io
import json
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import click

from nl2sql.words import shorten

# Control characters, those that reverse the direction of text, and bytes that are not text.
_UNSAFE = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# The key in click's `meta` that a command with many results sets, to give each one line.
JSON_LINES = "nl2sql.json_lines"


def use_utf8_output() -> None:
    """Windows would write cp1252 to a file or a pipe. A terminal keeps its encoding, and escapes the rest."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def say(text: str = "", **style: Any) -> None:
    click.secho(printable(text), **style)


def notice(text: str) -> None:
    say(text, err=True, dim=True)


def warn(text: str, *, err: bool = True) -> None:
    say(f"Warning: {text}", err=err, fg="yellow")


def heading(text: str) -> None:
    say(f"\n{text}", bold=True)


def indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")


def print_json(value: Any) -> None:
    context = click.get_current_context(silent=True)
    indent = None if context and context.meta.get(JSON_LINES) else 2
    # `printable` writes its escapes as JSON does, so the value is unchanged.
    say(json.dumps(value, indent=indent, ensure_ascii=False, default=lambda it: it.model_dump(mode="json")))


def print_result(as_json: bool, value: Any, text: str) -> None:
    if as_json:
        print_json(value)
    else:
        say(text)


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], texts: Sequence[Sequence[str | None]] = ()
) -> None:
    """`texts` has each cell as a reader would write it."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object, shown: str | None = None) -> Text:
        if value is None:
            return Text("empty" if texts else "NULL", style="dim")
        text = printable(shorten(shown or str(value), 300)).replace("\n", "\\n")
        return Text(text, justify="right" if isinstance(value, int | float) else "left")

    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for column in columns:
        # An id is there to be copied, so it stays on one line.
        table.add_column(cell(column), overflow="fold", no_wrap=column in ("id", "run"))
    for number, row in enumerate(rows):
        table.add_row(*map(cell, row, texts[number] if texts else repeat(None)))
    width = max(shutil.get_terminal_size().columns, 8 * len(columns)) if sys.stdout.isatty() else 10_000
    Console(width=width).print(table, crop=False)
