"""`nl2sql ask` and `nl2sql search`."""

import click

from nl2sql.cli import views
from nl2sql.cli.options import (
    MODEL_HELP,
    common_options,
    csv_option,
    effort_option,
    log_option,
    open_workspace,
    retrieval_options,
    text_and_csv,
)
from nl2sql.cli.terminal import notice, print_json, printable, say, warn
from nl2sql.words import one_line


@click.command()
@click.argument("question", required=False, metavar="QUESTION")
@click.option("--model", metavar="NAME", help=MODEL_HELP)
@retrieval_options
@effort_option
@click.option("--show-prompt", is_flag=True, help="Also print what the model was shown.")
@csv_option
@log_option
@common_options
def ask(
    question: str | None,
    model: str | None,
    k: int | None,
    retrieval: str | None,
    tags: tuple[str, ...],
    effort: str | None,
    show_prompt: bool,
    csv: str | None,
    no_log: bool,
    as_json: bool,
) -> None:
    """Answer a question about the database."""
    question, csv = text_and_csv(question, csv, as_json, "QUESTION")
    workspace = open_workspace(model=model, k=k, retrieval=retrieval, effort=effort)
    run = workspace.run(
        question, tags=tags, on_step=lambda step: notice(views.step_text(step, 300) + "\n"), log=not no_log
    )

    if show_prompt:
        say(
            (views.prompt_text(run) or "The model was not needed, so there is no prompt.") + "\n",
            err=as_json or csv == "-",
        )
    if as_json:
        print_json(run.as_answer())
    elif csv == "-":
        notice(f"{run.answer or run.reason} ({'not recorded' if no_log else f'run {run.run_id}'})")
        for warning in run.warnings:
            warn(warning)
    elif run.status != "failed":
        views.print_answer(run)
        views.print_footer(run, is_recorded=not no_log)
    if run.status == "failed":
        raise click.ClickException(printable(run.reason or ""))
    if run.status == "no_answer":
        raise SystemExit(1)
    if csv:
        views.write_csv(workspace, run, csv)


@click.command()
@click.argument("question")
@retrieval_options
@common_options
def search(question: str, k: int | None, retrieval: str | None, tags: tuple[str, ...], as_json: bool) -> None:
    """Show the examples that `ask` would retrieve."""
    matches = open_workspace().search(question, k, retrieval=retrieval, tags=tags)
    if as_json:
        print_json(matches)
        return
    for match in matches:
        views.print_matches([match])
        say(f"        {one_line(match.sql or '')}", dim=True)
    if not matches:
        notice("No examples would be shown.")
