"""`nl2sql reload`."""

import click

from nl2sql.cli.options import common_options, open_workspace
from nl2sql.cli.terminal import print_json
from nl2sql.cli.update_views import print_update
from nl2sql.cli.views import print_problems


@click.command()
@click.option("--encoding", metavar="NAME", help="Use and remember another encoding for CSV and TSV files.")
@common_options
def reload(encoding: str | None, as_json: bool) -> None:
    """Take in refreshed data, say what it changed, and check the examples.

    Spreadsheets are loaded again, all or none. Exits 1 if an example is broken, empty or in conflict.
    """
    reloaded = open_workspace().reload(encoding=encoding)
    if as_json:
        print_json(reloaded)
    else:
        print_update(reloaded)
        print_problems(reloaded.findings)
    if any(finding.is_failure for finding in reloaded.findings):
        raise SystemExit(1)
