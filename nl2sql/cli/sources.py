"""`nl2sql sources`."""

from itertools import groupby
from typing import TYPE_CHECKING

import click

from nl2sql.cli import views
from nl2sql.cli.load_views import print_loaded
from nl2sql.cli.options import common_options, open_workspace
from nl2sql.cli.terminal import notice, print_json, print_table, say, warn
from nl2sql.cli.update_views import print_update
from nl2sql.words import counted, listed, one_line, shorten

if TYPE_CHECKING:
    from nl2sql.updates.reloading import Reloaded

_STATES = {
    "changed": "changed since the load",
    "new": "not loaded yet",
    "gone": "gone",
    "skipped": "left out by a setting",
    "output": "left out, as nl2sql wrote it",
}


@click.group()
def sources() -> None:
    """Add, list and remove a workspace's spreadsheets."""


@sources.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--encoding", metavar="NAME", help="The encoding of these text files alone.")
@common_options
def add(files: tuple[str, ...], encoding: str | None, as_json: bool) -> None:
    """Load more spreadsheets, or folders of them, all or none."""
    result = open_workspace().add_sources(*files, encoding=encoding)
    if as_json:
        print_json(result)
        return
    new = [table for table in result.sheets if table.name in result.added]
    print_loaded(result.model_copy(update={"sheets": new}))
    say(f"Added {counted(len(result.added), 'table')}: {listed(result.added, 20)}\n")
    views.print_joins(result.joins)
    fresh = [one.table for one in result.changed_tables if one.change == "added" or one.rows_added is None]
    _print_effects(result, [name for name in fresh if name in result.added])


@sources.command("list")
@common_options
def list_sources(as_json: bool) -> None:
    """List the files and their tables."""
    found = open_workspace().sources()
    if as_json:
        print_json(found)
        return
    rows = list[tuple[object, ...]]()
    for source in found:
        note = _STATES.get(source.state, "")
        rows += [(source.name, table.sheet or "", table.name, table.rows, note) for table in source.tables]
        rows += [] if source.tables else [(source.name, "", "", "", note)]
    headings = ("file", "sheet", "table", "rows", "note")
    used = [number for number in range(len(headings)) if any(row[number] != "" for row in rows)]
    print_table([headings[n] for n in used], [[row[n] for n in used] for row in rows])
    if any(source.state in ("changed", "new") for source in found):
        notice(f"To load what has changed: {views.command('reload')}")
    if gone := [source.name for source in found if source.state == "gone"]:
        notice(f"To remove what is gone: {views.command('sources', 'rm', *gone)}")


@sources.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@common_options
def rm(names: tuple[str, ...], as_json: bool) -> None:
    """Stop loading a file, a folder or a table. No file is deleted."""
    result = open_workspace().remove_source(*names)
    if as_json:
        print_json(result)
        return
    say(f"Removed {listed(result.removed or names, 20)}. No file was deleted.")
    _print_effects(result, result.removed)


@sources.command()
@click.argument("table", required=False)
@common_options
def aside(table: str | None, as_json: bool) -> None:
    """Show the rows that are in no table: titles, totals and notes."""
    rows = open_workspace().set_aside(table)
    if as_json:
        print_json(rows)
        return
    for name, own in groupby(rows, key=lambda row: row.table):
        say(name, bold=True)
        for row in own:
            cells = " | ".join(map(one_line, row.cells)).rstrip(" |")
            say(f"  {row.line:>6}  {row.reason:<9}  {cells}".rstrip())
    if not rows:
        notice("No row was set aside.")


def _print_effects(reloaded: "Reloaded", own: list[str]) -> None:
    """Everything was loaded again, so another file that had changed has been taken in too."""
    if others := [change for change in reloaded.changed_tables if change.table not in own]:
        names = {change.table for change in others}
        sheets = [table for table in reloaded.sheets if table.name in names]
        print_update(reloaded.model_copy(update={"sheets": sheets, "changed_tables": others, "warnings": []}))
    else:
        for answer in reloaded.changed_answers:
            effect = "no longer runs" if answer.error else "has changed"
            warn(f"A kept answer {effect}: {shorten(one_line(answer.question or answer.sql), 200)}")
    if reloaded.findings:
        views.print_problems(reloaded.findings)
