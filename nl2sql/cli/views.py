"""Answers, runs and examples, laid out for people."""

import io
import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nl2sql.cli.options import UNWRITTEN_ENDINGS, chosen_folder
from nl2sql.cli.terminal import heading, indented, notice, print_table, printable, say, warn
from nl2sql.errors import InputError
from nl2sql.files import replacing, write_atomically
from nl2sql.words import counted, counted_rows, one_line, shorten

if TYPE_CHECKING:
    from nl2sql.curation.checking import ExampleProblem
    from nl2sql.curation.intake import Added, Report
    from nl2sql.doctor.report import ProposedJoin
    from nl2sql.examples.example import Match
    from nl2sql.runlog.audit_results import Records, Verification
    from nl2sql.runlog.record import Alternative, Answer, Run, RunSummary
    from nl2sql.trace import Step
    from nl2sql.workspace import Workspace

PRINTED_ROWS = 20


def command(*arguments: str) -> str:
    """A command that the user can paste, for the same workspace."""
    folder = chosen_folder()
    return shlex.join(["nl2sql", *(["-C", folder] if folder else []), *arguments])


def step_text(step: "Step", observation_length: int = 2000) -> str:
    from nl2sql.reports.run_text import step_source
    from nl2sql.trace import labelled, lines, write_action

    observation = labelled("Observation", shorten(step.observation, observation_length))
    return lines(step_source(step), write_action(step), observation)


def print_rows(answer: "Answer | Verification", limit: int | None = PRINTED_ROWS) -> None:
    print_table(answer.columns, answer.rows[:limit])
    _print_count(answer, limit)


def _print_count(answer: "Answer | Verification", limit: int | None) -> None:
    total = counted_rows(answer.rows, answer.truncated)
    if limit and len(answer.rows) > limit:
        total = f"the first {limit} of {total}; --csv gives all"
    say(f"({total})", dim=True)


def print_matches(matches: Sequence["Match"]) -> None:
    for match in matches:
        similarity = "  - " if match.similarity is None else f"{match.similarity:.2f}"
        say(f"  {similarity}  {one_line(match.question)}  [{match.id}{', pinned' if match.pinned else ''}]")
        if match.warnings:
            say(f"        It vouches for no answer. See {command('examples', 'show', match.id)}", dim=True)


def print_counted(answer: "Answer") -> None:
    if told := "\n".join(filter(None, [answer.explanation, answer.basis_text()])):
        heading("What was counted")
        say(indented(told))


def _print_confidence(run: "Run") -> None:
    from nl2sql.reports.confidence_text import band_text, doubt_text, record_text

    if band_text(run):
        heading("How sure")
        say(indented(f"{band_text(run)}. {record_text(run)}\n{doubt_text(run)}".strip()))


def print_alternatives(alternatives: Sequence["Alternative"]) -> None:
    if alternatives:
        heading("Other readings")
    for number, other in enumerate(alternatives, 1):
        say(f"  {number}. {other.difference}\n     That gives: {other.answer}")


def print_answer(answer: "Run", *, with_examples: bool = True) -> None:
    if answer.status != "answered":
        say(f"{'No answer' if answer.status == 'no_answer' else 'Failed'}. {answer.reason}", bold=True)
    elif answer.answer:
        say(answer.headline or answer.answer, bold=True)
    if answer.change and answer.status == "answered":
        heading("What changed")
        say(indented(answer.change))
    print_counted(answer)
    _print_confidence(answer)
    if answer.warnings:
        say()
    for warning in answer.warnings:
        warn(warning, err=False)
    print_alternatives(answer.alternatives)
    if answer.status == "answered":
        heading("Rows")
        rows = answer.rows[:PRINTED_ROWS]
        print_table(answer.labels or answer.columns, rows, answer.shown_rows(PRINTED_ROWS))
        _print_count(answer, PRINTED_ROWS)
    if answer.sql:
        heading("SQL")
        say(indented(answer.sql))
    if answer.examples and with_examples:
        is_reused = answer.sql_source in ("stored", "adapted")
        heading("Answered from this example" if is_reused else "Examples shown to the model, by similarity")
        print_matches(answer.examples)


