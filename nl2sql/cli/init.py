"""`nl2sql init`."""

import os
import shlex

import click

from nl2sql.cli.options import chosen_folder, common_options
from nl2sql.cli.terminal import print_json, say
from nl2sql.words import counted


@click.command()
@click.argument("database", required=False)
@click.option("--demo", is_flag=True, help="Use a made-up games marketplace, with examples.")
@common_options
def init(database: str | None, demo: bool, as_json: bool) -> None:
    """Make a workspace for a SQLite file."""
    if demo == (database is not None):
        raise click.UsageError("Give either a DATABASE or --demo.")
    from nl2sql.workspace import init as make

    folder = chosen_folder()
    with make(folder or os.environ.get("NL2SQL_DIR") or ".", database, demo=demo) as workspace:
        tables = [table.name for table in workspace.database.tables()]
        if as_json:
            print_json(
                {"workspace": str(workspace.root), "database": workspace.settings.database, "tables": tables}
            )
            return
        say(f"Made a workspace in {workspace.root}, for a database of {counted(len(tables), 'table')}.")
        question = "Which genre has the most games?" if demo else f"How many rows are in {tables[0]}?"
        say(f"Next: nl2sql {f'-C {shlex.quote(folder)} ' if folder else ''}ask {shlex.quote(question)}")
