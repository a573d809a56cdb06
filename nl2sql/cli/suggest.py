"""`nl2sql examples suggest`."""

import sys
from typing import TYPE_CHECKING

import click

from nl2sql.cli import views
from nl2sql.cli.options import common_options, open_workspace
from nl2sql.cli.terminal import indented, notice, print_json, say
from nl2sql.errors import QueryError

if TYPE_CHECKING:
    from nl2sql.examples.example import Example
    from nl2sql.workspace import Workspace


@click.command()
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, help="How many to show.")
@click.option("--keep", "kept", metavar="ID", multiple=True, help="Store this suggestion. Repeat for more.")
@click.option(
    "--review/--list", default=None, help="Ask about each, or only list them.  [default: ask in a terminal]"
)
@common_options
def suggest(limit: int, kept: tuple[str, ...], review: bool | None, as_json: bool) -> None:
    """Review examples written from your database, and keep the good ones."""
    workspace = open_workspace()
    if kept:
        added = workspace.keep_suggestions(*kept)
        if as_json:
            print_json(added)
        for one in [] if as_json else added:
            views.print_added(one)
        return
    found = workspace.suggest_examples(limit)
    if as_json:
        print_json(found)
    elif not found:
        notice("There is nothing to suggest that the store lacks.")
    elif review or (review is None and sys.stdin.isatty()):
        _review(workspace, found)
    else:
        for example in found:
            _show(example)
        notice("Keep one with `nl2sql examples suggest --keep ID`.")


def _show(example: "Example") -> None:
    say(f"{example.question}  [{example.id}]", bold=True)
    say(indented(example.sql or ""))


def _review(workspace: "Workspace", found: list["Example"]) -> None:
    for example in found:
        _show(example)
        try:
            say(indented(workspace.preview(example.sql or "")), dim=True)
        except QueryError as error:
            notice(f"Skipped. {error}")
            continue
        choice = click.prompt(
            "Keep it?", type=click.Choice(["y", "n", "q"], case_sensitive=False), default="n"
        )
        if choice == "q":
            return
        if choice == "y":
            views.print_added(workspace.keep_suggestions(example.id)[0])
        say("")
