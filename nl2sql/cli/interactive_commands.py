"""The prompt's commands. Most run the command line's own on the last answer, and so take its flags."""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from nl2sql.cli import views
from nl2sql.cli.add import add
from nl2sql.cli.asker import Asker
from nl2sql.cli.audit import audit
from nl2sql.cli.correct import print_alternatives, print_clauses
from nl2sql.cli.options import UNRECORDED_RUN
from nl2sql.cli.runs import mark
from nl2sql.cli.terminal import notice, print_json, print_result, say, warn
from nl2sql.errors import InputError, StorageError, closest
from nl2sql.files import expand_home
from nl2sql.words import shorten

if TYPE_CHECKING:
    from nl2sql.runlog.correcting import Corrector
    from nl2sql.runlog.record import Answer, Run

COMMANDS = {
    "/sql": "Show the last answer's SQL.",
    "/audit": "Show where it came from. Takes the flags of `nl2sql audit`.",
    "/why": "Measure which example shaped it: /audit --influence.",
    "/right": "Mark it right.",
    "/wrong": "Mark it wrong.",
    "/correct": "Say what is wrong: /correct count each film once. Or give a query. Alone, it edits the SQL.",
    "/clauses": "List its clauses.",
    "/drop": "Drop one of them: /drop filter1.",
    "/pick": "Take another reading: /pick 1. Alone, it lists them.",
    "/new": "Start afresh, so that the next question follows up nothing. It may come on the same line.",
    "/save": "Keep it, or your correction, as an example. Takes --tag, --pin and --replace.",
    "/csv": "Write all its rows: /csv FILE. A FILE.xlsx gets a workbook.",
    "/help": "List these commands.",
    "/quit": "Leave.",
}
_OTHER_SPELLINGS = {"help": "/help", "?": "/help", "quit": "/quit", "exit": "/quit", "/exit": "/quit"}


