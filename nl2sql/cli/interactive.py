"""`nl2sql ask` with no question: lines from a prompt or a pipe, one after another."""

import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import TYPE_CHECKING

import click

from nl2sql.cli.asker import Asker
from nl2sql.cli.interactive_commands import COMMANDS, Conversation
from nl2sql.cli.options import SHARED_WORKSPACE
from nl2sql.cli.terminal import JSON_LINES, notice, printable, say
from nl2sql.errors import Nl2sqlError, StorageError
from nl2sql.files import decode_lines
from nl2sql.progress import Cancellation, is_cancelled
from nl2sql.words import one_line

if TYPE_CHECKING:
    from nl2sql.runlog.record import Run
    from nl2sql.workspace import Workspace

GREETING = """\
Ask a question, then follow it up, as in "And in 2014?". /correct says what is wrong with an answer.
/help lists the commands. Ctrl-C stops a question, and Ctrl-D leaves."""
HISTORY_RUNS = 1000
MAX_LINE_LENGTH = 200_000
# A native module that is half imported cannot be imported again, and a callback from C swallows errors.
_NOT_TO_INTERRUPT = {
    "importlib._bootstrap",
    "nl2sql.models.weights",
    "nl2sql.models.decoding",
}


def take_questions(asker: Asker, after: "Run | None") -> None:
    click.get_current_context().meta.update({SHARED_WORKSPACE: asker.workspace, JSON_LINES: True})
    with suppress(EOFError):
        (_from_prompt if sys.stdin.isatty() else _from_pipe)(Conversation(asker, before=after))


def _carry_out(conversation: Conversation, line: str) -> bool:
    """Whether the line succeeded. An expected failure is printed, and ends nothing."""
    try:
        conversation.take(line)
    except BrokenPipeError:
        raise
    except (Nl2sqlError, OSError, click.ClickException) as error:
        if is_cancelled():
            raise KeyboardInterrupt from error
        message = error.format_message() if isinstance(error, click.ClickException) else error
        say(f"Error: {message}", err=True)
        return False
    except SystemExit as ending:
        return not ending.code
    return True


def _from_pipe(conversation: Conversation) -> None:
    asker, outcomes = conversation.asker, list[bool]()
    with suppress(EOFError):
        for line in _piped_lines():
            gap = "\n" if outcomes else ""
            say(f"{gap}> {line}", bold=True, err=asker.as_json or asker.csv == "-")
            outcomes.append(_carry_out(conversation, line))
    if not outcomes:
        raise click.UsageError("Give a QUESTION, or pipe in one a line. In a terminal, `ask` opens a prompt.")
    if not all(outcomes):
        raise SystemExit(1)


def _piped_lines() -> Iterator[str]:
    for lines in decode_lines(sys.stdin.buffer, "Standard input", None, MAX_LINE_LENGTH):
        yield from filter(None, map(str.strip, lines))


def _from_prompt(conversation: Conversation) -> None:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.history import InMemoryHistory
    from prompt_toolkit.output import create_output
    from prompt_toolkit.shortcuts import CompleteStyle

    asker = conversation.asker
    asker.at_prompt = True
    prompt: PromptSession[str] = PromptSession(
        [("bold", "ask> ")],
        history=InMemoryHistory(_earlier_questions(asker.workspace)),
        completer=WordCompleter(list(COMMANDS), sentence=True),
        complete_while_typing=False,
        complete_style=CompleteStyle.READLINE_LIKE,
        enable_suspend=True,
        output=create_output(sys.stderr),  # Standard output may be a file.
    )
    notice(GREETING + ("" if asker.logs else "\nNothing is recorded."))
    while True:
        line = ""
        try:
            draft, conversation.draft = conversation.draft, ""
            notice("")
            if line := prompt.prompt(default=printable(draft)).strip():
                with _stopped_by_ctrl_c():
                    _carry_out(conversation, line)
        except KeyboardInterrupt:
            notice("\nStopped." if line else "Ctrl-D or /quit leaves.")


def _earlier_questions(workspace: "Workspace") -> list[str]:
    """History is the log of runs, so that `--no-log` and `runs rm` leave no second copy of a question."""
    try:
        newest_first = [run.question for run in workspace.runs(HISTORY_RUNS) if run.question]
    except StorageError:  # Each answer says what is wrong with the log.
        return []
    return [printable(one_line(question)) for question in reversed(dict.fromkeys(newest_first))]


@contextmanager
def _stopped_by_ctrl_c() -> Iterator[None]:
    """Ctrl-C cancels the work, which llama.cpp hears at once, and also interrupts it where that is safe."""
    cancellation = Cancellation()

    def stop(_: int, frame: FrameType | None) -> None:
        cancellation.asked.set()
        running = {called.f_globals.get("__name__") for called, _ in traceback.walk_stack(frame)}
        if not running & _NOT_TO_INTERRUPT:
            raise KeyboardInterrupt

    usual = signal.signal(signal.SIGINT, stop)
    try:
        with cancellation.heeded():
            yield
    finally:
        signal.signal(signal.SIGINT, usual)
