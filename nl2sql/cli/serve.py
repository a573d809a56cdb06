"""`nl2sql serve`."""

from contextlib import suppress
from functools import partial
from importlib import util

import click

from nl2sql.cli.options import MODEL_HELP, folder_option, open_workspace
from nl2sql.cli.terminal import notice, say, warn
from nl2sql.errors import InputError


@click.command()
@click.option("--host", metavar="ADDRESS", default="127.0.0.1", show_default=True, help="Where to listen.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 is any free one."
)
@click.option(
    "--allow-host",
    "other_names",
    metavar="NAME",
    multiple=True,
    help="Another name that people reach this server by. Repeat for more.",
)
@click.option("--read-only", is_flag=True, help="Let people ask, but not change examples or marks.")
@click.option(
    "--queue",
    "max_waiting",
    type=click.IntRange(0, 1000),
    default=8,
    show_default=True,
    help="How many questions may wait for the model.",
)
@click.option("--model", metavar="NAME", help=MODEL_HELP)
@folder_option
def serve(
    host: str, port: int, other_names: tuple[str, ...], read_only: bool, max_waiting: int, model: str | None
) -> None:
    """Serve a page for asking questions, and a JSON API.

    Open the address that it prints, which carries a new token each time. For a script, or to share the page
    with --host or --allow-host, set a token of your own in NL2SQL_TOKEN.
    """
    if not (util.find_spec("fastapi") and util.find_spec("uvicorn")):
        raise InputError(
            'The page needs FastAPI and uvicorn. In the folder of nl2sql\'s source, run: pip install ".[web]"'
        )
    from nl2sql.web import server
    from nl2sql.workspace import Workspace

    access = server.choose_access(host, other_names, read_only=read_only)
    workspace = open_workspace(model=model)
    # What is wrong is said here, and not to the first person who asks.
    workspace.check_ready()
    workspace.close()

    listener = server.listen(host, port)
    page = server.PageServer(partial(Workspace, workspace.root, model=model), access, max_waiting)
    address = access.link(server.address_of(listener))
    say(f"Serving {workspace.root}{', read-only,' if read_only else ''} at {address}")
    if access.is_token_given:
        notice(f"The page asks for the token in {server.TOKEN_VARIABLE}.")
    if not server.is_loopback(host):
        warn("The token and the data cross the network unencrypted. Beyond one that you trust, add HTTPS.")
    notice("Ctrl-C stops it.")
    with suppress(KeyboardInterrupt):
        page.run_on(listener)
