"""`nl2sql ask` and `nl2sql search`."""

import click

from nl2sql.cli import views
from nl2sql.cli.asker import Asker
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
from nl2sql.cli.terminal import notice, print_json, say
from nl2sql.words import one_line


@click.command()
@click.argument("question", required=False)
@click.option("--after", metavar="RUN", help='Follow up this run, such as `last`: "And in 2014?"')
@click.option("--model", metavar="NAME", help=MODEL_HELP)
@retrieval_options
@effort_option
@click.option("--show-prompt", is_flag=True, help="Also print what the model was shown.")
@csv_option
@log_option
@common_options
def ask(
    question: str | None,
    after: str | None,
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
    """Answer a question about the database.

    With no QUESTION, keep the model loaded and take questions from a prompt, or one a line from a pipe.
    """
    question, csv = text_and_csv(question, csv, as_json)
    workspace = open_workspace(model=model, k=k, retrieval=retrieval, effort=effort)
    asker = Asker(workspace, tags, show_prompt=show_prompt, as_json=as_json, csv=csv, logs=not no_log)
    if question is None:
        from nl2sql.cli.interactive import take_questions

        take_questions(asker, None if after is None else workspace.open_run(after))
    else:
        asker.report(asker.ask(question, after))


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
