"""`nl2sql report`."""

from pathlib import Path

import click

from nl2sql.cli import views
from nl2sql.cli.options import common_options, open_workspace
from nl2sql.cli.terminal import indented, notice, print_json, say


@click.command()
@click.argument("run_ids", metavar="RUN...", nargs=-1, required=True)
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Write the sheet as one page.")
@click.option("--title", metavar="TEXT", help="The story's name, to head the sheet.")
@common_options
def report(run_ids: tuple[str, ...], html: Path | None, title: str | None, as_json: bool) -> None:
    """Make one fact-check sheet of the answers that a story uses.

    Each query is run again. Exits 1 if a figure no longer holds, or was marked wrong.
    """
    from nl2sql.reports.fact_check import verdict
    from nl2sql.reports.run_text import headline_text

    workspace = open_workspace()
    if html:
        workspace.check_output(html)
    sheet = workspace.report(run_ids, title=title)
    if as_json:
        print_json(sheet)
    for number, run in enumerate([] if as_json else sheet.figures, 1):
        say(f"{number}. {run.question or 'A query typed by hand'}  [run {run.run_id}]", bold=True)
        say(indented(f"{headline_text(run)}\n{verdict(run)}."))
    if html:
        views.write_output(workspace, html, sheet.html())
        notice(f"Wrote the sheet to {html}.")
    elif not as_json:
        notice("--html FILE writes the whole sheet, for an editor.")
    if not sheet.holds:
        raise SystemExit(1)
