"""`nl2sql examples impact`, `gaps` and `rename`."""

import re
from collections import Counter
from typing import TYPE_CHECKING

import click

from nl2sql.cli import views
from nl2sql.cli.options import MODEL_HELP, common_options, open_workspace
from nl2sql.cli.terminal import heading, notice, print_json, say, warn
from nl2sql.words import counted, listed, one_line

if TYPE_CHECKING:
    from nl2sql.evaluation.impact import Affected, Impact

_PRINTED_GAPS, _PRINTED_QUESTIONS = 10, 5
_REASONS = {"no_answer": "unanswered", "wrong": "marked wrong", "warned": "warned of"}


@click.command()
@click.option("--since", metavar="REVISION", help="A git revision.  [default: the last commit]")
@click.option("--model", metavar="NAME", help=MODEL_HELP)
@common_options
def impact(since: str | None, model: str | None, as_json: bool) -> None:
    """Show which answers your changes to the examples fix or break. Exits 1 if one broke.

    It asks the checks and the marked runs whose examples have changed, before and after.
    """
    found = open_workspace(model=model).impact(since=since)
    if as_json:
        print_json(found)
    else:
        _print_impact(found)
    if not found.questions:
        keep = views.command("runs", "keep", "last")
        notice(f"There are no checks or marked runs to try. To keep a right answer as a check: {keep}")
    if found.broken:
        raise SystemExit(1)


def _print_impact(found: "Impact") -> None:
    groups = {
        "Broken": found.broken,
        "Fixed": found.fixed,
        "No longer the answer that you marked wrong": found.undecided,
        "Unchanged": found.unchanged,
    }
    changes = listed([f"{name} ({change})" for name, change in found.examples.items()], 5)
    say(f"Changed since {found.since}: {changes or 'no example'}.")
    for title, group in groups.items():
        if group:
            heading(title)
        for one in group:
            _print_affected(one, in_full=group is not found.unchanged)
    for left_out in found.left_out:
        warn(f"Left out {left_out.place}. {left_out.reason}")
    asked = sum(map(len, groups.values()))
    counts = f"{len(found.fixed)} fixed, {len(found.broken)} broken, {len(found.unchanged)} unchanged"
    counts += f", {len(found.undecided)} for you to judge" if found.undecided else ""
    say(f"\nAsked {asked:,} of {counted(found.questions, 'question')}: {counts}.", bold=True)


def _print_affected(one: "Affected", *, in_full: bool) -> None:
    say(f"  {one.question}" + (" (still wrong)" if one.right is False and not in_full else ""))
    if in_full:
        causes = ", ".join(f"{name} ({change})" for name, change in one.examples.items())
        say(f"    Example: {causes or 'one that was not retrieved changed which were'}")
        say(f"    Before:  {one_line(one.sql_before or 'no answer')}", dim=True)
        say(f"    Now:     {one_line(one.sql or 'no answer')}", dim=True)
        say(f"    {views.command('audit', one.run_id)}", dim=True)


@click.command()
@common_options
def gaps(as_json: bool) -> None:
    """List the kinds of question that lack a good example, the most often asked first.

    These are the questions that were unanswered, marked wrong or warned of.
    """
    found = open_workspace().gaps()
    if as_json:
        print_json(found)
        return
    for gap in found[:_PRINTED_GAPS]:
        reasons = Counter(_REASONS[run.reason] for run in gap.runs)
        heading(f"{gap.shape}  ({', '.join(f'{count:,} {reason}' for reason, count in reasons.items())})")
        for question in gap.questions[:_PRINTED_QUESTIONS]:
            say(f"  {question}")
        if len(gap.questions) > _PRINTED_QUESTIONS:
            say(f"  and {len(gap.questions) - _PRINTED_QUESTIONS:,} more", dim=True)
        if near := gap.nearest:
            say(
                f"  Nearest example ({near.similarity:.2f}): {one_line(near.question)}  [{near.id}]", dim=True
            )
        say(
            f'  To teach it: {views.command("add", "--run", gap.runs[0].run_id)} --sql "SELECT ..."', dim=True
        )
    if len(found) > _PRINTED_GAPS:
        notice(f"\nThere are {len(found) - _PRINTED_GAPS:,} smaller groups. --json has all.")
    if not found:
        say("No question is left unanswered, marked wrong or warned of.")


@click.command()
@click.argument("column", metavar="TABLE.OLD")
@click.argument("new")
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@common_options
def rename(column: str, new: str, dry_run: bool, as_json: bool) -> None:
    """Follow a renamed column, in the traces, help.yaml and checks.jsonl.

    Your database is not changed: rename the column there first.
    """
    parts = re.fullmatch(r'(.+?)\.("[^"]*"|[^."]+)', column)
    if not parts:
        raise click.UsageError('Give the column with its table, as in budget.spent or budget."Paid out".')
    table = parts[1]
    done = open_workspace().rename_column(table, parts[2], new.removeprefix(f"{table}."), dry_run=dry_run)
    if as_json:
        print_json(done)
        return
    places = [counted(len(done.examples), "example")] if done.examples else []
    places += ["help.yaml"] if done.help else []
    places += [counted(done.checks, "check")] if done.checks else []
    if places:
        verb = "Would rename" if dry_run else "Renamed"
        say(f"{verb} {done.table}.{done.old} to {done.new} in {', '.join(places)}.")
    else:
        say(f"Nothing uses {done.table}.{done.old}.")
    for name in done.examples:
        say(f"  {name}")
    if done.thoughts:
        heading(f"These thoughts still say {done.old}")
    for old in done.thoughts:
        say(f"  {old.id}: {one_line(old.thought)}")
    for problem in done.skipped:
        warn(f"A file that cannot be read was left as it is. {problem}")
