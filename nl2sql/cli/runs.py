"""`nl2sql audit` and `nl2sql runs`."""

from typing import TYPE_CHECKING

import click

from nl2sql.cli import views
from nl2sql.cli.options import common_options, open_workspace
from nl2sql.cli.terminal import heading, indented, notice, print_json, print_table, say
from nl2sql.words import one_line, shorten

if TYPE_CHECKING:
    from nl2sql.models.base import ModelIdentity
    from nl2sql.runlog.record import Run


@click.command()
@click.argument("run_id", metavar="[RUN]", default="last")
@click.option("--show-prompt", is_flag=True, help="Also print the prompt and the model's raw replies.")
@common_options
def audit(run_id: str, show_prompt: bool, as_json: bool) -> None:
    """Show where an answer came from.

    RUN is a run's id, a unique start of one, or `last`, the default.
    """
    run = open_workspace().audit(run_id)
    if as_json:
        print_json(run)
        return
    say(f"Question: {run.question}\n" if run.kind != "query" else "A query typed by hand.")
    views.print_answer(run)
    for example in run.examples:
        heading(f"Example {example.id}, as it was then")
        say(indented(example.text.rstrip()))
    for number, step in enumerate(run.steps, 1):
        heading(f"Step {number}")
        say(indented(views.step_text(step)))
    if show_prompt:
        heading("Prompt")
        say(views.prompt_text(run))
        for number, reply in enumerate(run.replies, 1):
            heading(f"Raw reply {number}")
            say(indented(reply.text))
    _print_record(run)


def _model_text(model: "ModelIdentity") -> str:
    server = f" at {model.path}" * ("://" in model.path)
    return model.name + server + f", SHA-256 {model.sha256[:16]}" * bool(model.sha256)


def _print_record(run: "Run") -> None:
    usage = run.usage
    tokens = f"{usage.evaluated_tokens:,} read, {usage.generated_tokens:,} written"
    count = "" if run.settings.get("k") is None else f"k = {run.settings['k']}, "
    facts = {
        "Run": f"{run.run_id}, {run.started.astimezone():%Y-%m-%d %H:%M:%S %Z}, {usage.seconds:.1f} s",
        "Status": f"{run.status}, {run.support}" + (f" by {run.supported_by}" if run.supported_by else ""),
        "Marked": run.mark,
        "Model": run.model and _model_text(run.model),
        "Retrieval": run.embedder and f"{run.settings['retrieval']}, {count}{run.embedder}",
        "Not shown": ", ".join(run.dropped_examples),
        "First try": 0 < len(run.first_examples) < len(run.examples)
        and f"saw only {', '.join(run.first_examples)}",
        "Tokens": run.model and tokens,
        "Database": f"{run.settings['database']}, fingerprint {(run.data_fingerprint or 'unknown')[:16]}",
        "Result": run.result_sha256 and f"SHA-256 {run.result_sha256[:16]}",
    }
    heading("Record")
    for name, fact in facts.items():
        if fact:
            say(f"  {name:<12}{fact}")


@click.group()
def runs() -> None:
    """The log of questions and queries."""


@runs.command("list")
@click.option(
    "--limit", type=click.IntRange(1, 10**9), default=50, show_default=True, help="How many to show."
)
@click.option("--eval", "evaluations", is_flag=True, help="List the runs of evaluations instead.")
@common_options
def list_runs(limit: int, evaluations: bool, as_json: bool) -> None:
    """List runs, the newest first."""
    found = open_workspace().runs(limit + 1, evaluations=evaluations)
    if as_json:
        print_json(found[:limit])
    elif found:
        rows = [
            (
                r.run_id,
                f"{r.started.astimezone():%Y-%m-%d %H:%M}",
                r.status + (f", {r.mark}" if r.mark else ""),
                shorten(one_line(r.question or r.sql or ""), 100),
            )
            for r in found[:limit]
        ]
        print_table(["run", "started", "status", "question or query"], rows)
    else:
        notice(f"No runs yet. `nl2sql {'eval' if evaluations else 'ask'}` makes one.")
    if len(found) > limit:
        notice("There are older runs. Raise --limit to see them.")


@runs.command()
@click.argument("run_id", metavar="RUN")
@click.argument("verdict", type=click.Choice(["right", "wrong"], case_sensitive=False))
@common_options
def mark(run_id: str, verdict: str, as_json: bool) -> None:
    """Record whether an answer was right.

    An example behind a wrong answer supports no other until it is edited.
    """
    run = open_workspace().mark_run(run_id, verdict)
    example = run.rests_on and run.rests_on.id
    if as_json:
        print_json({"run_id": run.run_id, "mark": run.mark, "example": example})
        return
    say(f"Marked run {run.run_id} {run.mark}.")
    if example and run.mark == "wrong":
        say(f"It rested on {example}, which supports no answer until you run: nl2sql examples edit {example}")
