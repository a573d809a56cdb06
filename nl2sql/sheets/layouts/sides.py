"""Tables that stand side by side, with an empty column between them."""

import marshal
from collections.abc import Iterable, Iterator
from typing import IO

from nl2sql.sheets.layouts.layout import Layout
from nl2sql.sheets.layouts.rows import filled, positions
from nl2sql.tabular import Row


def second_table_at(sample: list[Row], layout: Layout) -> int | None:
    """An empty column may also be mere space within a table. A table has labels and values of its own."""
    rows = [row for row in [*layout.header, *sample[layout.rows_used :]] if filled(row) > 1]
    used = {position for row in rows for position in positions(row)}
    for cut in sorted(n for n in used if n - 1 not in used and n > min(used) + 2 and n + 1 in used):
        left, right = (
            [row for row in rows if any(row.cells[side])] for side in (slice(cut), slice(cut, None))
        )
        names = [set(filter(None, side)) for side in (layout.headers[:cut], layout.headers[cut:])]
        lone = [row for row in rows if not (any(row.cells[:cut]) and any(row.cells[cut:]))]
        shorter = min(left, right, key=len)
        ends_early = len(lone) > 0 and len(shorter) > 2 and rows[: len(shorter)] == shorter
        has_labels = cut not in layout.columns.kinds and any(n > cut for n in layout.columns.kinds)
        if (has_labels and names[0] & names[1]) or (ends_early and _has_values(right, cut)):
            return cut
    return None


def _has_values(rows: list[Row], cut: int) -> bool:
    """After its labels, as an optional remark has not."""
    return all(row.cells[cut] and any(row.cells[cut + 1 :]) for row in rows) and any(
        cell[:1].isdigit() for cell in rows[-1].cells[cut + 1 :]
    )


def left_of(cut: int, rows: Iterable[Row], rest: IO[bytes]) -> Iterator[Row]:
    """What is to the right goes to `rest`, for `right_of`."""
    for row in rows:
        if any(row.cells[cut:]):
            marshal.dump((row.within, row.number, [""] * cut + row.cells[cut:]), rest)
        if any(row.cells[:cut]):
            yield Row(row.within, row.number, row.cells[:cut])


def right_of(rest: IO[bytes]) -> Iterator[Row]:
    end = rest.tell()
    rest.seek(0)
    while rest.tell() < end:
        yield Row(*marshal.load(rest))
