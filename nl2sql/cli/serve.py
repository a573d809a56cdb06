"""`nl2sql serve`."""

from contextlib import suppress
from pathlib import Path

import click

from nl2sql.cli.options import MODEL_HELP, chosen_folder, folder_option, open_workspace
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
@click.option(
    "--read-only", is_flag=True, help="Let people ask, but not change data, notes, examples or marks."
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 64),
    default=1,
    show_default=True,
    help="How many questions a model server is to answer at once.",
)
@click.option(
    "--queue",
    "max_waiting",
    type=click.IntRange(0, 1000),
    default=8,
    show_default=True,
    help="How many more questions may wait for the model.",
)
@click.option("--model", metavar="NAME", help=MODEL_HELP)
@folder_option
def serve(
    host: str,
    port: int,
    other_names: tuple[str, ...],
    read_only: bool,
    jobs: int,
    max_waiting: int,
    model: str | None,
) -> None:
    """Serve a page for asking questions, and a JSON API.

    Outside a workspace, the first file that is dropped on the page makes one in the current folder.

    Open the address that it prints, which carries a new token each time. For a script, or to share the page
    with --host or --allow-host, set a token of your own in NL2SQL_TOKEN.
    """
    from nl2sql.settings import SETTINGS_FILE, is_server_model
    from nl2sql.web import server

    access = server.choose_access(host, other_names, read_only=read_only)
    root, chosen = _ready_folder(model, may_be_new=not read_only)
    if jobs > 1 and not is_server_model(chosen):
        raise InputError(
            "--jobs needs a model server, such as --model openai:NAME. A local model already uses every core."
        )
    listener = server.listen(host, port)
    # A later edit of the settings must not give each job a local model of its own.
    page = server.PageServer(root, {"model": chosen if jobs > 1 else model}, access, max_waiting, jobs)
    address = access.link(server.address_of(listener))
    say(f"Serving {root}{', read-only,' if read_only else ''} at {address}")
    if not (root / SETTINGS_FILE).exists():
        notice("It is no workspace yet. Drop a spreadsheet on the page to make it one.")
    if access.is_token_given:
        notice(f"The page asks for the token in {server.TOKEN_VARIABLE}.")
    if not server.is_loopback(host):
        warn("The token and the data cross the network unencrypted. Beyond one that you trust, add HTTPS.")
    notice("Ctrl-C stops it.")
    with suppress(KeyboardInterrupt):
        page.run_on(listener)


def _ready_folder(model: str | None, *, may_be_new: bool) -> tuple[Path, str | None]:
    """With its model. What is wrong is said here, and not to the first person who asks."""
    from nl2sql.settings import find_workspace, starting_folder
    from nl2sql.workspace import check_new

    try:
        find_workspace(chosen_folder())
    except InputError:
        if not (may_be_new and (folder := starting_folder(chosen_folder())).is_dir()):
            raise
        return folder, check_new(folder, model).model
    with open_workspace(model=model) as workspace:
        workspace.check_ready()
        return workspace.root, workspace.settings.model
