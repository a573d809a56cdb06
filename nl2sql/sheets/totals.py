"""Rows that are not records: totals, which would double every sum, and footnotes."""

import math
import re
from collections.abc import Mapping, Sequence

from nl2sql.sheets.body import Batch
from nl2sql.sheets.report import LISTED, Lines
from nl2sql.tabular import Row

_LABEL_COLUMNS = 3
_LABEL = re.compile(
    r"""(?i:(grand\ |sub[-\ ]?|overall\ )?totals?(\ (all|for|of)\b.*|\ ?[:(*].*)?
      | sum:? | gesamt | summe | totaal | totale)
      | .{1,40}\ (Total|TOTAL|[Ss]ubtotal)""",
    re.VERBOSE,
)
_LOOSE_LABEL = re.compile(r"(?i)\b(totals?|all|overall)\b")


class Totals:
    def __init__(self, noun: str) -> None:
        self.lines = Lines(noun)
        self.labels: list[str] = []

    def find_labelled(self, batch: Batch) -> None:
        lines, columns = batch
        found: dict[int, str] = {}
        for cells in columns[:_LABEL_COLUMNS]:
            if labels := set(filter(_LABEL.fullmatch, set(cells))):
                found |= {line: cell for line, cell in zip(lines, cells, strict=True) if cell in labels}
        for line, label in sorted(found.items()):
            self._add(line, label)

    def check_sums(self, row: Row, values: Mapping[int, float], sums: Mapping[int, float], rows: int) -> None:
        """Note a row that holds the sums of all the others, whatever it is called. Keys are positions."""
        summed = [
            n for n, value in values.items() if value and math.isclose(2 * value, sums[n], rel_tol=1e-4)
        ]
        if not summed or rows < 3 or row.number in self.lines.first:
            return
        texts = [cell for position, cell in enumerate(row.cells) if cell and position not in values]
        label = next(filter(_LOOSE_LABEL.search, texts), None)
        is_unnamed = not texts and not all(row.cells)
        # 1, 2, 3 adds up by chance. Large numbers seldom do.
        is_no_chance = rows > 3 and math.prod(min(abs(values[n]), 1000) for n in summed) >= 1000
        if label or is_unnamed or is_no_chance:
            self._add(row.number, label or next(iter(texts), row.cells[summed[0]]))

    def _add(self, line: int, label: str) -> None:
        self.lines.add(line)
        if label not in self.labels and len(self.labels) < 10 * LISTED:
            self.labels.append(label)


def footnotes(last: Sequence[Row], width: int) -> list[Row]:
    """The closing rows that hold a sentence in place of a record."""
    notes: list[Row] = []
    for row in reversed(last):
        filled = [cell for cell in row.cells if cell]
        if len(filled) > 1 and len(row.cells) >= width:
            return notes if width > 1 else []
        if not re.search(r"^[*†]|\w: |(\S+ ){4}", filled[0]):
            break
        notes.insert(0, row)
    return notes if width > 2 else []
