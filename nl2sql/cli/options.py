"""Options that several commands share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from nl2sql.files import DEFAULT_ENCODING

if TYPE_CHECKING:
    from nl2sql.workspace import Workspace

Command = TypeVar("Command", bound=Callable[..., Any])
MODEL_HELP = "A preset, a .gguf file, hf:OWNER/REPO[:FILE], ollama:NAME or openai:NAME."
RETRIEVAL_MODES = click.Choice(["masked", "plain", "static", "none"], case_sensitive=False)
# CSV under such a name would open as a damaged workbook.
UNWRITTEN_ENDINGS = (".xls", ".xlsm", ".xlsb", ".ods")
# The key in click's `meta` under which the interactive prompt lends its workspace to the commands it runs.
SHARED_WORKSPACE = "nl2sql.workspace"
# And under which it lends `add` a correction that `--no-log` has kept out of the log.
UNRECORDED_RUN = "nl2sql.unrecorded_run"


def _remember_folder(context: click.Context, _: click.Parameter, folder: str | None) -> None:
    if folder:
        context.meta["nl2sql.folder"] = folder


def chosen_folder() -> str | None:
    return click.get_current_context().meta.get("nl2sql.folder")


def open_workspace(**settings: Any) -> "Workspace":
    """The workspace, closed when the command ends."""
    from nl2sql.workspace import Workspace

    context = click.get_current_context()
    shared: Workspace | None = context.meta.get(SHARED_WORKSPACE)
    if shared and all(value is None for value in settings.values()):
        return shared
    return context.with_resource(Workspace(chosen_folder(), **settings))


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def once(name: str, **settings: Any) -> Callable[[Command], Command]:
    """An option that may not be repeated. click would keep the last, and drop the others without a word."""

    def only(_: click.Context, option: click.Parameter, given: tuple[str, ...]) -> str | None:
        if len(given) > 1:
            advice = " For a trace of several steps, use `add --record`." if name == "--sql" else ""
            raise click.UsageError(f"Give {name} only once.{advice}")
        return given[0] if given else None

    return click.option(name, multiple=True, callback=only, **settings)


folder_option = click.option(
    "-C",
    metavar="DIR",
    expose_value=False,
    callback=_remember_folder,
    shell_complete=click.Path(file_okay=False).shell_complete,
    help="The workspace's folder.",
)
common_options = _together(click.option("--json", "as_json", is_flag=True, help="Print JSON."), folder_option)
encoding_option = click.option(
    "--encoding", metavar="NAME", default=DEFAULT_ENCODING, help="The text's encoding, if not UTF-8."
)
tag_filter = click.option(
    "--tag", "tags", metavar="TAG", multiple=True, help="Only examples with this tag. Repeat to allow more."
)
check_option = click.option("--check/--no-check", default=True, help="Run each action on the database first.")
limit_option = click.option(
    "--limit", type=click.IntRange(1, 10**9), default=50, show_default=True, help="How many runs to list."
)
log_option = click.option("--no-log", is_flag=True, help="Record nothing, so there will be nothing to audit.")
csv_option = click.option(
    "--csv",
    metavar="[FILE]",
    is_flag=False,
    flag_value="-",
    help="Write every row as CSV, to FILE or else to standard output. A FILE.xlsx gets a workbook.",
)
retrieval_options = _together(
    click.option("-k", type=click.IntRange(0, 100), help="How many examples to use.  [default: up to 3]"),
    click.option(
        "--retrieval",
        type=RETRIEVAL_MODES,
        help="How to choose examples.  [default: masked]",
    ),
    tag_filter,
)
effort_option = click.option(
    "--effort",
    type=click.Choice(["low", "normal", "high"], case_sensitive=False),
    help="How many other queries to try: none, a few when in doubt, or a few always.  [default: normal]",
)
intake_options = _together(
    click.option("--tag", "tags", metavar="TAG", multiple=True, help="Give the examples this tag."),
    click.option("--replace", is_flag=True, help="Replace an example that asks the same question."),
    click.option("--observations", is_flag=True, help="Write real rows into the trace files."),
    check_option,
    encoding_option,
)


def text_and_csv(text: str | None, csv: str | None, as_json: bool) -> tuple[str | None, str | None]:
    """Sort out `--csv "text"`, where click has taken the command's argument for the file."""
    if (
        text is None
        and csv
        and csv != "-"
        and not csv.lower().endswith((".csv", ".xlsx", *UNWRITTEN_ENDINGS))
    ):
        text, csv = csv, "-"
    if csv == "-" and as_json:
        raise click.UsageError("--json and --csv cannot share standard output. Give --csv a file.")
    return text, csv
