"""`nl2sql correct`."""

from typing import TYPE_CHECKING, Any

import click

from nl2sql.cli import views
from nl2sql.cli.asker import Asker
from nl2sql.cli.options import MODEL_HELP, common_options, once, open_workspace
from nl2sql.cli.terminal import heading, notice, print_json, say
from nl2sql.words import listed

if TYPE_CHECKING:
    from nl2sql.runlog.correcting import Corrector

_COLUMNS_LISTED = 40


@click.command()
@click.argument("run")
@click.argument("text", required=False)
@click.option("--pick", type=int, metavar="N", help="Take this one of the answer's other readings.")
@click.option("--drop", metavar="CLAUSE", multiple=True, help="Drop this clause, such as filter1.")
@once("--edit", metavar="CLAUSE", help="Change this clause. A kind alone, such as filter, adds one.")
@once("--how", help="With --edit: such as 'is not', 'median' or 'decade'.")
@once("--column", help="With --edit: the column.")
@once("--other", metavar="COLUMN", help="With --edit: a column to compare with, subtract or divide by.")
@click.option("--value", "values", multiple=True, help="With --edit: a value. Repeat for more.")
@click.option("--alternatives", is_flag=True, help="List other readings, and draw some if there are none.")
@click.option("--model", metavar="NAME", help=MODEL_HELP)
@common_options
def correct(
    run: str,
    text: str | None,
    pick: int | None,
    drop: tuple[str, ...],
    edit: str | None,
    alternatives: bool,
    model: str | None,
    as_json: bool,
    **parts: Any,
) -> None:
    """Say what is wrong with an answer, and get a new one.

    RUN is its id, or `last`. It is marked wrong. With no correction, this lists the answer's clauses.

    \b
    nl2sql correct last "leave out cancelled grants"
    nl2sql correct last --drop filter2
    nl2sql correct last --edit filter --column Status --how "is not" --value cancelled
    """
    given = {name: list(part) if isinstance(part, tuple) else part for name, part in parts.items() if part}
    if given and edit is None:
        raise click.UsageError("--how, --column, --other and --value go with --edit CLAUSE.")
    is_correction = text is not None or pick is not None or bool(drop) or edit is not None
    if alternatives and is_correction:
        raise click.UsageError("--alternatives only lists the readings. Take one afterwards, with --pick.")
    asker = Asker(open_workspace(model=model), (), show_prompt=False, as_json=as_json, csv=None, logs=True)
    if is_correction:
        change = None if edit is None else {"clause": edit, **given}
        asker.report(asker.correct(run, text, pick=pick, drop=drop, edit=change))
    elif alternatives:
        print_alternatives(asker.workspace.corrector(run), as_json=as_json)
    else:
        print_clauses(corrector := asker.workspace.corrector(run), as_json=as_json)
        if not as_json:
            _print_ways(corrector.run.run_id)


def print_alternatives(corrector: "Corrector", *, as_json: bool) -> None:
    found = corrector.alternatives()
    if as_json:
        print_json(found)
    elif found:
        views.print_alternatives(found)
    else:
        notice("No other reading was found. Say what is wrong, or edit a clause.")


def print_clauses(corrector: "Corrector", *, as_json: bool) -> None:
    choices = corrector.choices()
    if as_json:
        print_json(choices)
        return
    say("The answer's clauses", bold=True)
    width = max(len(clause.id) for clause in choices.clauses)
    for clause in choices.clauses:
        say(f"  {clause.id:<{width}}  {clause.text}")
        if clause.hows:
            say(f"  {'':<{width}}  It takes: {', '.join(clause.hows)}.", dim=True)
    if columns := choices.columns.get(""):
        heading("The columns at hand")
        say(f"  {listed([column.heading for column in columns], _COLUMNS_LISTED)}")


def _print_ways(run_id: str) -> None:
    start = views.command("correct", run_id)
    say(f'\nSay what is wrong:  {start} "..."', dim=True)
    say(f"Drop a clause:      {start} --drop CLAUSE", dim=True)
    say(f"Change one:         {start} --edit CLAUSE --how HOW --column COLUMN --value VALUE", dim=True)
    say(f"Add a filter:       {start} --edit filter --column COLUMN --how 'is not' --value VALUE", dim=True)
    say(f"See other readings: {start} --alternatives", dim=True)