@dataclass
class Conversation:
    asker: Asker
    run: "Run | None" = None
    before: "Run | None" = None
    """What the next question may follow up."""
    correction: "Answer | None" = None
    """A query that was typed in place of the run's."""
    corrected_sql: str = ""
    draft: str = ""
    """What the next prompt starts with."""

    def take(self, line: str) -> None:
        """Answer a question or carry out a command. `/quit` raises `EOFError`, as Ctrl-D does."""
        line = _OTHER_SPELLINGS.get(line.lower(), line)
        if not line.startswith("/"):
            self._ask(line)
            return
        name = line.split()[0]
        rest = line.removeprefix(name).strip()
        match name.lower():
            case "/sql":
                self._show_sql()
            case "/audit":
                self._invoke(audit, self._recorded().run_id, *_words(rest))
            case "/why":
                self._invoke(audit, self._recorded().run_id, "--influence", *_words(rest))
            case "/right" | "/wrong" as verdict:
                self._mark(verdict.removeprefix("/"))
            case "/correct" if rest and not self._corrector().is_query(rest):
                self._show(self.asker.correct(self._current(), rest))
            case "/correct":
                self._run_typed(rest)
            case "/clauses":
                print_clauses(self._corrector(), as_json=self.asker.as_json)
            case "/drop":
                self._show(self.asker.correct(self._current(), drop=rest.replace(",", " ").split()))
            case "/pick":
                self._pick(rest)
            case "/new":
                self.before = None
                self._ask(rest) if rest else notice("The next question starts afresh.")
            case "/save":
                self._save(_words(rest))
            case "/csv":
                self._write_csv(rest.strip("'\""))
            case "/help":
                say("\n".join(f"{name:<10}{job}" for name, job in COMMANDS.items()), err=True)
            case "/quit":
                raise EOFError
            case _:
                meant = "".join(f" Did you mean {other}?" for other in closest(name, COMMANDS, 1))
                raise InputError(f"There is no command {shorten(name, 40)}.{meant} /help lists them.")

    def _ask(self, question: str) -> None:
        # Forgotten first, so that after a Ctrl-C no command acts on the answer before.
        self.run = self.correction = None
        self._show(self.asker.ask(question, self._up_to_date(self.before)))

    def _show(self, run: "Run") -> None:
        self.run, self.correction = run, None
        self.before = self.before if run.status == "failed" else run
        self.asker.report(run)

    def _up_to_date(self, run: "Run | None") -> "Run | None":
        """With any mark that it has had since, if the log has it."""
        with suppress(InputError, StorageError):
            if run:
                run.mark = self.asker.workspace.audit(run.run_id).mark
        return run

    def _current(self) -> "Run":
        return self.before if self.correction and self.before else self._last()

    def _corrector(self) -> "Corrector":
        return self.asker.workspace.corrector(self._current(), log=self.asker.logs)

    def _pick(self, number: str) -> None:
        if not number:
            print_alternatives(self._corrector(), as_json=self.asker.as_json)
        elif re.fullmatch(r"[0-9]{1,9}", number):
            self._show(self.asker.correct(self._current(), pick=int(number)))
        else:
            raise InputError("Give the number of a reading, as in /pick 1.")

    def _last(self) -> "Run":
        if not self.run:
            raise InputError("There is no answer to work on. Ask a question first.")
        return self.run

    def _recorded(self) -> "Run":
        if not self.asker.logs:
            raise InputError("--no-log records nothing, so there is no run to audit or mark.")
        return self._last()

    def _result(self) -> "Answer":
        result = self.correction or self._last()
        if result.status != "answered":
            raise InputError("The last question got no answer. Say what you meant with /correct ...")
        return result

    def _written_sql(self) -> str:
        """The query as written, which is what an example keeps: it may use help.yaml's plain names."""
        return self.corrected_sql if self.correction else self._last().written_sql or ""

    def _invoke(self, command: click.Command, *arguments: str) -> None:
        given = [*arguments, "--json"] if self.asker.as_json else list(arguments)
        parent = click.get_current_context().find_root()
        with suppress(click.exceptions.Exit), command.make_context(command.name, given, parent) as context:
            command.invoke(context)

    def _show_sql(self) -> None:
        print_result(self.asker.as_json, {"sql": self._result().sql}, self._result().sql or "")

    def _mark(self, verdict: str) -> None:
        if self.correction and verdict == "right":
            raise InputError("That would mark the answer that you corrected. /save keeps the correction.")
        self._invoke(mark, self._recorded().run_id, verdict)

    def _run_typed(self, sql: str) -> None:
        before = self._written_sql()
        # The query goes back on the line to be edited, also when it fails.
        self.draft = f"/correct {sql or before}"
        if not sql:
            notice("Edit the query after /correct, or put what is wrong in its place. Then press Enter.")
            return
        self.before = self.asker.workspace.run_query(sql, log=self.asker.logs)
        self.before.question, self.correction = self._last().question, self.before.as_answer()
        self.corrected_sql, self.draft = sql, ""
        if self.asker.as_json:
            print_json(self.correction)
            return
        views.print_rows(self.correction)
        views.print_counted(self.correction)
        for warning in self.correction.warnings:
            warn(warning)
        notice("If these rows are right, /save keeps this query as an example.")

    def _save(self, flags: list[str]) -> None:
        self._result()  # Refuses a question that has no answer.
        run, sql = self._last(), f"--sql={self._written_sql()}"
        meta = click.get_current_context().meta
        meta.pop(UNRECORDED_RUN, None)
        if not self.asker.logs and run.corrects and not self.correction:
            source, meta[UNRECORDED_RUN] = ["--run", run.run_id], run
        elif not self.asker.logs:
            source = [f"--question={run.question}", sql]
        elif self.correction:
            source = ["--run", run.run_id, sql]
        elif self.asker.workspace.audit(run.run_id).mark == "wrong":
            raise InputError("That answer is marked wrong. /correct it first, or mark it /right.")
        else:
            source = ["--run", run.run_id]
        if self.correction and run.sql_source == "stored":
            source.append("--replace")
        self._invoke(add, *source, *flags)

    def _write_csv(self, file: str) -> None:
        if not file:
            raise InputError("Name a file, as in /csv rows.csv.")
        views.write_rows(self.asker.workspace, self._result(), str(expand_home(file)))


def _words(flags: str) -> list[str]:
    try:
        words = shlex.split(flags)
    except ValueError as error:
        raise InputError(f"{error} in: {flags}") from error
    # No shell has seen these words.
    return [str(expand_home(word)) if word.startswith("~/") else word for word in words]
