"""What the user is told of a table's rows. A note says what was done, and a warning asks for a look."""

from nl2sql.settings import SheetSettings
from nl2sql.sheets.body import Body, Tidier
from nl2sql.sheets.columns import Decision
from nl2sql.sheets.grid import Grid
from nl2sql.sheets.layout import Layout
from nl2sql.sheets.report import LISTED, LoadedColumn, LoadedTable, quoted, setting
from nl2sql.sheets.totals import Totals
from nl2sql.tabular import Row
from nl2sql.words import counted, listed

_ADD = "put this in nl2sql.toml and reload:"


def on_layout(table: LoadedTable, grid: Grid, layout: Layout) -> None:
    noun, numbers = grid.noun, [str(row.number) for row in layout.header]
    if layout.titles:
        titles = [quoted(" ".join(filter(None, row.cells))) for row in layout.titles]
        table.notes.append(f"Left out, above the table: {listed(titles, LISTED)}.")
    if numbers[1:]:
        table.notes.append(f"The header is made of {noun}s {' and '.join(numbers)}.")
    if layout.other_header:
        taken = f"{noun} {numbers[0]} is taken as the header" if numbers else "no header was found"
        table.warnings.append(
            f"{grid.source}: {taken}, but {noun} {layout.other_header} may be the one. "
            f"Give the header's {noun} (0 for none) in nl2sql.toml and reload:"
            + setting(table.name, ["header_row"], layout.other_header)
        )


def on_rows(table: LoadedTable, grid: Grid, body: Body, tidier: Tidier) -> None:
    if tidier.respelt:
        cells = counted(tidier.respelt, "cell")
        table.notes.append(f"Hard spaces, line ends or accents were given their usual form in {cells}.")
    if body.repeated_headers:
        table.notes.append(f"Left out, as the header again: {body.repeated_headers}.")
    if body.skipped:
        table.notes.append(f"Left out by skip_rows: {body.skipped}.")
    if not body.count:
        table.warnings.append(f"{grid.source} has a header but no rows.")

    table.ragged_rows = sorted(body.short.first + body.long.first)[:1000]
    if body.short:
        table.warnings.append(
            f"{grid.source}, {body.short}: fewer cells than the table's {body.width}. The rest are NULL."
        )
    if body.long:
        table.warnings.append(
            f"{grid.source}, {body.long}: more cells than the table has columns. The rest are kept in "
            "numbered columns, and some may be in the wrong one. "
            f'Put a cell that holds {grid.separator!r} in "straight double quotes".'
        )
    if tidier.swallowing:
        table.warnings.append(
            f'{grid.source}, {tidier.swallowing}: a cell opens with ", and seems to swallow the next rows. '
            "Remove that quote, or put the cell in quotes and double those inside."
        )


def on_other_rows(
    table: LoadedTable, grid: Grid, totals: Totals, footnotes: list[Row], settings: SheetSettings
) -> list[str]:
    """Warn of totals and footnotes, and return their labels. One `skip_rows` must cover both."""
    has_sums = not settings.keep_totals and any(column.type != "TEXT" for column in table.columns)
    labels = totals.labels if has_sums else []
    texts = [next(filter(None, row.cells)) for row in footnotes]
    offer = setting(table.name, ["skip_rows"], [*settings.skip_rows, *labels, *texts])
    if labels:
        table.totals_rows = sorted(totals.lines.first)
        table.warnings.append(
            f"{grid.source}, {totals.lines}: {quoted(labels[0])} looks like a totals row, which would double "
            f"every sum. To leave it out, {_ADD}{offer}\n  Or, to keep it and hear no more of it:"
            + setting(table.name, ["keep_totals"], True)
        )
    if texts:
        table.warnings.append(
            f"{grid.source}, {grid.noun} {footnotes[0].number}: {quoted(texts[0])} looks like a footnote, "
            "but is counted as a row. "
            + ("The skip_rows above leaves it out too." if labels else f"To leave it out, {_ADD}{offer}")
        )
    return labels + texts


def on_columns(
    table: LoadedTable, decisions: list[Decision], labels: list[str], settings: SheetSettings
) -> None:
    table.warnings += [decision.warning for decision in decisions if decision.warning]
    # As NULL, a totals row's label would hide the row and leave its sums.
    strays = dict.fromkeys(cell for one in decisions for cell in one.strays if cell not in labels)
    if strays:
        table.warnings[-1] += f"\n  If the stray cells in {table.name} mean no value, {_ADD}"
        table.warnings[-1] += setting(table.name, ["missing"], [*settings.missing, *strays])


def on_serial_dates(table: LoadedTable, column: LoadedColumn) -> None:
    table.warnings.append(
        f"{table.name}.{column.name} holds numbers that may be a spreadsheet's serial dates. If so, {_ADD}"
        + setting(table.name, ["columns", column.name], "serial-date")
    )
