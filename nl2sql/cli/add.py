"""`nl2sql add`."""

import secrets
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nl2sql.cli import views
from nl2sql.cli.editor import TEMPLATE, edit_draft
from nl2sql.cli.options import UNRECORDED_RUN, common_options, intake_options, once, open_workspace
from nl2sql.cli.record import record_trace
from nl2sql.cli.terminal import print_json
from nl2sql.files import check_size, decode, read_text

if TYPE_CHECKING:
    from nl2sql.curation.intake import Added


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@once("--question", help="The example's question.")
@once("--sql", help="The query that answers it. With --run, the corrected query.")
@once("--run", metavar="RUN", help="Store a run that you approve of: its id, or `last`.")
@once("--record", metavar="QUESTION", help="Make a trace by running its steps, at a prompt or from a pipe.")
@click.option("--pin", is_flag=True, help="Show the examples to the model with every question.")
@intake_options
@common_options
def add(
    files: tuple[str, ...],
    question: str | None,
    sql: str | None,
    run: str | None,
    record: str | None,
    pin: bool,
    tags: tuple[str, ...],
    replace: bool,
    observations: bool,
    check: bool,
    encoding: str,
    as_json: bool,
) -> None:
    """Add examples.

    They come from trace files, standard input (-), --question with --sql, --run or --record. With none of
    these, your editor opens on a template.
    """
    typed = question is not None or sql is not None or run is not None
    if files and typed:
        raise click.UsageError("Give either trace files, or --question, --sql and --run.")
    if record is not None and (files or typed):
        raise click.UsageError("--record takes its steps from the prompt, so give no file, --sql or --run.")
    if run is None and (question is None) != (sql is None):
        raise click.UsageError("--question and --sql go together.")
    workspace = open_workspace()
    flags: dict[str, Any] = {"pinned": pin, "check": check, "replace": replace, "observations": observations}

    def store(*texts: tuple[str, str, str]) -> list["Added"]:
        return workspace.add_traces(texts, tags, **flags)

    if record is not None:
        recording = workspace.record(record, tags, resume=sys.stdin.isatty(), **flags)
        added = [record_trace(recording, encoding, as_json=as_json)]
    elif typed:
        lent = click.get_current_context().meta.pop(UNRECORDED_RUN, None)
        added = [workspace.add(question, sql, run=lent or run, tags=tags, **flags)]
    elif files:
        added = store(*(_read(file, encoding) for file in files))
    elif not sys.stdin.isatty() and (piped := _read("-", encoding))[0].strip():
        added = store(piped)
    else:
        draft = workspace.draft_file(f"new-{secrets.token_hex(3)}")
        resume = "Mend it there, then give that file to `nl2sql add`."
        added = (
            edit_draft(draft, TEMPLATE.encode(), lambda text: store((text, str(draft), "editor")), resume)
            or []
        )

    if as_json:
        print_json(added)
    else:
        for example in added:
            views.print_added(example)


def _read(file: str, encoding: str) -> tuple[str, str, str]:
    """The text, its source for messages, and its origin for the record."""
    from nl2sql.curation.entries import MAX_IMPORT_BYTES

    if file != "-":
        return read_text(Path(file), MAX_IMPORT_BYTES, encoding), file, f"file {Path(file).name}"
    data = sys.stdin.buffer.read(MAX_IMPORT_BYTES + 1)
    check_size(len(data), MAX_IMPORT_BYTES, "Standard input")
    return decode(data, "Standard input", encoding), "Standard input", "standard input"
