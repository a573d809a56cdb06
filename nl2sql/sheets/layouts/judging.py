"""Whether a row below a table's header is a record, a note, or the header of another table.

A record that is wrongly set aside changes a figure. So a row is a record unless something shows otherwise.
"""

import re
from operator import itemgetter
from typing import Literal

from nl2sql.sheets.layouts.layout import Layout
from nl2sql.sheets.layouts.rows import Columns, echoes, filled, opens_like_note, positions, text_of
from nl2sql.sheets.values.cells import is_stand_in, kind_of
from nl2sql.tabular import Row

_LOOKS_LIKE_VALUE = re.compile(r"[-+($€£ ]*\d|.{0,20}\d\d").match
_CREDIT = re.compile(r"(?i)(source|note)s?: ")
_PAGE = re.compile(r"(?i)\bpage \d+ of \d|^page \d+$|\(continued\)")
_MAX_WORDS = 1000
_MAX_NAME_LENGTH = 100


class Judge:
    def __init__(self, layout: Layout, sample: list[Row]) -> None:
        """`sample` are the first rows below the header."""
        columns = self._columns = layout.columns
        self._names = layout.headers
        self.header = [row.cells for row in layout.header if filled(row) > 1]
        self.titles = set(map(text_of, layout.titles))
        self._width = max(len(columns.well_filled), sum(map(bool, layout.headers)))
        self._extent = max((positions(row)[-1] + 1 for row in [*layout.header, *sample[:1]]), default=1)
        self._first = min([*columns.well_filled, self._extent - 1]) if columns.well_filled else 0
        labels = [row.cells[self._first] for row in sample if filled(row) > 1 and row.cells[self._first :]]
        self._longest_label = max(map(len, labels), default=0)
        self._labels_open_like_notes = any(opens_like_note(row) and self._is_whole(row) for row in sample)

        probes = [position for position in columns.kinds or columns.well_filled if position < self._extent]
        self._probe = max(probes, key=lambda n: (n in columns.well_filled, n), default=self._first)
        """The one column that is looked at in every row."""
        self._words = set[str]()
        """What records have been seen to have there."""
        lengths = [len(row.cells) for row in sample if filled(row) > 1 and not opens_like_note(row)]
        self._shortest = max(min([self._extent, *lengths]), self._probe + 1, self._first + 1)

    def are_plain(self, rows: list[Row]) -> bool:
        """Most rows are plainly records. This is far quicker than `is_record`."""
        cells = [row.cells for row in rows]
        if min(map(len, cells)) < self._shortest or any(header in cells for header in self.header):
            return False
        labels, probed = (list(map(itemgetter(position), cells)) for position in (self._first, self._probe))
        if self._width < 4 and any(map(_CREDIT.match, labels)):
            return False
        if self._columns.kinds and not all(map(_LOOKS_LIKE_VALUE, set(probed) - self._words)):
            return False
        is_paired = self._probe != self._first and all(probed) and all(labels)
        return is_paired or self._width < 2 or all(filled(row) > 1 for row in rows)

    def learn(self, record: Row) -> None:
        if len(self._words) < _MAX_WORDS:
            self._words.update(record.cells[self._probe : self._probe + 1])

    def is_record(self, row: Row, *, follows_note: bool) -> bool:
        """Beyond doubt."""
        columns = self._columns
        if self._width < 2:
            return True
        if filled(row) == 1:
            return positions(row)[0] != self._first and columns.has_value(row)
        if self.is_marked(row):  # A note's commas may have cut it into cells.
            return self._is_whole(row)
        if columns.has_value(row):
            return True
        is_cut_short = filled(row) < self._width and columns.is_surely_names(row)
        is_doubted = self.is_misplaced(row) or is_cut_short or (follows_note and columns.kinds)
        return 2 * filled(row) > self._width and not is_doubted

    def _is_whole(self, row: Row) -> bool:
        columns = self._columns
        has_values = columns.is_data(row) or (filled(row) >= self._width and not columns.is_surely_names(row))
        return has_values and filled(row) > 1 and not _CREDIT.match(text_of(row))

    def is_marked(self, row: Row) -> bool:
        return bool(_CREDIT.match(text_of(row))) or (
            opens_like_note(row) and not self._labels_open_like_notes
        )

    def is_misplaced(self, row: Row) -> bool:
        """Whether it has no value, and words even in a first column of years or ids."""
        starts_in_values = positions(row)[0] == self._first and self._first in self._columns.kinds
        return starts_in_values and self._columns.is_surely_names(row)

    def is_of_page(self, row: Row) -> bool:
        """Whether it is what each printed page has."""
        return text_of(row) in self.titles or bool(_PAGE.search(text_of(row)))

    def is_note_amid_records(self, row: Row) -> bool:
        return filled(row) == 1 and self._width > 2 and bool(_CREDIT.match(text_of(row)))

    def is_closing_note(self, row: Row, is_apart: bool) -> bool:
        """Rather than a record with few of its cells filled."""
        text, columns = text_of(row), self._columns
        words = len(text.split())
        if self.is_marked(row) or self.is_of_page(row):
            return True
        if any(columns.count(position, row.cells[position]) > 1 for position in positions(row)):
            return False
        if positions(row)[0] > self._first:
            return is_apart and words > 4
        is_sentence = (text.endswith(".") and words > 4) or (filled(row) == 1 and words > 7)
        is_long = is_sentence and len(text) > self._longest_label
        return is_long or self.is_misplaced(row) or (is_apart and words > 2 and filled(row) == 1)

    def may_be_header(self, row: Row, is_apart: bool) -> bool:
        if filled(row) < 2 or self.is_marked(row) or len(text_of(row)) > _MAX_NAME_LENGTH * filled(row):
            return False
        return (is_apart or echoes(row, self._names)) and not self._columns.is_data(row)

    def is_detail(self, row: Row) -> bool:
        """Whether it has words in a first column of dates, as `Unit` and `Series ID` are above a series."""
        is_named = self._is_word(row, self._first) and not re.search(r"\d", row.cells[self._first])
        return is_named and self._columns.kinds.get(self._first) in ("date", "year")

    def _is_word(self, row: Row, position: int) -> bool:
        cell = "".join(row.cells[position : position + 1])
        return kind_of(cell) == "text" and not is_stand_in(cell) and self._columns.count(position, cell) < 2

    def has_only_names(self, row: Row) -> bool:
        """Whether it has a different word in each of several columns of values."""
        kinds = self._columns.kinds
        return (
            len(kinds) > 1
            and all(self._is_word(row, n) for n in kinds)
            and len({row.cells[n] for n in kinds}) > 1
        )

    def _has_usual_labels(self, row: Row, following: list[Row]) -> bool:
        """A header's words do not come again below it. And two amounts may happen to look like years."""
        labels = [n for n in positions(row) if kind_of(row.cells[n]) == "text"]
        if any(other.cells[n : n + 1] == row.cells[n : n + 1] for n in labels for other in following):
            return True
        years = filled(row) - len(labels)
        return 0 < years < 3 and labels == [self._first] and row.cells[self._first] not in self._names

    def is_header(
        self, row: Row, following: list[Row], *, follows_note: bool
    ) -> Literal["yes", "perhaps", "no"]:
        """For a row that `may_be_header`. It is "perhaps" if a record with a word for its value fits too."""
        columns, below = self._columns, Columns(following)
        values = [position for position in positions(row) if position in below.kinds | columns.kinds]
        if self._has_usual_labels(row, following):
            return "no"
        if self._probe in values and row.cells[self._probe] in self._words:
            return "no"
        is_wider = all(positions(one)[-1] >= self._extent for one in [row, *following])
        if not below.kinds:  # A table of nothing but text. After a note, it is the key to its marks.
            return "yes" if (columns.is_surely_names(row) or is_wider) and not follows_note else "no"
        if not below.is_surely_names(row):
            return "no"
        has_moved = any(
            position in columns.well_filled for position in below.kinds.keys() - columns.kinds.keys()
        )
        is_narrower = all(
            positions(one)[-1] < max(columns.well_filled, default=0) for one in [row, *following]
        )
        has_several = len({row.cells[position] for position in values}) > 1
        is_sure = is_wider or is_narrower or has_moved or has_several or echoes(row, self._names)
        return "yes" if is_sure else "perhaps"
