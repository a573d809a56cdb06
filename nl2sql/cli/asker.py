"""Asking questions and printing their answers, as `ask`'s flags say."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nl2sql.cli import views
from nl2sql.cli.terminal import notice, print_json, printable, say, warn

if TYPE_CHECKING:
    from nl2sql.runlog.record import Run
    from nl2sql.workspace import Workspace


@dataclass
class Asker:
    workspace: "Workspace"
    tags: Sequence[str]
    show_prompt: bool
    as_json: bool
    csv: str | None
    logs: bool
    at_prompt: bool = False
    asked: int = 0

    def ask(self, question: str) -> "Run":
        self.asked += 1
        if self.csv and self.csv != "-":
            views.check_rows_file(self.workspace, self._numbered(self.csv))
        return self.workspace.run(
            question,
            tags=self.tags,
            on_step=lambda step: notice(views.step_text(step, 300) + "\n"),
            log=self.logs,
        )

    def report(self, run: "Run") -> None:
        """Print the run. One with no answer then ends the command with status 1."""
        if self.show_prompt:
            say(
                (views.prompt_text(run) or "The model was not needed, so there is no prompt.") + "\n",
                err=self.as_json or self.csv == "-",
            )
        if self.as_json:
            print_json(run.as_answer())
        elif self.csv == "-":
            notice(f"{run.answer or run.reason} ({f'run {run.run_id}' if self.logs else 'not recorded'})")
            if run.explanation:
                notice(run.explanation)
            for warning in run.warnings:
                warn(warning)
        elif run.status != "failed":
            views.print_answer(run)
            views.print_footer(run, is_recorded=self.logs, at_prompt=self.at_prompt)
        if run.status == "failed":
            raise click.ClickException(printable(run.reason or ""))
        if run.status == "no_answer":
            raise SystemExit(1)
        if self.csv:
            views.write_rows(self.workspace, run, self._numbered(self.csv))

    def _numbered(self, target: str) -> str:
        """A later question's rows must not replace an earlier one's."""
        if target == "-" or self.asked == 1:
            return target
        return str(Path(target).with_stem(f"{Path(target).stem}-{self.asked}"))
