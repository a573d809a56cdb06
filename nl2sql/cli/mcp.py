"""`nl2sql mcp`."""

import re
import sys
from importlib.metadata import version
from importlib.util import find_spec

import click

from nl2sql.cli.options import MODEL_HELP, folder_option, log_option, open_workspace
from nl2sql.cli.terminal import notice
from nl2sql.errors import InputError


@click.command()
@click.option("--model", metavar="NAME", help=MODEL_HELP)
@click.option("--allow-add", is_flag=True, help="Let the assistant add examples, tagged unreviewed.")
@log_option
@folder_option
def mcp(model: str | None, allow_add: bool, no_log: bool) -> None:
    """Serve an assistant over MCP, on standard input and output.

    Rows of your data then go to that assistant.
    """
    if not find_spec("mcp") or _release_of("mcp") < (2, 4):
        raise InputError(
            "`nl2sql mcp` needs version 2.4 of the MCP SDK. Install nl2sql with its `mcp` extra, "
            "or run: pip install 'mcp>=2.4,<3'"
        )
    workspace = open_workspace(model=model)
    from nl2sql.mcp_server import serve

    if sys.stdin.isatty():
        notice("Waiting for an MCP client on standard input. A client starts this command itself.")
    serve(workspace, allow_add=allow_add, log=not no_log)


def _release_of(package: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version(package))[:2])
