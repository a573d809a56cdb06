"""How the files were read, and what a load changed, in words for the page."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePath

from pydantic import BaseModel

from nl2sql.engines.base import Row
from nl2sql.errors import Nl2sqlError
from nl2sql.explaining.formats import Format
from nl2sql.reports.plain_text import by_headers, for_reader, without_commands
from nl2sql.sheets.report import Decision, LoadedColumn, LoadedTable, Option, quoted
from nl2sql.updates.report import ChangedAnswer, Reloaded, TableChange
from nl2sql.web.rows import WordedRows, word_rows
from nl2sql.words import counted, listed
from nl2sql.workspace import Workspace

Plain = Callable[[str], str]
_SHOWN = 5
_HOLDS = {"text": "text", "true-false": "true or false", "time": "times of day", "month": "months"}
_STATES = {
    "changed": "It has changed since it was loaded.",
    "new": "It is not loaded yet.",
    "gone": "It is gone from its folder, but is still loaded.",
    "skipped": "It is left out.",
}


class WordedTable(BaseModel):
    name: str
    title: str
    size: str
    decisions: list[Decision]
    warnings: list[str]
    notes: list[str]
    columns: list[tuple[str, str, str]]
    """The heading, what it holds, and what was done to it."""
    chosen: list[Option]
    non_ascii: list[str]


class WordedFile(BaseModel):
    name: str
    title: str
    state: str
    tables: list[WordedTable]


class WordedChange(BaseModel):
    title: str
    lines: list[str]
    rows: WordedRows | None = None
    run_id: str | None = None


class WordedUpdate(BaseModel):
    """For the page: these keys may change."""

    summary: str = ""
    warnings: list[str] = []
    changes: list[WordedChange] = []


def _plain(workspace: Workspace) -> Plain:
    try:
        return partial(for_reader, glossary=workspace.glossary())
    except Nl2sqlError:  # The files can be mended here even while no question can be asked.
        return without_commands


def word_files(workspace: Workspace) -> list[WordedFile]:
    plain, tables = _plain(workspace), workspace.loaded_as_shown().sheets
    files = []
    for source in workspace.sources():
        own = [table for table in tables if table.source == source.name]
        if own or source.state in _STATES:
            worded = [_word_table(table, plain) for table in own]
            title, state = PurePath(source.name).name, _STATES.get(source.state, "")
            files.append(WordedFile(name=source.name, title=title, state=state, tables=worded))
    return files


def _word_table(table: LoadedTable, plain: Plain) -> WordedTable:
    asked = tuple(decision.problem for decision in table.decisions)
    headers = table.headers()
    own_columns = sum(not column.read_from for column in table.columns)

    def heading(column: LoadedColumn) -> str:
        return f"{headers[column.read_from]} (its values)" if column.read_from else headers[column.name]

    return WordedTable(
        name=table.name,
        title=table.sheet or table.name,
        size=counted(table.rows, "row") + (f", {counted(own_columns, 'column')}" if own_columns else ""),
        decisions=[one.model_copy(update={"problem": plain(one.problem)}) for one in table.decisions],
        warnings=[plain(text) for text in table.warnings if not text.startswith(asked)],
        notes=[plain(by_headers(text, table)) for text in table.notes if not text.startswith(asked)],
        columns=[(heading(one), _holds(one), plain("; ".join(one.conversions))) for one in table.columns],
        chosen=table.chosen,
        non_ascii=table.non_ascii,
    )


def _holds(column: LoadedColumn) -> str:
    kind = _HOLDS.get(column.reading) or ("dates" if column.type == "TEXT" else "numbers")
    return f"{kind}, in {column.unit}" if column.unit else kind


def word_update(update: Reloaded, workspace: Workspace) -> WordedUpdate:
    plain, tables = _plain(workspace), {table.name: table for table in update.sheets}
    under_tables = {warning for table in update.changed_tables for warning in table.warnings()}
    summary = "" if update.changed_tables else "No row changed."
    if update.changed_answers:
        total = counted(update.answers_compared, "answer")
        summary += f" {len(update.changed_answers):,} of {total} that you marked right or kept changed."
    warnings = [text for text in update.warnings if text not in under_tables]
    broken = [problem for problem in update.findings if problem.is_failure or problem.kind == "type_changed"]
    warnings += [problem.message for problem in broken if not problem.id]
    warnings += [
        f"An example no longer fits the data. Mend {one} under Examples."
        for one in {p.id for p in broken}
        if one
    ]
    changes = [
        _word_change(one, tables.get(one.table), plain)
        for one in update.changed_tables
        if one.change != "added"
    ]
    changes += [_word_answer(answer, workspace, plain) for answer in update.changed_answers]
    return WordedUpdate(summary=summary.strip(), warnings=list(map(plain, warnings)), changes=changes)


def _word_change(change: TableChange, table: LoadedTable | None, plain: Plain) -> WordedChange:
    headers = table.headers() if table else {}

    def lines() -> Iterator[str]:
        added, removed = change.rows_added, change.rows_removed
        if change.change == "removed":
            yield "It is no longer loaded."
        elif added or removed:
            yield f"{counted(added or 0, 'row')} added, {removed or 0:,} removed. A changed row is both."
        yield from (plain(column.message) for column in change.columns)
        for new in change.new_values:
            values = [f"{quoted(value)} ({counted(rows, 'row')})" for value, rows in new.values.items()]
            yield f"New in ‘{headers.get(new.column, new.column)}’: {listed(values, _SHOWN)}."

    rows: list[Row] = [["removed", *row] for row in change.removed[:_SHOWN]]
    rows += [["added", *row] for row in change.added[:_SHOWN]]
    headings = ["Row", *(headers.get(name, name) for name in change.compared)]
    is_cut = bool(change.removed[_SHOWN:] or change.added[_SHOWN:])
    title = ", ".join(filter(None, [PurePath(table.source).name, table.sheet])) if table else change.table
    shown = word_rows(headings, rows, truncated=is_cut) if rows and change.change == "changed" else None
    return WordedChange(title=title, lines=list(lines()), rows=shown)


def _word_answer(answer: ChangedAnswer, workspace: Workspace, plain: Plain) -> WordedChange:
    formats = [Format()] * len(answer.columns)
    with suppress(Nl2sqlError):
        formats = workspace.amending().headings(answer.sql, answer.columns)[1]

    def texts(sides: Sequence[Row | None]) -> Iterator[str]:
        rows = [row for row in sides if row]
        finer = [one.telling_apart(cells) for one, *cells in zip(formats, *rows, strict=False)]
        for row in sides:
            cells = (one.show(cell) or "empty" for one, cell in zip(finer, row or [], strict=False))
            yield ": ".join(cells) or "no such row"

    lines = [f"Its query no longer runs. {plain(answer.error)}"] if answer.error else []
    pairs = [texts([one.old, one.new]) for one in answer.differences[: 4 * _SHOWN]]
    lines += [f"Was {old}, now {new}." for old, new in pairs]
    if answer.difference_count > len(pairs) or answer.is_partial:
        lines.append("Other rows differ too.")
    title = answer.question or "A query typed by hand"
    return WordedChange(title=title, lines=lines, run_id=next(iter(answer.run_ids), None))