def run_cells(run: "RunSummary") -> tuple[str, ...]:
    status = run.status + (f", {run.mark}" if run.mark else "")
    text = shorten(one_line(run.question or run.sql or ""), 100)
    return run.run_id, f"{run.started.astimezone():%Y-%m-%d %H:%M}", status, text


def print_footer(answer: "Answer", *, is_recorded: bool, at_prompt: bool) -> None:
    name = f"Run {answer.run_id}" if is_recorded else "Not recorded"
    say(f"\n{name}, {answer.usage.seconds:.1f} s.", dim=True)
    if answer.supported_by:
        say(f"Supported: your example {answer.supported_by} asks the same and runs the same query.")
    elif at_prompt and answer.status == "answered":
        say("Unverified: check what was counted. /save keeps it as an example, and /correct changes it.")
    elif at_prompt:
        say("Say what you meant after /correct, in words or as a query.")
    elif answer.status == "answered":
        say("Unverified: check what was counted before you rely on it.")
    if answer.supported_by or at_prompt or not is_recorded:
        return
    if answer.status == "answered" and answer.sql_source != "stored":
        say(f"  If it is right, keep it:  {command('add', '--run', answer.run_id)}", dim=True)
    correct = command("correct", answer.run_id)
    say(f'  To say what is wrong:     {correct} "..."', dim=True)
    if answer.alternatives:
        say(f"  Or take another reading:  {correct} --pick 1", dim=True)
    if answer.status == "answered":
        say(f"  Or edit a clause:         {correct}", dim=True)


def prompt_text(run: "Run") -> str:
    return "\n".join(
        f"[{part.role}: {part.example_id or part.kind}]\n{indented(part.text)}" for part in run.prompt
    )


def check_rows_file(workspace: "Workspace", target: str) -> None:
    """Before the work whose rows are to go there."""
    workspace.check_output(target)
    if (ending := Path(target).suffix.lower()) in UNWRITTEN_ENDINGS:
        raise InputError(f"Cannot write a {ending} file. End its name in .xlsx or .csv.")


def write_rows(workspace: "Workspace", answer: "Answer | Records", target: str) -> None:
    """As CSV, unless the file's name asks for a workbook."""
    if target != "-":
        check_rows_file(workspace, target)
        workspace.note_output(path := Path(target))
        with replacing(path) as scratch:
            if path.suffix.lower() == ".xlsx":
                with scratch.open("wb") as book:
                    workspace.write_xlsx(answer, book)
            else:
                with scratch.open("w", encoding="utf-8", newline="") as file:
                    workspace.write_csv(answer, file)
        notice(f"Wrote every row to {target}.")
    elif sys.stdout.isatty():
        text = io.StringIO()
        workspace.write_csv(answer, text)
        sys.stdout.write(printable(text.getvalue()))
    else:
        sys.stdout.reconfigure(newline="")  # type: ignore[union-attr]
        workspace.write_csv(answer, sys.stdout)


def write_output(workspace: "Workspace", path: Path, data: bytes) -> None:
    workspace.check_output(path)
    workspace.note_output(path)
    write_atomically(path, data)


def print_joins(joins: Sequence["ProposedJoin"]) -> None:
    if not joins:
        return
    say("By their values, these columns join one table to another:", bold=True)
    for join in joins[:PRINTED_ROWS]:
        say(f"  {join.join}: {join.loss()}")
    if len(joins) > PRINTED_ROWS:
        say(f"  and {len(joins) - PRINTED_ROWS:,} more, which `doctor` lists.")
    say(f"To keep them in help.yaml, with doctor's other proposals: {command('doctor', '--write')}\n")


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


def print_problems(problems: Sequence["ExampleProblem"]) -> None:
    for problem in problems:
        say(f"{problem.kind}: {problem.message}")
    failures = sum(problem.is_failure for problem in problems)
    say(
        f"Found {counted(failures, 'problem')}."
        if failures
        else "No example is broken, empty or in conflict."
    )
    if lesser := len(problems) - failures:
        say(f"See the {counted(lesser, 'warning')} above.")
