"""Asking questions and printing their answers, as `ask`'s flags say."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nl2sql.cli import views
from nl2sql.cli.terminal import notice, print_json, printable, say, warn

if TYPE_CHECKING:
    from nl2sql.runlog.record import Run
    from nl2sql.trace import Step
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

    def ask(self, question: str, after: "str | Run | None" = None) -> "Run":
        self._count_one_more()
        run = self.workspace.run(question, after=after, tags=self.tags, on_step=_show_step, log=self.logs)
        if run.follows:
            afresh = "/new starts afresh." if self.at_prompt else "To start afresh, ask it alone."
            notice(f"Taken as a follow-up: {run.question}\n{afresh}\n")
        elif after is not None:
            notice('Taken as a new question. To build on the answer before, begin with "and".\n')
        return run

    def correct(
        self,
        run: "str | Run",
        text: str | None = None,
        *,
        pick: int | None = None,
        drop: Sequence[str] = (),
        edit: dict[str, Any] | None = None,
    ) -> "Run":
        from nl2sql.revising.edit import edits_from

        self._count_one_more()
        return self.workspace.corrector(run, log=self.logs).correct(
            text, pick, edits_from(drop, edit), _show_step
        )

    def _count_one_more(self) -> None:
        self.asked += 1
        if self.csv and self.csv != "-":
            views.check_rows_file(self.workspace, self._numbered(self.csv))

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
            for text in filter(None, [run.change, run.explanation]):
                notice(text)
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


def _show_step(step: "Step") -> None:
    if step.source != "edited":  # It is the answer, which is about to be printed.
        notice(views.step_text(step, 300) + "\n")
