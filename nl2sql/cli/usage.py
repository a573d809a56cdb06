"""`nl2sql examples usage`."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from nl2sql.cli import views
from nl2sql.cli.options import common_options, limit_option, open_workspace
from nl2sql.cli.terminal import notice, print_json, print_table, say
from nl2sql.errors import Nl2sqlError
from nl2sql.words import counted, one_line, shorten

if TYPE_CHECKING:
    from nl2sql.runlog.usage import ExampleUsage, UsageWithRuns
    from nl2sql.workspace import Workspace


@click.command()
@click.argument("example_id", metavar="[ID]", required=False)
@limit_option
@common_options
def usage(example_id: str | None, limit: int, as_json: bool) -> None:
    """Show how each example has been used, or the answers that one touched."""
    workspace = open_workspace()
    if example_id is None:
        (print_json if as_json else _print_all)(workspace.usage())
        return
    found = workspace.example_usage(example_id, limit)
    (print_json if as_json else _print_one)(found)
    if found.touched > limit:
        notice(f"These are the newest {limit:,} of {found.touched:,}. Raise --limit to see the others.")


def _note(found: "ExampleUsage") -> str:
    if found.question is None:
        return "removed"
    return "suspect" if found.suspect else "" if found.touched else "unused"


def _print_all(found: list["ExampleUsage"]) -> None:
    if not found:
        notice("No examples yet. `nl2sql add` stores one.")
        return
    rows = [
        (
            *(u.id, u.shown, f"{u.led:,} of {u.measured:,}" if u.measured else "", u.right, u.wrong),
            *(_note(u), shorten(one_line(u.question or ""), 60)),
        )
        for u in found
    ]
    print_table(["id", "shown", "led", "right", "wrong", "note", "question"], rows)
    notice("`led` counts only the answers whose influence is known. `right` and `wrong` are your marks.")


def _print_one(found: "UsageWithRuns") -> None:
    from nl2sql.reports.run_text import EFFECTS

    note = f" ({_note(found)})" if _note(found) else ""
    say(f"{found.id}{note}: {one_line(found.question or '')}".rstrip(": "), bold=True)
    say(
        f"It touched {counted(found.touched, 'answer')}: {found.right:,} marked right, "
        f"{found.wrong:,} wrong. It led {found.led:,} of the {found.measured:,} whose influence is known."
    )
    rows = [
        (*views.run_cells(run), EFFECTS.get(run.effect or "", ""), "earlier" if run.edited_since else "")
        for run in found.runs
    ]
    if rows:
        print_table(["run", "started", "status", "question", "influence", "version"], rows)


def mention_usage(workspace: "Workspace", example_id: str) -> None:
    """Changing an example does not change the answers that it has already shaped."""
    with suppress(Nl2sqlError):  # The change is made, whatever the state of the log.
        if touched := workspace.example_usage(example_id, 0).touched:
            listing = views.command("examples", "usage", example_id)
            notice(f"{example_id} touched {counted(touched, 'earlier answer')}. To review them: {listing}")
