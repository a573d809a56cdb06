"""The command line. Commands parse, call the workspace and print; heavy modules load only inside them."""

import atexit
import gc
import logging
from pathlib import Path
from typing import Any

import click

from nl2sql.cli import (
    add,
    ask,
    audit,
    correct,
    db,
    doctor,
    evaluate,
    examples,
    init,
    mcp,
    reload,
    report,
    runs,
    serve,
    sources,
)
from nl2sql.cli.options import folder_option
from nl2sql.cli.terminal import notice, printable, use_utf8_output
from nl2sql.errors import Nl2sqlError
from nl2sql.files import DISK_FULL, is_disk_full

# Otherwise Python searches every loaded module for garbage as it exits, a quarter of a short command's time.
atexit.register(gc.freeze)
# It also searches after every 700 new objects, which slows the imports and every batch of rows.
gc.set_threshold(50_000)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage())


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        use_utf8_output()
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        logger, handler = logging.getLogger("nl2sql"), _Notices()
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        try:
            return super().invoke(ctx)
        except Nl2sqlError as error:
            raise click.ClickException(printable(str(error))) from error
        except BrokenPipeError:
            raise  # click ends quietly when the reader, such as `head`, has gone.
        except OSError as error:
            message = DISK_FULL if is_disk_full(error, Path()) else str(error)
            raise click.ClickException(printable(message)) from error
        finally:
            logger.removeHandler(handler)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="nl2sql")
@folder_option
def main() -> None:
    """Ask a database questions in plain language, on your own machine.

    \b
    nl2sql init data.csv
    nl2sql ask "How many rows does each region have?"
    nl2sql correct last "leave out the cancelled ones"
    nl2sql add --run last
    """


for command in (
    *(
        init.init,
        reload.reload,
        doctor.doctor,
        add.add,
        ask.ask,
        correct.correct,
        ask.search,
        audit.audit,
        report.report,
        runs.runs,
    ),
    *(sources.sources, examples.examples, db.db, evaluate.evaluate, serve.serve, mcp.mcp),
):
    main.add_command(command)
