"""`nl2sql eval`."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nl2sql.cli.options import (
    MODEL_HELP,
    RETRIEVAL_MODES,
    common_options,
    effort_option,
    encoding_option,
    open_workspace,
    tag_filter,
)
from nl2sql.cli.terminal import heading, notice, print_json, print_table, printable, say, warn
from nl2sql.cli.views import write_output
from nl2sql.errors import InputError, ModelError
from nl2sql.files import CHECKS_FILE, expand_home, is_same_file
from nl2sql.words import counted, shorten

if TYPE_CHECKING:
    from nl2sql.evaluation.plan import Plan
    from nl2sql.evaluation.report import Report

PRINTED_MISSES = 10
_COUNT = click.IntRange(1)


def _several(*names: str, kind: Any = click.STRING, metavar: str, text: str) -> Callable[[Any], Any]:
    """An option that may be repeated, or given a list with commas."""

    def split(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[Any]:
        lists = [[value] if os.path.exists(value) else value.split(",") for value in given]  # noqa: PTH110
        return list(
            dict.fromkeys(kind.convert(v.strip(), option, context) for values in lists for v in values)
        )

    return click.option(*names, multiple=True, callback=split, metavar=metavar, help=text)


def _choice(*choices: str) -> Any:
    return click.Choice(choices, case_sensitive=False)


def _share(context: click.Context, option: click.Parameter, given: str | None) -> float | None:
    if given is None:
        return None
    with suppress(ValueError):
        if 0 <= (number := float(given.strip().removesuffix("%"))) <= 100:
            return number / 100 if number > 1 or "%" in given else number
    raise click.BadParameter("give a share such as 80% or 0.8.")


@click.command("eval")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@_several("--model", "models", metavar="NAME,...", text=f"{MODEL_HELP} `none` runs the baseline alone.")
@_several("--instructions", metavar="FILE,...", text="Instruction templates. `default` is the built-in one.")
@_several(
    "--retrieval", "retrievals", kind=RETRIEVAL_MODES, metavar="MODE,...", text="masked, plain, static, none."
)
@_several("-k", "ks", kind=click.IntRange(0, 100), metavar="N,...", text="How many examples to retrieve.")
@_several(
    "--predictions", kind=click.Path(path_type=Path), metavar="FILE,...", text="Score another tool's SQL."
)
@click.option("--baseline/--no-baseline", default=None, help="Also score the nearest example, with no model.")
@click.option("--leave-one-out", is_flag=True, help="Hide each question's own example. Needs no FILE.")
@tag_filter
@click.option("--limit", type=_COUNT, metavar="N", help="Only the first N questions.")
@click.option("--sample", type=_COUNT, metavar="N", help="Only N questions, drawn by the `seed` setting.")
@click.option("--judge-model", metavar="NAME", help="Have this model judge answers and SQL.")
@_several("--judge", "judges", kind=_choice("answer", "sql"), metavar="answer|sql", text="Judge only this.")
@_several(
    "--judge-schema",
    "judge_schemas",
    kind=_choice("none", "referenced", "all"),
    metavar="none|referenced|all",
    text="The tables that the SQL judge sees.  [default: referenced]",
)
@click.option(
    "--labels", metavar="COLUMN", help="Score the judge against FILE's labels of its predicted_sql."
)
@click.option(
    "--metric",
    type=_choice("tolerant", "strict", "set", "exact", "keywords", "answer", "sql_judge"),
    help="What decides right and wrong.  [default: the first that a question has gold for]",
)
@click.option("--fail-under", metavar="SHARE", callback=_share, help="Exit 1 below this, such as 80% or 0.8.")
@click.option("--resume", is_flag=True, help="Reuse answers given with the same settings, examples and data.")
@click.option(
    "--jobs", type=click.IntRange(1, 256), default=1, metavar="N", help="Requests to a server at once."
)
@click.option(
    "--html", type=click.Path(dir_okay=False, path_type=Path), help="Write a report with every miss."
)
@effort_option
@encoding_option
@common_options
def evaluate(
    fail_under: float | None, html: Path | None, effort: str | None, as_json: bool, **flags: Any
) -> None:
    """Measure how often answers are right.

    Each record of FILE has a `question`, and gold `sql`, `keywords` or an `answer`. It may be in any format
    that `examples import` reads. Several models, templates, retrieval modes or values of k are compared.
    With no FILE, the workspace's checks.jsonl is used.
    """
    from nl2sql.evaluation.plan import Plan

    plan = Plan(**flags)
    _check_usage(plan)
    workspace = open_workspace(effort=effort)
    if not plan.file and not plan.leave_one_out:
        plan.file = workspace.root / CHECKS_FILE
        if not plan.file.exists():
            raise click.UsageError(
                "Give a FILE of questions, keep some with `nl2sql runs keep`, "
                "or test the stored examples with --leave-one-out."
            )
    if html:
        workspace.check_output(html)
        read = (plan.file, *plan.predictions, *plan.instructions, *plan.models, plan.judge_model)
        if any(name and is_same_file(html, expand_home(name)) for name in read):
            raise InputError(f"{html} is one of the files to read. Name another file.")
    try:
        report = workspace.evaluate(plan)
    except (KeyboardInterrupt, ModelError):
        if workspace.runs(1, evaluations=True):
            notice("Finished answers are kept. Add --resume to go on from them.")
        raise

    if as_json:
        print_json(report)
    else:
        _print_report(report)
    for warning in report.warnings:
        warn(warning, err=as_json)
    if html:
        from nl2sql.reports.pages import evaluation_page

        write_output(workspace, html, evaluation_page(report))
        notice(f"Wrote the report to {html}.")
    if fail_under is not None:
        _fail_under(report, fail_under)


def _check_usage(plan: "Plan") -> None:
    answering = plan.models or plan.instructions or plan.retrievals or plan.ks or plan.baseline
    if plan.labels and (answering or plan.leave_one_out or len(plan.predictions) > 1):
        raise click.UsageError(
            "Labels belong to one set of predictions, so nothing is asked. Name the judge with --judge-model."
        )


def _print_report(report: "Report") -> None:
    from nl2sql.reports import tables

    say(f"{counted(report.questions, 'question')} from {report.source}\n", bold=True)
    print_table(*tables.comparison(report))
    for note in tables.notes(report):
        say(note, dim=True)
    if report.agreement:
        heading(f"Agreement with {report.agreement[0].against}")
        print_table(*tables.agreement(report))
    misses = [outcome for outcome in report.contenders[0].outcomes if outcome.right is False]
    if misses and report.contenders[0].kind == "model":
        heading(f"Misses of {report.contenders[0].name}, for `nl2sql audit RUN`")
        for outcome in misses[:PRINTED_MISSES]:
            say(f"  {outcome.run_id}  {shorten(outcome.question, 100)}")
        if len(misses) > PRINTED_MISSES:
            say(f"  and {len(misses) - PRINTED_MISSES:,} more. --html and --json have all.", dim=True)
    if report.left_out:
        heading(f"Left out: {counted(len(report.left_out), 'question')}")
        for left_out in report.left_out:
            say(f"  {left_out.place}: {left_out.question}\n    {left_out.reason}")


def _fail_under(report: "Report", least: float) -> None:
    """The baseline is a yardstick, so it is held to the bar only when it ran alone."""
    for contender in [c for c in report.contenders if c.kind != "baseline"] or report.contenders:
        accuracy = contender.overall.accuracy if contender.overall else 0
        if accuracy < least - 1e-9:
            raise click.ClickException(
                printable(f"{contender.name} has {accuracy:.1%} right, under {least:.1%}.")
            )
