"""What the user is told of a table's rows. A note says what was done, and a warning asks for a look."""

from collections import Counter

from nl2sql.settings import SheetSettings
from nl2sql.sheets.aside import Aside
from nl2sql.sheets.body import Body
from nl2sql.sheets.grid import BETWEEN, Grid
from nl2sql.sheets.layouts.layout import Layout
from nl2sql.sheets.layouts.rows import text_of
from nl2sql.sheets.layouts.tidying import Tidier
from nl2sql.sheets.report import ADD, LISTED, Decision, Doubt, Lines, LoadedTable, Option, quoted
from nl2sql.sheets.values.cells import kind_of
from nl2sql.words import counted, listed


def on_layout(table: LoadedTable, grid: Grid, layout: Layout) -> None:
    noun, numbers = grid.noun, [row.number for row in layout.header]
    if numbers[1:]:
        table.notes.append(f"The header is made of {noun}s {numbers[0]} to {numbers[-1]}.")
    if layout.other_header:
        taken = f"{noun} {numbers[-1]} is taken as the header" if numbers else "no header was found"
        problem = f"{grid.source}: {taken}, but {noun} {layout.other_header} may be the one."
        # The line to paste changes nothing. The other choice would be wrong more often than not.
        options = [_header_at(table, noun, n) for n in (numbers[-1] if numbers else 0, layout.other_header)]
        advice = (
            f"If that is right as it is, {ADD}{options[0].line}\n  If not, give the header's {noun} there."
        )
        table.raise_doubt("unclear_header", problem, advice, options)
    elif layout.is_assumed:
        problem = (
            f"All its cells are text, so {noun} {numbers[-1]} is assumed to be the header: "
            f"{quoted(', '.join(filter(None, layout.headers)))}."
        )
        table.notes.append(f"{problem} If it is a row, set header_row to 0.")
        options = [_header_at(table, noun, number) for number in (numbers[-1], 0)]
        table.decisions.append(Decision(problem=problem, options=options))


def _header_at(table: LoadedTable, noun: str, number: int) -> Option:
    label = f"The header is {noun} {number}" if number else "There is no header"
    return table.option(label, ["header_row"], number)


def on_set_aside(table: LoadedTable, grid: Grid, aside: Aside) -> None:
    def shown(reason: str) -> str:
        return listed([quoted(text_of(row)) for row in aside.first[reason]], 2)

    lines = aside.lines
    if lines["title"]:
        table.notes.append(f"Set aside, as titles: {lines['title']}: {shown('title')}.")
    if aside.repeated_headers:
        table.notes.append(f"Set aside, as the header again: {aside.repeated_headers}.")
    if lines["total"]:
        table.notes.append(
            f"Set aside, as totals of the other rows, which would double every sum: {lines['total']}: "
            f"{shown('total')}. The setting keep_totals keeps them."
        )
    if lines["note"]:
        table.notes.append(f"Set aside, as notes: {lines['note']}: {shown('note')}.")
    if lines["skip_rows"]:
        table.notes.append(f"Left out by skip_rows: {lines['skip_rows']}.")
    if not table.rows:
        table.warnings.append(f"{grid.source} has a header but no rows.")


def on_rows(
    table: LoadedTable, grid: Grid, body: Body, settings: SheetSettings, names: dict[int, list[str]]
) -> None:
    if body.filled_down:
        table.notes.append(f"Filled in from the cell above: {body.filled_down}.")
    if body.merged_amounts and "fill_down" not in settings.model_fields_set:
        problem = f"{grid.source}, {body.merged_amounts}: a number that is merged down counts only once."
        merged = [names[position] for position in sorted(body.unfilled) if position in names]
        options = [table.option("It is an amount, to count once", ["fill_down"], [])]
        options += [
            table.option(f"{name} is a label, to repeat in each row", ["fill_down"], [name])
            for name, *_ in merged[:LISTED]
        ]
        advice = f"If it is an amount, {ADD}{options[0].line}"
        advice += "\n  If it is a label, such as a ward, name its column there."
        table.raise_doubt("unclear_column", problem, advice, options, [n for own in merged for n in own])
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


