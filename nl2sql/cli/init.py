"""`nl2sql init`."""

import click

from nl2sql.cli import views
from nl2sql.cli.load_views import print_loaded
from nl2sql.cli.options import chosen_folder, common_options
from nl2sql.cli.terminal import print_json, say
from nl2sql.words import counted, shorten


@click.command()
@click.argument("given", metavar="[DATABASE | SPREADSHEET...]", nargs=-1)
@click.option("--demo", is_flag=True, help="Use a made-up games marketplace, with examples.")
@click.option("--encoding", metavar="NAME", help="The encoding of text files such as CSV, if not UTF-8.")
@common_options
def init(given: tuple[str, ...], demo: bool, encoding: str | None, as_json: bool) -> None:
    """Make a workspace for a database or for spreadsheets.

    DATABASE is a SQLite or DuckDB file, a postgresql:// address, or Parquet files or a folder of them. It is
    read where it lies. A SPREADSHEET is a CSV, TSV, xlsx, xls, ods, JSON or JSON Lines file, or a folder,
    whose JSON is left out. Spreadsheets are loaded into a private copy, with a table for each file or sheet.
    """
    if demo == bool(given):
        raise click.UsageError("Give either a DATABASE or spreadsheets, or --demo.")
    from nl2sql.settings import starting_folder
    from nl2sql.workspace import init as make

    folder = starting_folder(chosen_folder())
    with make(folder, given, demo=demo, encoding=encoding, quiet=True) as workspace:
        tables, loaded = [table.name for table in workspace.schema().tables], workspace.loaded()
        joins = workspace.propose_joins() if loaded.sheets else []
        if as_json:
            made = {"workspace": str(workspace.root), "database": workspace.settings.database}
            print_json(made | {"tables": tables} | dict(loaded) | {"joins": joins})
            return
        print_loaded(loaded)
        views.print_joins(joins)
        count, names = counted(len(tables), "table"), shorten(", ".join(tables), 200)
        say(f"Made a workspace in {workspace.root}, for a database of {count}: {names}")
        if demo:
            say(f"Next: {views.command('ask', 'Which genre has the most games?')}")
        elif tables:
            say(f"Next: {views.command('ask', f'How many rows are in {tables[0]}?')}")
            say(f"To find what in the data may mislead the model: {views.command('doctor')}")
