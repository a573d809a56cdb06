"""What a load of spreadsheets did, laid out for people."""

from typing import TYPE_CHECKING

from nl2sql.cli.terminal import print_table, say, warn
from nl2sql.words import counted, one_line

if TYPE_CHECKING:
    from nl2sql.sheets.report import Loaded, LoadedTable


def print_loaded(loaded: "Loaded") -> None:
    for table in loaded.sheets:
        _print_table(table)
    if loaded.sheets:
        say("In every table, spaces around cells are trimmed, and empty cells are NULL.", dim=True)
    for warning in loaded.all_warnings():  # Last, so that they do not scroll away.
        warn(warning)


def _print_table(table: "LoadedTable") -> None:
    source = one_line(table.source + (f", sheet {table.sheet}" if table.sheet else ""))
    say(f"{table.name}: {counted(table.rows, 'row')}, from {source}", bold=True)
    rows = [
        (
            column.name,
            column.type + (f", in {column.unit}" if column.unit else ""),
            column.header if column.header != column.name else "",
            "; ".join(column.conversions),
        )
        for column in table.columns
    ]
    headings = ("column", "type", "header", "conversions")
    used = [number for number in range(len(headings)) if any(row[number] for row in rows)]
    print_table([headings[n] for n in used], [[row[n] for n in used] for row in rows])
    for note in table.notes:
        say(note)
    if table.non_ascii:
        say(f"Do these look right? {' | '.join(map(one_line, table.non_ascii))}")
        say("If not, name another encoding: nl2sql sources add FILE --encoding NAME", dim=True)
    say()
