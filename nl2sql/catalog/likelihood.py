"""Whether two columns that share values do so because one points to the other, or by chance."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from nl2sql.catalog.keys import noun_of
from nl2sql.engines.base import Cell
from nl2sql.sql.tables import Column, ColumnRef, Table
from nl2sql.words import name_words, singular_to_show

_VALUES_TRIED = 500
_TIME = re.compile(r"(18|19|20)\d\d(-\d\d.*)?|\d\d:\d\d(:\d\d)?")
_IDENTIFYING = {"id", "key", "code", "no", "number", "num", "nr", "ref"}
# In `agency_list_2024`, only the first word says what a row is.
_PADDING = {"list", "lookup", "table", "data", "export", "code", "codes"}
_UNLIKE, _SAME_NAME, _NAMES_A_THING = range(3)

Rank = tuple[float, ...]


@dataclass(eq=False)
class Values:
    """Those in a column's first rows."""

    table: Table
    column: Column
    counts: Counter[Cell]
    is_whole: bool
    position: int
    """Among the columns of all tables."""

    @property
    def ref(self) -> ColumnRef:
        return ColumnRef(self.table.name, self.column.name)

    @property
    def is_first(self) -> bool:
        """A file's first column tends to say which thing a row is about."""
        return self.column is self.table.columns[0]

    @cached_property
    def tried(self) -> list[Cell]:
        return list(islice(self.counts, _VALUES_TRIED))

    @cached_property
    def rows_a_value(self) -> float:
        return self.counts.total() / len(self.counts)

    @cached_property
    def is_numeric(self) -> bool:
        return all(isinstance(value, int) for value in self.counts)

    @cached_property
    def is_time(self) -> bool:
        return all(_TIME.fullmatch(str(value)) for value in self.tried)

    @cached_property
    def fills_a_range(self) -> bool:
        """As counts, ranks, years, days and ids from 1 up do. Two such columns overlap whatever they mean."""
        if self.is_time or not self.is_numeric:
            return self.is_time
        # By the middle half, as a code such as 9999 for "unknown" would stretch the range.
        numbers = sorted(value for value in self.counts if isinstance(value, int))
        middle = numbers[len(numbers) // 4 : len(numbers) - len(numbers) // 4]
        return middle[-1] - middle[0] < 5 * len(middle)

    @cached_property
    def is_identifier(self) -> bool:
        return bool(_IDENTIFYING.intersection(name_words(self.column.name)[-1:]))

    @cached_property
    def thing(self) -> str:
        """What a row of its table is."""
        words = name_words(self.table.name)
        return noun_of(" ".join([w for w in words if w not in _PADDING and not w.isdigit()] or words))

    @cached_property
    def stem(self) -> str:
        """`agency` of `agency_code`. That of a bare `id` is empty."""
        return noun_of(" ".join(name_words(self.column.name)[: -1 if self.is_identifier else None]))

    @cached_property
    def nouns(self) -> set[str]:
        """What it may be called after: for `home_team_id`, a home team or a team."""
        words = name_words(self.column.name)[: -1 if self.is_identifier else None]
        return {noun_of(" ".join(words[start:])) for start in range(len(words))}

    @cached_property
    def is_a_count(self) -> bool:
        """A school's `students` points to no student."""
        last = "".join(name_words(self.column.name)[-1:])
        return self.is_numeric and singular_to_show(last) != last


def rank(child: Values, parent: Values) -> Rank | None:
    """Higher is likelier, and None is chance. The parent has each value once."""
    if [column.name for column in child.table.columns] == [column.name for column in parent.table.columns]:
        return None  # The same table, or another month's part of it.
    if child.rows_a_value == 1 and _standing(child) > _standing(parent):
        return None  # Either could point to the other, and one way is enough.
    shared = [value for value in child.tried if value in parent.counts]
    share = sum(map(child.counts.__getitem__, shared)) / sum(map(child.counts.__getitem__, child.tried))
    # The first rows of a long table hold only some of its values, so there a full count decides.
    if parent.is_whole and (len(shared) < 2 or share < 0.5):
        return None
    agreement = _agreement(child, parent)
    if agreement == _SAME_NAME and not _is_more_than_a_namesake(child, parent):
        return None
    if agreement == _UNLIKE and not _values_alone_tell(child, parent, shared):
        return None
    return agreement, round(share, 2), parent.is_identifier, *_standing(parent)


def _agreement(child: Values, parent: Values) -> int:
    """How far their names bear a join out."""
    if not child.is_a_count:
        is_its_own_key = parent.stem in ("", parent.thing) or not (parent.is_numeric or parent.is_time)
        if (parent.thing in child.nouns and is_its_own_key) or (
            parent.is_identifier and parent.stem in child.nouns
        ):
            return _NAMES_A_THING
    return _SAME_NAME if noun_of(child.column.name) == noun_of(parent.column.name) else _UNLIKE


def _is_more_than_a_namesake(child: Values, parent: Values) -> bool:
    """Unrelated files each have a `year`, an `id` or a `total`."""
    if parent.fills_a_range:
        is_looked_up = child.rows_a_value >= 2 and parent.is_first
        return is_looked_up and not (parent.is_time or child.is_a_count or parent.stem in ("", "rank"))
    return child.rows_a_value >= 2 or not parent.is_numeric or parent.is_identifier or parent.is_first


def _values_alone_tell(child: Values, parent: Values, shared: list[Cell]) -> bool:
    if parent.fills_a_range or child.fills_a_range:
        return False
    # Round sums and one-letter grades turn up anywhere.
    telling = [value for value in shared if (value % 10 if isinstance(value, int) else len(str(value)) > 1)]
    # Numbers coincide more easily than texts, so more of them must be shared.
    fewest, least_share = (10, 0.9) if parent.is_numeric else (3, 0.5)
    return len(telling) >= fewest and (not parent.is_whole or len(shared) >= least_share * len(child.tried))


def _standing(one: Values) -> Rank:
    """How fit a column is to be the one that is looked up."""
    is_its_own_key = not one.stem or one.stem.startswith(one.thing)
    return is_its_own_key, not one.is_whole, len(one.counts), -one.position
