"""`nl2sql add --record`: the prompt at which a trace is made."""

import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from nl2sql.cli import views
from nl2sql.cli.terminal import notice, say
from nl2sql.errors import InputError, Nl2sqlError
from nl2sql.files import decode_lines
from nl2sql.words import shorten

if TYPE_CHECKING:
    from nl2sql.curation.intake import Added
    from nl2sql.curation.recording import Recording

HELP = """\
  SELECT ...           Run a query. The last one is the answer
  tables               List the tables
  schema TABLE         Show a table's columns
  help TABLE [COLUMN]  Show its notes, or a column's values
  thought TEXT         Say why you take the next step
  answer TEXT          Word the answer, if you wish
  show, undo           Print the trace; take back the last line
  save, quit           Store it; leave it as a draft"""
_WORD = re.compile(r"/?(final answer|action input|sql[ _]query|[\w?-]+):?\s*(.*)", re.IGNORECASE | re.DOTALL)


def record_trace(recording: "Recording", encoding: str, *, as_json: bool) -> "Added":
    """Leaving without saving is an error, whose message says where the draft is."""
    session = _Session(recording, as_json)
    try:
        for line in session.typed() if sys.stdin.isatty() else _piped(encoding):
            if added := session.take(line):
                return added
            if session.has_quit:
                break
    except KeyboardInterrupt:
        pass
    except Nl2sqlError as error:
        say(f"Error: {error}", err=True)
    message = "Nothing was stored" + ("." if session.has_tried_saving else ", as there was no `save`.")
    if recording.draft.exists():
        message += f" Your steps are kept in {recording.draft}. To go on, run this command in a terminal."
        if recording.trace.sql and not recording.is_unfinished:
            message += f"\nTo store them as they are: {views.command('add', str(recording.draft))}"
    raise InputError(message)


def _piped(encoding: str) -> Iterator[str]:
    from nl2sql.trace import MAX_TRACE_BYTES

    for lines in decode_lines(sys.stdin.buffer, "Standard input", encoding, MAX_TRACE_BYTES):
        yield from map(str.rstrip, lines)


class _Session:
    def __init__(self, recording: "Recording", as_json: bool) -> None:
        self._recording, self._as_json = recording, as_json
        self._previous = ""
        """The last line that an indented one may go on with."""
        self._action = ""
        """That of an `Action:` line, until its `Action Input:` comes."""
        self._refused = ""
        self.has_quit = self.has_tried_saving = False

    def typed(self) -> Iterator[str]:
        from prompt_toolkit import PromptSession

        notice(HELP)
        if self._recording.is_resumed:
            notice("\nGoing on with your earlier draft.")
            self._show()
        prompt: PromptSession[str] = PromptSession()
        while True:
            try:
                yield prompt.prompt("record> ", default=self._refused).strip()
            except EOFError:
                return
            except KeyboardInterrupt:
                if prompt.default_buffer.text.strip():
                    self._recording.keep_unfinished(prompt.default_buffer.text)
                raise

    def take(self, line: str) -> "Added | None":
        if not line.strip() or line.startswith("#"):
            return None
        if line[0].isspace() and self._previous and not _is_command(line.strip()):
            self._recording.undo()
            line = f"{self._previous}\n{line.strip()}"
        self._refused = ""
        try:
            return self._obey(line.strip())
        except Nl2sqlError as error:
            say(f"Error: {error}", err=True)
            self._refused = self._previous
            return None

    def _obey(self, line: str) -> "Added | None":
        from nl2sql.trace import ACTIONS, QUERY

        (word, rest), recording, self._previous = _split(line), self._recording, ""
        if word == "action":
            word, rest = _split(rest)
            if word != "tables" and not rest:
                self._action = word
                return None
        elif word == "action-input":
            word = self._action or QUERY

        if word in ("quit", "exit"):
            self.has_quit = True
        elif word == "save":
            self.has_tried_saving = True
            return recording.save()
        elif word == "undo":
            recording.undo()
            self._show()
        elif word == "show":
            self._show()
        elif word in ("?", "help") and not rest:
            notice(HELP)
        elif word in ("thought", "answer", "final-answer"):
            (recording.think if word == "thought" else recording.conclude)(rest)
            self._previous = line
        else:
            # Any other line is tried as a query, so that it is kept, and stands in the way of `save`.
            action, given = (word, rest) if word in ACTIONS else (QUERY, line)
            self._previous = line
            try:
                say(recording.run(action, given), err=self._as_json)
            except Nl2sqlError as error:
                if word in (*ACTIONS, "select", "with"):
                    raise
                raise InputError(
                    f"{shorten(line, 40)!r} is no query and no command. Type ? for a list."
                ) from error
        return None

    def _show(self) -> None:
        from nl2sql.trace import write_body

        say(write_body(self._recording.trace).rstrip(), err=self._as_json)


def _split(line: str) -> tuple[str, str]:
    """A line's first word, in one spelling, and the rest."""
    found = _WORD.match(line)
    return (re.sub("[ _]", "-", found[1].lower()), found[2]) if found else ("", line)


def _is_command(line: str) -> bool:
    return _split(line) in [(word, "") for word in ("save", "undo", "show", "quit", "tables")]
