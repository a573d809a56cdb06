"""`nl2sql audit`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nl2sql.cli import views
from nl2sql.cli.options import common_options, open_workspace
from nl2sql.cli.terminal import heading, indented, notice, print_json, say, warn
from nl2sql.files import is_same_file

if TYPE_CHECKING:
    from nl2sql.runlog.record import Run


@click.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--influence", is_flag=True, help="Measure which example shaped the answer.")
@click.option("--counterfactual", is_flag=True, help="Ask again without each example.")
@click.option("--verify", is_flag=True, help="Run the SQL again. Exits 1 if the result no longer holds.")
@click.option(
    "--rows",
    metavar="[FILE]",
    is_flag=False,
    flag_value="-",
    help="Write the records behind the result as CSV, to FILE or else to standard output. "
    "A FILE.xlsx gets a workbook.",
)
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Write the audit as one page.")
@click.option("--model", metavar="FILE", help="The recorded model's .gguf file, if it has moved.")
@click.option("--show-prompt", is_flag=True, help="Also print the prompt and the model's raw replies.")
@common_options
def audit(
    run_id: str | None,
    rows: str | None,
    html: Path | None,
    model: str | None,
    show_prompt: bool,
    as_json: bool,
    **checks: bool,
) -> None:
    """Show where an answer came from.

    RUN is a run's id, a unique start of one, or `last`, the default.
    """
    if run_id is None and rows and re.fullmatch("last|[0-9a-f]+", rows, re.IGNORECASE):
        run_id, rows = rows, "-"  # click has taken the run for the file.
    if model and not model.lower().endswith(".gguf"):
        raise click.UsageError("An audit uses the model that answered. --model only names its .gguf file.")
    workspace = open_workspace(model=model)
    if html:
        workspace.check_output(html)
    if rows and rows != "-":
        views.check_rows_file(workspace, rows)
    if html and rows and is_same_file(html, Path(rows)):
        raise click.UsageError("--rows and --html need a file each.")
    run = workspace.audit("last" if run_id is None else run_id, rows=bool(rows), **checks)

    is_csv = rows == "-" and not as_json
    if as_json:
        print_json(run)
    elif not is_csv and (any(checks.values()) or not (rows or html)):
        _print_run(run, is_brief=any(checks.values()), show_prompt=show_prompt)
    if (checks["influence"] or checks["counterfactual"]) and not run.examples:
        notice("No example had a part in this run, so there is no influence to measure.")
    if rows and run.records:
        for warning in run.records.warnings:
            warn(warning)
        if rows != "-" or is_csv:
            views.write_rows(workspace, run.records, rows)
    if html:
        from nl2sql.reports.pages import audit_page

        views.write_output(workspace, html, audit_page(run))
        notice(f"Wrote the audit to {html}.")
    if run.verification and not run.verification.holds:
        raise SystemExit(1)


def _print_run(run: "Run", *, is_brief: bool, show_prompt: bool) -> None:
    """A reader who asked for a check gets its findings last, with no trace text to scroll through."""
    from nl2sql.cli.audit_views import print_audit_results
    from nl2sql.reports.run_text import record_facts, steps_text

    if run.question or run.kind == "query":
        say(f"Question: {run.question}\n" if run.question else "A query typed by hand.")
    if run.chain:
        say("How it came about", bold=True)
        for link in run.chain:
            say(f"  {link.asked}  [run {link.run_id}]")
            say(indented(indented(link.answer or link.explanation or "")), dim=True)
        say(f"  {run.asked}\n")
    views.print_answer(run, with_examples=not run.influence_method)
    for example in [] if is_brief else run.examples:
        heading(f"Example {example.id}, as it was then")
        say(indented(example.text.rstrip()))
        for text in steps_text(example):
            say(f"  {text}", dim=True)
    for number, step in enumerate([] if is_brief else run.steps, 1):
        heading(f"Step {number}")
        say(indented(views.step_text(step)))
    if show_prompt:
        heading("Prompt")
        say(views.prompt_text(run))
        for number, reply in enumerate(run.replies, 1):
            heading(f"Raw reply {number}")
            say(indented(reply.text))
    if not is_brief:
        heading("Record")
        for name, fact in record_facts(run, hash_length=16).items():
            say(f"  {name:<12}{fact}")
    print_audit_results(run)
    if run.examples and run.status == "answered" and not (run.influence_method or is_brief):
        notice("\nSimilarity does not say which example the model followed. --influence measures that.")
