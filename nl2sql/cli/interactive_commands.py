"""The prompt's commands. Most run the command line's own on the last answer, and so take its flags."""

import shlex
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from nl2sql.cli import views
from nl2sql.cli.add import add
from nl2sql.cli.asker import Asker
from nl2sql.cli.audit import audit
from nl2sql.cli.runs import mark
from nl2sql.cli.terminal import notice, print_json, print_result, say, warn
from nl2sql.errors import InputError, closest
from nl2sql.files import expand_home
from nl2sql.words import shorten

if TYPE_CHECKING:
    from nl2sql.runlog.record import Answer, Run

COMMANDS = {
    "/sql": "Show the last answer's SQL.",
    "/audit": "Show where it came from. Takes the flags of `nl2sql audit`.",
    "/why": "Measure which example shaped it: /audit --influence.",
    "/right": "Mark it right.",
    "/wrong": "Mark it wrong.",
    "/correct": "Edit its SQL and run that. Or give a query: /correct SELECT ...",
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
    correction: "Answer | None" = None
    corrected_sql: str = ""
    draft: str = ""
    """What the next prompt starts with."""

    def take(self, line: str) -> None:
        """Answer a question or carry out a command. `/quit` raises `EOFError`, as Ctrl-D does."""
        line = _OTHER_SPELLINGS.get(line.lower(), line)
        if not line.startswith("/"):
            # Forgotten first, so that after a Ctrl-C no command acts on the answer before.
            self.run = self.correction = None
            self.run = self.asker.ask(line)
            self.asker.report(self.run)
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
            case "/correct":
                self._correct(rest)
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
            raise InputError("The last question got no answer. Give the query with /correct SELECT ...")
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

    def _correct(self, sql: str) -> None:
        before = self._written_sql()
        # The query goes back on the line to be edited, also when it fails.
        self.draft = f"/correct {sql or before}"
        if not sql:
            notice("Edit the query after /correct, then press Enter.")
            return
        self.correction = self.asker.workspace.query(sql, log=self.asker.logs)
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
        if not self.asker.logs:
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
