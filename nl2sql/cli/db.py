"""`nl2sql db`: the model's four actions, by hand."""

from dataclasses import asdict

import click

from nl2sql.cli import views
from nl2sql.cli.options import common_options, csv_option, log_option, open_workspace, text_and_csv
from nl2sql.cli.terminal import notice, print_json, print_result, warn


@click.group()
def db() -> None:
    """Run the model's four actions by hand, read-only."""


@db.command()
@common_options
def tables(as_json: bool) -> None:
    """List the tables and views."""
    names = [table.name for table in open_workspace().schema().tables]
    print_result(as_json, names, "\n".join(names))


@db.command()
@click.argument("table")
@common_options
def schema(table: str, as_json: bool) -> None:
    """Show a table's columns and keys."""
    found = open_workspace().table(table)
    print_result(as_json, asdict(found), found.describe())


@db.command("help")
@click.argument("table")
@click.argument("column", required=False)
@common_options
def help_(table: str, column: str | None, as_json: bool) -> None:
    """Show help.yaml's notes, and a column's most common values."""
    text = open_workspace().help(table, column)
    print_result(as_json, {"table": table, "column": column, "help": text}, text)


@db.command()
@click.argument("sql", required=False, metavar="SQL")
@csv_option
@log_option
@common_options
def query(sql: str | None, csv: str | None, no_log: bool, as_json: bool) -> None:
    """Run one SELECT statement, and record it as a run."""
    from nl2sql.runlog.record import QueryResult

    sql, csv = text_and_csv(sql, csv, as_json)
    if sql is None:
        raise click.UsageError("Missing argument 'SQL'.")
    workspace = open_workspace()
    if csv and csv != "-":
        views.check_rows_file(workspace, csv)
    answer = workspace.query(sql, log=not no_log)
    if csv:
        views.write_rows(workspace, answer, csv)
    if as_json:
        print_json(QueryResult.model_validate(answer))
        return
    if not csv:
        views.print_rows(answer, limit=None)
    notice(f"{answer.explanation}\n{answer.basis_text()}")
    for warning in answer.warnings:
        warn(warning)
    notice("Not recorded." if no_log else f"Run {answer.run_id}.")
