"""A result in words, by code alone, so that the words cannot stray from the rows."""

from collections.abc import Sequence

from nl2sql.engines.base import Cell, Result, Row
from nl2sql.explaining.formats import Format
from nl2sql.words import counted_rows, one_line, shorten

_MAX_LISTED = 10
_MAX_LENGTH = 300


def plain_wording(result: Result, labels: Sequence[str] = (), formats: Sequence[Format] = ()) -> str:
    """Without labels and formats, it has the query's own names and values."""
    rows, width = result.rows, len(result.columns)
    if not rows:
        return "No rows match."
    if result.is_empty and len(rows) == 1:
        return "No rows match, or those that do have no value."
    if len(rows) == 1 and width > 1:
        named = zip(labels or result.columns, _cells(rows[0], formats), strict=True)
        text = ", ".join(f"{name}: {cell}" for name, cell in named)
    else:
        items = [": ".join(_cells(row, formats)) for row in rows[:_MAX_LISTED]]
        text = ("; " if any("," in item or ":" in item for item in items) else ", ").join(items)
    if len(rows) == 1 and not result.truncated:
        return shorten(text, _MAX_LENGTH)
    if len(rows) <= _MAX_LISTED and width <= 2 and len(text) <= _MAX_LENGTH and not result.truncated:
        return text
    return f"The query returned {counted_rows(rows, result.truncated)}."


def rival_wording(rival: Result, chosen: Result, labels: Sequence[str], formats: Sequence[Format]) -> str:
    """A result that is too long to list is told by a row in which it differs."""
    text, count = plain_wording(rival, labels, formats), counted_rows(rival.rows, rival.truncated)
    if text != f"The query returned {count}.":
        return text
    known = set(map(tuple, chosen.rows))
    other = next((row for row in rival.rows if tuple(row) not in known), None)
    return f"{count}, such as {shorten(', '.join(_cells(other, formats)), _MAX_LENGTH)}" if other else count


def _cells(row: Row, formats: Sequence[Format]) -> list[str]:
    if not formats:
        return list(map(_exact, row))
    return [one_line(one.show(cell) or "empty") for one, cell in zip(formats, row, strict=True)]


def _exact(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}" if abs(cell) >= 1e6 else f"{cell:.8g}"
    return "NULL" if cell is None else one_line(str(cell))
