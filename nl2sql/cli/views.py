"""Answers, runs and examples, laid out for people."""

import io
import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nl2sql.cli.options import chosen_folder
from nl2sql.cli.terminal import heading, indented, notice, print_table, printable, say, warn
from nl2sql.errors import InputError
from nl2sql.files import replacing
from nl2sql.words import counted, one_line, shorten

if TYPE_CHECKING:
    from nl2sql.curation.intake import Added, Report
    from nl2sql.examples.example import Match
    from nl2sql.runlog.record import Answer, Run
    from nl2sql.trace import Step
    from nl2sql.workspace import Workspace

PRINTED_ROWS = 20
_STEP_SOURCES = {
    "variant": "(another try by the model)",
    "mended": "(mended by nl2sql, without the model)",
    "stored": "(a stored example's query)",
    "adapted": "(a stored example's query, with this question's values)",
}


def step_text(step: "Step", observation_length: int = 2000) -> str:
    from nl2sql.trace import labelled, lines, write_action

    observation = labelled("Observation", shorten(step.observation, observation_length))
    return lines(_STEP_SOURCES.get(step.source, ""), write_action(step), observation)


def print_rows(answer: "Answer", limit: int | None = PRINTED_ROWS) -> None:
    print_table(answer.columns, answer.rows[:limit])
    total = "more than " * answer.truncated + counted(len(answer.rows), "row")
    if limit and len(answer.rows) > limit:
        total = f"the first {limit} of {total}; --csv gives all"
    say(f"({total})", dim=True)


def print_matches(matches: Sequence["Match"]) -> None:
    for match in matches:
        similarity = "  - " if match.similarity is None else f"{match.similarity:.2f}"
        say(f"  {similarity}  {one_line(match.question)}  [{match.id}{', pinned' * match.pinned}]")


def print_answer(answer: "Answer") -> None:
    if answer.status != "answered":
        say(f"{'No answer' if answer.status == 'no_answer' else 'Failed'}. {answer.reason}", bold=True)
    elif answer.answer:
        say(answer.answer, bold=True)
    for warning in answer.warnings:
        warn(warning, err=False)
    if answer.sql:
        heading("SQL")
        say(indented(answer.sql))
    if answer.status == "answered":
        heading("Rows")
        print_rows(answer)
    if answer.examples:
        is_reused = answer.sql_source in ("stored", "adapted")
        heading("Answered from this example" if is_reused else "Examples shown to the model, by similarity")
        print_matches(answer.examples)


def print_footer(answer: "Answer") -> None:
    say(f"\nRun {answer.run_id}, {answer.usage.seconds:.1f} s.", dim=True)
    if answer.supported_by:
        say(f"Supported: your example {answer.supported_by} asks the same and runs the same query.")
        return
    if answer.status == "answered":
        say("Unverified: check the SQL before you rely on it.")
    folder = chosen_folder()
    command = f"nl2sql {f'-C {shlex.quote(folder)} ' if folder else ''}add --run {answer.run_id}"
    if answer.sql_source == "stored":
        command += " --replace"
    elif answer.status == "answered":
        say(f"  If it is right, keep it:  {command}", dim=True)
    say(f'  To teach the right query: {command} --sql "SELECT ..."', dim=True)


def prompt_text(run: "Run") -> str:
    return "\n".join(
        f"[{part.role}: {part.example_id or part.kind}]\n{indented(part.text)}" for part in run.prompt
    )


def refuse_overwriting(workspace: "Workspace", path: Path) -> None:
    """An output file must not take the place of the database or of the workspace's own files."""
    own = [workspace.root / name for name in ("nl2sql.toml", "help.yaml", "runs.db", "embeddings.db")]
    if path.exists() and any(
        kept.exists() and path.samefile(kept) for kept in (workspace.database.path, *own)
    ):
        raise InputError(f"{path} is the database, or one of the workspace's own files. Name another file.")


def write_csv(workspace: "Workspace", answer: "Answer", target: str) -> None:
    if target != "-":
        refuse_overwriting(workspace, Path(target))
        with replacing(Path(target)) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            workspace.write_csv(answer, file)
        notice(f"Wrote every row to {target}.")
    elif sys.stdout.isatty():
        text = io.StringIO()
        workspace.write_csv(answer, text)
        sys.stdout.write(printable(text.getvalue()))
    else:
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
        workspace.write_csv(answer, sys.stdout)


def print_added(added: "Added") -> None:
    for warning in added.warnings:
        warn(warning)
    verb = {"added": "Added", "duplicate": "Already stored as", "replaced": "Replaced"}[added.outcome]
    say(f"{verb} {added.id}: {one_line(added.question)}")


def print_report(report: "Report") -> None:
    for problem in report.invalid:
        say(f"Skipped: {problem}", err=True)
    for warning in (warning for added in report.examples for warning in added.warnings):
        warn(warning)
    outcomes = Counter(added.outcome for added in report.examples)
    counts = {
        "replaced": outcomes["replaced"],
        "already stored": outcomes["duplicate"],
        "invalid": len(report.invalid),
    }
    others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
    say(f"{'Would add' if report.dry_run else 'Added'} {counted(outcomes['added'], 'example')}{others}.")
    if report.not_examples:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in report.not_examples.items())
        say(f"Left out, as they are not examples: {kinds}.")
