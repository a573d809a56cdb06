"""Cutting a grid into its tables, and each table's records from the titles and notes around them."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise, takewhile
from typing import NamedTuple

from nl2sql.sheets.aside import Reason
from nl2sql.sheets.layouts.judging import Judge
from nl2sql.sheets.layouts.layout import Layout
from nl2sql.sheets.layouts.rows import adjoin, filled, text_of
from nl2sql.sheets.layouts.tidying import STEP
from nl2sql.tabular import Row

_LOOK_AHEAD = 10
_MAX_HELD = 2000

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


class _Held(NamedTuple):
    row: Row
    is_apart: bool
    """Whether an empty row is above it."""


class Section:
    """One table's part of the rows. It ends where another table's titles or header begin."""

    def __init__(self, rows: Rows, layout: Layout, sample: list[Row], *, is_only_table: bool) -> None:
        self._rows, self._layout, self._is_only_table = rows, layout, is_only_table
        below = sample[layout.rows_used :]
        self._judge = Judge(layout, below)
        gaps = sum(not adjoin(*pair) for pair in pairwise(below))
        self._gaps_tell = gaps < 3 or 2 * gaps < len(below)  # Some files have one after every row.
        self._held: list[_Held] = []
        """The latest rows, which are records only if more records follow, or they look like no note."""
        self._has_begun = False
        self.is_unsure = False
        """Whether the header that ended it could be a record."""
        self.possible_headers: list[int] = []

    def records(self, set_aside: SetAside) -> Iterator[Row]:
        judge, previous, size = self._judge, None, STEP
        for row in self._rows.take(self._layout.rows_used):
            set_aside(row, "title" if row in self._layout.titles else "header")
            previous = row
        while step := self._rows.take(size):
            follows_on = previous and (step[-1].number == previous.number + len(step) or not self._gaps_tell)
            if follows_on and self._has_begun and not self._held and judge.are_plain(step):
                yield from step
                previous, size = step[-1], min(2 * size, STEP)
            elif size > 1:  # Close in on the row that needs a look.
                self._rows.hand_back(step)
                size //= 2
            else:
                [row] = step
                is_apart = bool(previous and self._gaps_tell and not adjoin(previous, row))
                if self._starts_table(row, is_apart):
                    self._rows.hand_back([*self._take_titles(), row])
                    break
                yield from self._place(row, is_apart, set_aside)
                previous = row
        records = list(takewhile(lambda held: not judge.is_closing_note(*held), self._held))
        yield from (held.row for held in records)
        for held in self._held[len(records) :]:  # From the first note on, all are notes.
            set_aside(held.row, "note")

    def _place(self, row: Row, is_apart: bool, set_aside: SetAside) -> Iterator[Row]:
        judge = self._judge
        is_title = is_apart and any(below.cells in judge.header for below in self._rows.peek(1))
        is_detail = not self._has_begun and judge.is_detail(row)
        follows_note = bool(self._held) and judge.is_marked(self._held[0].row)
        if row.cells in judge.header:  # Where files were joined, or at the top of each printed page.
            yield from self._release(set_aside)
            set_aside(row, "header")
        elif not (is_title or is_detail) and judge.is_record(row, follows_note=follows_note):
            yield from self._release(set_aside)
            if judge.has_only_names(row):
                self.possible_headers.append(row.number)
            judge.learn(row)
            self._has_begun = True
            yield row
        else:
            yield from self._release(set_aside) if len(self._held) == _MAX_HELD else []
            self._held.append(_Held(row, is_apart))

    def _release(self, set_aside: SetAside) -> Iterator[Row]:
        """The table goes on below the held rows."""
        judge, rows, self._held = self._judge, [held.row for held in self._held], []
        # Details of a series, such as its unit and its release date, between the header and the years.
        are_details = not self._has_begun and sum(map(judge.is_detail, rows)) > 2
        for row in rows:
            if judge.is_of_page(row):
                set_aside(row, "title")
            elif are_details or judge.is_note_amid_records(row):
                set_aside(row, "note")
            else:
                yield row

    def _starts_table(self, row: Row, is_apart: bool) -> bool:
        judge, above = self._judge, self._held[-1].row if self._held else None
        if self._is_only_table or not self._has_begun:
            return False
        if row.cells in judge.header:  # The same columns under another title.
            return bool(
                above and judge.titles and not judge.is_of_page(above) and row.cells == judge.header[0]
            )
        if not judge.may_be_header(row, is_apart or bool(above)):
            return False
        ahead = self._rows.peek(_LOOK_AHEAD)
        following = list(takewhile(lambda one: filled(one) > 1 and one.cells not in judge.header, ahead))
        follows_note = bool(above and judge.is_marked(above) and not is_apart)
        verdict = judge.is_header(row, following, follows_note=follows_note) if following else "no"
        self.is_unsure = verdict == "perhaps" and (is_apart or any(held.is_apart for held in self._held))
        return verdict == "yes" or self.is_unsure

    def _take_titles(self) -> list[Row]:
        """The last block of the held rows, unless it is notes."""
        count = next((n for n, held in enumerate(reversed(self._held), 1) if held.is_apart), 1)
        titles = [held.row for held in self._held[-count:]]
        if not titles or (
            self._judge.is_marked(titles[0]) and not text_of(titles[0]).lower().startswith("table")
        ):
            return []
        del self._held[-count:]
        return titles
