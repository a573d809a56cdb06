"""What an audit found, laid out for the terminal."""

from nl2sql.cli import views
from nl2sql.cli.terminal import heading, say, warn
from nl2sql.reports import run_text
from nl2sql.runlog.audit_results import Counterfactual, Verification
from nl2sql.runlog.record import Run
from nl2sql.words import one_line

_BAR_WIDTH = 16
_DIFF = {"kept": (" ", None), "removed": ("-", "red"), "added": ("+", "green")}


def print_audit_results(run: Run) -> None:
    if run.influence_method:
        _print_influence(run)
    if run.counterfactual:
        _print_replays(run.counterfactual)
    if run.verification:
        _print_verification(run.verification)


def _print_influence(run: Run) -> None:
    heading("Influence")
    say(f"  {run_text.influence_text(run)}")
    for example in run_text.ranked(run):
        is_against = example.effect == "against"
        bar = ("░" if is_against else "█") * round(_BAR_WIDTH * run_text.bar_length(run, example))
        similarity = "" if example.similarity is None else f"similarity {example.similarity:.2f}"
        effect = run_text.EFFECTS.get(example.effect or "", "")
        figures = f"\n  {bar:·<{_BAR_WIDTH}} {example.influence:+5.1f}  {effect:<16} {similarity}"
        say(figures.rstrip(), fg="red" if is_against else None, dim=example.effect == "little")
        say(f"  {one_line(example.question)}  [{example.id}]")
        for text in run_text.steps_text(example):
            say(f"    {text}")
        for label, parts in (("supports", example.supports), ("against ", example.opposes)):
            for part in parts:
                say(f"    {label}  {part}")
    say(f"\n  {run_text.method_text(run)}", dim=True)
    if changes := run_text.changes_from_leader(run):
        heading("From the leading example's SQL (-) to the answer's (+)")
        for line in changes:
            sign, colour = _DIFF[line.change]
            say(f"  {sign} {line.text}", fg=colour)
    if (first := run_text.leader(run)) and first.is_own:
        say(f"\nThe other answers that it touched: {views.command('examples', 'usage', first.id)}", dim=True)


def _print_replays(found: Counterfactual) -> None:
    heading("Asked again")
    for how, outcome, replay in run_text.replay_lines(found):
        say(f"  {how}: {outcome}")
        if replay.sql and replay.sql_changed:
            say(f"      {one_line(replay.sql)}", dim=True)
    if warning := run_text.replay_warning(found):
        warn(warning, err=False)


def _print_verification(found: Verification) -> None:
    heading("Run again")
    say(f"  {run_text.verification_text(found)}", fg=None if found.holds else "yellow")
    if not found.holds and not found.error:
        heading("Today's rows")
        views.print_rows(found)
