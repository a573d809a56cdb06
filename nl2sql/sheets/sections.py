"""Cutting a grid into its tables, and each table's records from the titles and notes around them."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise, takewhile
from operator import itemgetter

from nl2sql.sheets.aside import Reason
from nl2sql.sheets.layout import Layout
from nl2sql.sheets.rows import Columns, adjoin, echoes, filled, opens_like_note, positions, text_of
from nl2sql.sheets.tidying import STEP
from nl2sql.tabular import Row

_LOOK_AHEAD = 10
_MAX_HELD = 2000
_LOOKS_LIKE_VALUE = re.compile(r"[-+($€£ ]*\d|.{0,20}\d\d").match
_CREDIT = re.compile(r"(?i)(source|note)s?: ")
_PAGE = re.compile(r"(?i)\bpage \d|\bcontinued\b")

SetAside = Callable[[Row, Reason], None]


class Rows:
    """Rows that can be looked at ahead, and handed back."""

    def __init__(self, rows: Iterator[Row]) -> None:
        self._rest, self._ahead = rows, deque[Row]()

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(iter(lambda: self.take(STEP), []))

    def take(self, count: int) -> list[Row]:
        taken = [self._ahead.popleft() for _ in range(min(count, len(self._ahead)))]
        taken += islice(self._rest, count - len(taken))
        return taken

    def peek(self, count: int) -> list[Row]:
        self._ahead.extend(islice(self._rest, max(0, count - len(self._ahead))))
        return list(islice(self._ahead, count))

    def hand_back(self, rows: list[Row]) -> None:
        self._ahead.extendleft(reversed(rows))


class Section:
    """One table's part of the rows. It ends where another table's titles or header begin."""

    def __init__(self, rows: Rows, layout: Layout, sample: list[Row], *, is_only_table: bool) -> None:
        self._rows, self._layout, self._is_only_table = rows, layout, is_only_table
        self._columns, records = layout.columns, sample[layout.rows_used :]
        self._header = [row.cells for row in layout.header if filled(row) > 1]
        self._titles = set(map(text_of, layout.titles))
        self._width = max(len(self._columns.well_filled), sum(map(bool, layout.headers)))
        self._extent = max((positions(row)[-1] + 1 for row in [*layout.header, *records[:1]]), default=0)
        self._first = min(min(self._columns.well_filled, default=0), self._extent - 1)
        labels = [row.cells[self._first] for row in records if filled(row) > 1 and row.cells[self._first :]]
        self._longest_label = max(map(len, labels), default=0)
        self._labels_open_like_notes = any(
            filled(r) == self._width and opens_like_note(r) for r in records[:2]
        )
        probes = [n for n in self._columns.kinds or self._columns.well_filled if n < self._extent]
        self._probe = max(probes, key=lambda n: (n in self._columns.well_filled, n), default=self._first)
        lengths = [len(r.cells) for r in records if len(r.cells) > self._probe and not opens_like_note(r)]
        self._shortest = max(min([self._extent, *lengths]), self._probe + 1, self._first + 1)
        self._has_begun = not self._columns.kinds
        """Whether a record with a value has been seen."""
        self.is_unsure = False
        """Whether the header that ended it could be a record, with a word for its one value."""
        self._words = set[str]()
        """The cells that records have been seen to have there."""
        gaps = sum(not adjoin(*pair) for pair in pairwise(records))
        self._gaps_tell = gaps < 3 or 2 * gaps < len(records)

    def records(self, set_aside: SetAside) -> Iterator[Row]:
        header, previous, size = self._header, None, STEP
        for row in self._rows.take(self._layout.rows_used):
            set_aside(row, "title" if row in self._layout.titles else "header")
            previous = row
        held: list[tuple[Row, bool]] = []
        while step := self._rows.take(size):
            if previous and not held and self._are_plain(step, previous):
                yield from step
                previous, size, self._has_begun = step[-1], min(2 * size, STEP), True
                continue
            if size > 1:
                self._rows.hand_back(step)
                size //= 2
                continue
            row, cells = step[0], step[0].cells
            is_apart = bool(previous and self._gaps_tell and not adjoin(previous, row))
            previous = row
            if self._starts_table(row, held, is_apart):
                self._rows.hand_back([*self._take_titles(held), row])
                break
            is_record = cells not in header and self._is_record(row, held, is_apart)
            if cells in header or is_record or len(held) > _MAX_HELD:
                yield from self._between(held, set_aside)
                held = []
            if cells in header:  # Where files were joined, or at the top of each printed page.
                set_aside(row, "header")
            elif is_record:
                self._words.update(cells[self._probe : self._probe + 1] if len(self._words) < 1000 else [])
                self._has_begun = True
                yield row
            else:
                held.append((row, is_apart))
        yield from self._closing(held, set_aside)

    def _are_plain(self, rows: list[Row], previous: Row) -> bool:
        """Most rows are plainly records: they follow one, and have a value where it has."""
        cells = [row.cells for row in rows]
        if self._gaps_tell and rows[-1].number != previous.number + len(rows):
            return False
        if min(map(len, cells)) < self._shortest or any(header in cells for header in self._header):
            return False
        if self._width < 4 and any(map(_CREDIT.match, map(itemgetter(self._first), cells))):
            return False
        probed = list(map(itemgetter(self._probe), cells))
        if self._columns.kinds and not all(map(_LOOKS_LIKE_VALUE, set(probed) - self._words)):
            return False
        is_paired = self._probe != self._first and all(probed) and all(map(itemgetter(self._first), cells))
        return is_paired or self._width < 2 or all(filled(row) > 1 for row in rows)

    def _is_record(self, row: Row, held: list[tuple[Row, bool]], is_apart: bool) -> bool:
        """Beyond doubt. Any other row is held until it is known whether records follow it."""
        columns = self._columns
        if self._width < 2:
            return True
        if filled(row) == 1:
            return positions(row)[0] != self._first and columns.has_value(row)
        if is_apart and any(one.cells in self._header for one in self._rows.peek(1)):
            return False
        if self._is_marked(row):  # A note's commas may have cut it into cells.
            is_whole = filled(row) >= self._width and not _CREDIT.match(text_of(row))
            return is_whole and (columns.is_data(row) or not columns.kinds)
        if columns.has_value(row):
            return True
        if columns.is_surely_names(row) and (not self._has_begun or filled(row) < self._width):
            return False
        follows_note = held and self._is_marked(held[0][0]) and columns.kinds
        return 2 * filled(row) > self._width and not follows_note

    def _is_marked(self, row: Row) -> bool:
        return opens_like_note(row) and not self._labels_open_like_notes

    def _is_note(self, row: Row, is_apart: bool) -> bool:
        """Rather than a record with few of its cells filled."""
        text, columns = text_of(row), self._columns
        words = len(text.split())
        if self._is_marked(row) or _PAGE.search(text):
            return True
        if filled(row) > 1 and any(columns.count(n, row.cells[n]) > 1 for n in positions(row)):
            return False
        if positions(row)[0] > self._first or columns.count(self._first, text) > 1:
            return is_apart and words > 4
        is_sentence = (text.endswith(".") and words > 4) or (filled(row) == 1 and words > 7)
        is_misplaced = self._first in columns.kinds and columns.is_surely_names(row)
        return (is_sentence and len(text) > self._longest_label) or is_misplaced or (is_apart and words > 2)

    def _between(self, held: list[tuple[Row, bool]], set_aside: SetAside) -> Iterator[Row]:
        """Records follow these, so only what a printed page adds is left out."""
        is_preamble = not self._has_begun and sum(filled(row) > 1 for row, _ in held) > 2
        for row, _ in held:
            if text_of(row) in self._titles or _PAGE.search(text_of(row)):
                set_aside(row, "title")
            elif (self._is_marked(row) and self._width > 2) or is_preamble:
                set_aside(row, "note")
            else:
                yield row

    def _closing(self, held: list[tuple[Row, bool]], set_aside: SetAside) -> Iterator[Row]:
        """From the first note on, all are notes."""
        records = [row for row, _ in takewhile(lambda one: not self._is_note(*one), held)]
        yield from records
        for row, _ in held[len(records) :]:
            set_aside(row, "note")

    def _starts_table(self, row: Row, held: list[tuple[Row, bool]], is_apart: bool) -> bool:
        if self._is_only_table or not self._has_begun or filled(row) < 2 or self._is_marked(row):
            return False
        if row.cells in self._header:
            title = text_of(held[-1][0]) if held else ""
            is_new = title and title not in self._titles and not _PAGE.search(title)
            return bool(is_new and self._titles and row.cells == self._header[0])
        is_echo, columns = echoes(row, self._layout.headers), self._columns
        if not (is_apart or held or is_echo) or columns.is_data(row):
            return False
        following = self._rows.peek(_LOOK_AHEAD)
        following = list(takewhile(lambda one: filled(one) > 1 and one.cells not in self._header, following))
        if not following or len(text_of(row)) > 100 * filled(row):
            return False
        below = Columns(following)
        if any(below.count(n, row.cells[n]) for n in positions(row) if n in below.kinds):
            return False
        if not below.kinds:  # A table of nothing but text shows by its words under our numbers, or its width.
            is_wider = all(positions(one)[-1] >= self._extent for one in [row, *following])
            is_legend = held and self._is_marked(held[-1][0])
            return (columns.is_surely_names(row) or is_wider) and not is_legend
        if not below.is_surely_names(row):
            return False
        if below.kinds.keys() != columns.kinds.keys() or positions(row)[-1] >= self._extent:
            return True
        if not columns.is_names(row) or self._words.intersection(row.cells[self._probe : self._probe + 1]) - {
            ""
        }:
            return False
        if is_echo or len({cell for n, cell in enumerate(row.cells) if n in below.kinds}) > 1:
            return True
        self.is_unsure = is_apart or any(apart for _, apart in held)
        return self.is_unsure

    def _take_titles(self, held: list[tuple[Row, bool]]) -> list[Row]:
        """The last block of the held rows, unless it is notes."""
        count = next((n for n, (_, is_apart) in enumerate(reversed(held), 1) if is_apart), 1)
        titles = [row for row, _ in held[-count:]]
        if not titles or (self._is_marked(titles[0]) and not text_of(titles[0]).lower().startswith("table")):
            return []
        del held[-count:]
        return titles
