"""`nl2sql runs`."""

from typing import Any

import click

from nl2sql.cli import views
from nl2sql.cli.options import common_options, limit_option, once, open_workspace
from nl2sql.cli.terminal import notice, print_json, print_result, print_table, say, warn


@click.group()
def runs() -> None:
    """The log of questions and queries."""


@runs.command("list")
@limit_option
@click.option("--status", type=click.Choice(["answered", "no_answer", "failed"], case_sensitive=False))
@click.option("--mark", type=click.Choice(["right", "wrong", "none"], case_sensitive=False))
@click.option("--example", metavar="ID", help="Only runs that this example touched.")
@click.option("--since", metavar="DATE", help="From this day on.")
@click.option("--until", metavar="DATE", help="Up to the end of this day.")
@click.option("--containing", metavar="TEXT", help="With this text in the question or the SQL.")
@click.option("--eval", "evaluations", is_flag=True, help="List the runs of evaluations instead.")
@common_options
def list_runs(limit: int, evaluations: bool, as_json: bool, **filters: Any) -> None:
    """List runs, the newest first."""
    found = open_workspace().runs(limit + 1, evaluations=evaluations, **filters)
    if as_json:
        print_json(found[:limit])
    elif found:
        print_table(["run", "started", "status", "question or query"], map(views.run_cells, found[:limit]))
    elif any(filters.values()):
        notice("No run matches.")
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

    An example behind a wrong answer supports no other until its query is corrected.
    """
    run = open_workspace().mark_run(run_id, verdict)
    example = run.rests_on and run.rests_on.id
    if as_json:
        print_json({"run_id": run.run_id, "mark": run.mark, "example": example})
        return
    say(f"Marked run {run.run_id} {run.mark}.")
    if example and run.mark == "wrong":
        edit = views.command("examples", "edit", example)
        say(f"It rested on {example}, which supports no answer until you correct its query: {edit}")
    elif run.examples and run.mark == "wrong":
        say(f"To see whether an example caused it: {views.command('audit', run.run_id, '--influence')}")


@runs.command()
@click.argument("run_id", metavar="RUN")
@once("--sql", help="The right query, if the run's own is not.")
@common_options
def keep(run_id: str, sql: str | None, as_json: bool) -> None:
    """Keep a question and its right query as a test, in checks.jsonl.

    `eval` and `examples impact` ask it. The model is never shown it.
    """
    kept = open_workspace().keep_check(run_id, sql=sql)
    for warning in [] if as_json else kept.warnings:
        warn(warning)
    verb = {"added": "Kept", "duplicate": "Already kept", "replaced": "Replaced"}[kept.outcome]
    print_result(as_json, kept, f"{verb} in checks.jsonl: {kept.question}")


@runs.command()
@click.argument("run_ids", metavar="RUN...", nargs=-1, required=True)
@common_options
def rm(run_ids: tuple[str, ...], as_json: bool) -> None:
    """Delete runs, leaving none of their text in the log. An example made from one stays."""
    removed = open_workspace().remove_runs(*run_ids)
    print_result(as_json, {"removed": removed}, f"Removed {', '.join(removed)}.")