def on_inexact_totals(table: LoadedTable, grid: Grid, inexact: set[int]) -> None:
    if lines := Lines(grid.noun, sorted(inexact)):
        table.warnings.append(
            f"{grid.source}, {lines}: a total that its parts do not add up to. It is set aside like the "
            "other totals, so sums come from the parts. Ask the publisher which is right."
        )


def on_possible_headers(table: LoadedTable, grid: Grid, lines: Lines, first_table: str) -> None:
    problem = f"{grid.source}, {lines}: a row of {table.name} that may be the header of another table."
    option = _as_a_row(first_table)
    advice = f"If it is a header, put an empty row above it. If not, {ADD}{option.line}"
    table.raise_doubt("unclear_table", problem, advice, [option])


def _as_a_row(first_table: str) -> Option:
    return Option(label="It is an ordinary row", table=first_table, key=["one_table"], value=True)


def on_suspected_totals(
    table: LoadedTable, grid: Grid, body: Body, suspected: set[int], settings: SheetSettings
) -> None:
    if not suspected:
        return
    lines = Lines(grid.noun, sorted(suspected))
    rows = list(body.rows(set(lines.first)))
    table.totals_rows = lines.first
    # skip_rows goes by a cell, so it is offered only for cells that no other row has.
    texts = {cell for row in rows for cell in row.cells if kind_of(cell) == "text"}
    columns = (text for _, batch in body.again() for text in batch[: len(rows[0].cells)])
    shared = Counter(cell for text in columns for cell in text.split(BETWEEN) if cell in texts)
    shared.subtract(cell for row in rows for cell in row.cells)
    uses = Counter(cell for row in rows for cell in row.cells if cell in texts and shared[cell] <= 0)
    labels = [max(filter(uses.get, row.cells), key=uses.__getitem__, default="") for row in rows]
    problem = f"{grid.source}, {lines}: {quoted(text_of(rows[0]))} may be a totals row, which would double "
    problem += "every sum. The numbers do not prove it, so it is kept."
    options, advice = (
        [table.option("It is no total: keep it", ["keep_totals"], True)],
        "delete it from the file.",
    )
    if all(labels) and len(set(labels)) <= 10 * LISTED:
        skipped = [*settings.skip_rows, *dict.fromkeys(labels)]
        options.insert(0, table.option("It is a total: leave it out", ["skip_rows"], list(skipped)))
        advice = ADD + options[0].line
    table.ask(problem, f"If it is a total, {advice}\n  If it is not:{options[-1].line}", options)


def on_grid(
    tables: list[LoadedTable], grid: Grid, tidier: Tidier, names: dict[str, dict[int, list[str]]]
) -> None:
    """`names` are each table's columns, by position."""
    first = tables[0]
    first.non_ascii = list(tidier.non_ascii.values()) if grid.separator else []
    if tidier.respelt:
        cells = counted(tidier.respelt, "cell")
        first.notes.append(f"Hard spaces, line ends or accents were given their usual form in {cells}.")
    first.notes += grid.notes
    for _, message, _, encoding in grid.doubts:
        options = [first.option(f"Read it as {encoding.upper()}", ["encoding"], encoding)] if encoding else []
        first.ask(message, "", options)
    for table in tables:
        for code, message, positions, _ in grid.doubts:
            columns = [name for position in sorted(positions) for name in names[table.name].get(position, [])]
            if columns or not positions:
                table.doubts.append(Doubt(code=code, message=message, columns=columns))


def on_several_tables(found: list[tuple[LoadedTable, int]], grid: Grid) -> None:
    """Each comes with its first line."""
    first = found[0][0]
    if others := [f"{table.name} from {grid.noun} {line}" for table, line in found[1:]]:
        first.notes.append(
            f"{grid.source} holds {len(found)} tables. After this come {listed(others, LISTED)}. "
            "The setting one_table reads them as one."
        )


def on_unsure_end(table: LoadedTable, grid: Grid, line: int, first_table: str) -> None:
    problem = f"{grid.source}: {grid.noun} {line} is read as a header, but may be a row of {table.name}."
    option = Option(label="It is another table's header", table=first_table, key=["one_table"], value=False)
    advice = f"If it is a header, {ADD}{option.line}\n  If not, give true there."
    table.raise_doubt("unclear_table", problem, advice, [option, _as_a_row(first_table)])
