"""What an update changed, laid out for people."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from nl2sql.cli.load_views import print_loaded
from nl2sql.cli.terminal import heading, print_table, say, warn
from nl2sql.cli.views import command
from nl2sql.words import counted, listed, one_line, shorten

if TYPE_CHECKING:
    from nl2sql.engines.base import Cell, Row
    from nl2sql.updates.report import ChangedAnswer, ColumnChange, Difference, Reloaded, TableChange

_SHOWN = 5
_SHOWN_DIFFERENCES = 20
_CAUSES = {
    "settings": "Its file is unchanged. The differences come from your settings, or from a better reading.",
    "reading": "Its file is unchanged. The differences come from a better reading of it.",
    "unknown": "The last load kept no hash of its file, so the differences may come from a better reading.",
}


def print_update(reloaded: "Reloaded") -> None:
    under_tables = {warning for table in reloaded.changed_tables for warning in table.warnings()}
    others = [warning for warning in reloaded.warnings if warning not in under_tables]
    print_loaded(reloaded.model_copy(update={"warnings": others}))
    count = len(reloaded.sheets)
    say(f"Loaded {counted(count, 'table')} again." if count else "Read the database again.")
    for table in reloaded.changed_tables:
        _print_table_change(table)
    if count and reloaded.tables_unchanged:
        say(f"\n{counted(reloaded.tables_unchanged, 'table')} did not change.")
    for answer in reloaded.changed_answers:
        _print_answer(answer)
    if reloaded.answers_compared:
        total = counted(reloaded.answers_compared, "answer")
        say(f"\n{len(reloaded.changed_answers):,} of {total} that you marked right or kept changed.")
    if reloaded.answers_not_compared:
        unknown = counted(reloaded.answers_not_compared, "kept answer")
        say(f"{unknown} could not be compared, for lack of an old figure that may be shown.")


def _print_table_change(table: "TableChange") -> None:
    added, removed = table.rows_added, table.rows_removed
    if added is None or removed is None:
        summary = "there is no old copy to compare its rows with"
    elif table.change == "changed":
        summary = f"{counted(added, 'row')} added, {removed:,} removed"
    elif table.change == "added":
        summary = f"a new table of {counted(added, 'row')}"
    else:
        summary = f"{counted(removed, 'row')} removed"
    heading(f"{table.table}: {summary}")
    if table.cause in _CAUSES and (added is not None or table.columns):
        say(_CAUSES[table.cause])
    if table.change == "removed":
        warn(table.warnings()[0])
    for column in table.columns:
        _print_column_change(table, column)
    for found in table.new_values:
        values = [f"{_quoted(value)} ({counted(rows, 'row')})" for value, rows in found.values.items()]
        more = f" and {found.count - _SHOWN:,} more" if found.count > _SHOWN else ""
        beside = ", ".join(map(_quoted, found.beside))
        say(f"New in {found.column}: {', '.join(values[:_SHOWN])}{more}, beside {beside}.")
    if table.columns and table.compared and added is not None:
        say(f"Rows were compared by {listed(table.compared, 2 * _SHOWN)}.", dim=True)
    rows = [["removed", *row] for row in table.removed[:_SHOWN]] + [
        ["added", *row] for row in table.added[:_SHOWN]
    ]
    if rows:
        print_table(["", *table.compared], rows)
    if table.removed[_SHOWN:] or table.added[_SHOWN:]:
        say(f"(the first {_SHOWN} of each; --json gives more)", dim=True)


def _print_column_change(table: "TableChange", column: "ColumnChange") -> None:
    if column.change == "added":
        say(column.message)
        return
    (warn if column.is_warning else say)(column.message)
    old = f"{table.table}.{column.name}"
    if column.examples:
        effect = "may now be wrong" if column.change == "retyped" else "are now broken"
        say(f"  Examples that read {old}, and {effect}: {listed(column.examples, 20)}")
    if column.new_name:
        say(f"  To follow it: {command('examples', 'rename', old, column.new_name)}")
    elif column.change == "removed" and any(other.change == "added" for other in table.columns):
        say("  No new column is sure to be the same one.")
        say(f"  If you know that one is: {command('examples', 'rename', old, 'NEW')}")


def _print_answer(answer: "ChangedAnswer") -> None:
    heading(one_line(answer.question) or f"A query typed by hand: {shorten(one_line(answer.sql), 200)}")
    kept = [
        answer.run_ids and f"Marked right: {listed(answer.run_ids, _SHOWN)}.",
        answer.examples and f"Example: {listed(answer.examples, _SHOWN)}.",
        answer.is_check and "Kept as a check.",
    ]
    say("  " + " ".join(text for text in kept if text), dim=True)
    if answer.error:
        say(f"  Its query no longer runs as it was written. {answer.error}")
    old = _summary(answer.old_rows, answer.old_count)
    if answer.new_rows is None:
        say(f"  It gave {old}.")
    elif not (answer.differences or answer.is_partial):
        say(f"  By the new name it still gives {old}.")
    elif len(answer.columns) == answer.old_count == answer.new_count == 1:
        say(f"  Was {old}, now {_summary(answer.new_rows, 1)}.")
    else:
        _print_differences(answer)
    if answer.recorded_rows is not None:
        rows = answer.recorded_rows
        figure = f" It was then {_summary(rows, 1)}." if len(rows) == 1 else ""
        say(f"  An earlier update had already changed what you marked right.{figure}")
    if answer.error and answer.run_ids:
        say("  Ask again, and mark the new answer right, so that later updates follow it.", dim=True)


def _print_differences(answer: "ChangedAnswer") -> None:
    if answer.old_count != answer.new_count:
        say(f"  It had {_rows(answer.old_count)}, and now has {_rows(answer.new_count)}.")
    shown = answer.differences[:_SHOWN_DIFFERENCES]
    if answer.is_reordered:
        say("  Its order has changed, so these are the places that hold another row.")
        print_table(["was", "now"], [[_summary([side or []], 1) for side in (d.old, d.new)] for d in shown])
    elif shown:
        print_table(["", *answer.columns], map(_side_by_side, shown))
    if answer.difference_count > len(shown):
        say(f"  (the first {len(shown)} of {answer.difference_count:,} rows that differ)", dim=True)
    if answer.is_partial:
        say("  It has changed, but is too long for every difference to be shown.")


def _side_by_side(difference: "Difference") -> list[object]:
    old, new = difference.old, difference.new
    if old is None or new is None:
        return ["new" if old is None else "gone", *(old or new or [])]
    pairs = zip(old, new, strict=True)
    return ["changed", *(now if was == now else f"{_cell(was)} → {_cell(now)}" for was, now in pairs)]


def _summary(rows: Sequence["Row"], count: int | None) -> str:
    return ", ".join(map(_cell, rows[0])) if count == 1 else _rows(count)


def _rows(count: int | None) -> str:
    return "many rows" if count is None else counted(count, "row")


def _cell(cell: "Cell") -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return "nothing" if cell is None else shorten(one_line(str(cell)), 120)


def _quoted(value: str) -> str:
    return f'"{_cell(value)}"'
