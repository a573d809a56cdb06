"""The database's values, and where they appear in a question."""

import logging
import re
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from nl2sql.catalog.database import MAX_VALUES_PER_COLUMN, Database
from nl2sql.engines.base import SAMPLED_ROWS
from nl2sql.errors import QueryError
from nl2sql.progress import track
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_name
from nl2sql.words import FUNCTION_WORDS, WORD, listed, name_words, singular, words

log = logging.getLogger(__name__)

MAX_VALUE_WORDS = 8
MAX_VALUES = 500_000
MAX_INDEXING_SECONDS = 30
# What might be one: this spares the work on codes and dates.
_LETTER = re.compile(r"[A-Za-z\x80-\U0010ffff]")


@dataclass(frozen=True)
class Value:
    table: str
    column: str
    text: str

    @property
    def ref(self) -> ColumnRef:
        return ColumnRef(self.table, self.column)


@dataclass(frozen=True)
class Link:
    """A stretch of a question that is a value in one column or more."""

    start: int
    end: int
    values: Sequence[Value]

    @property
    def column(self) -> str:
        """The name that most of its columns share: "texas" is a `state_name` more often than a `border`."""
        return Counter(value.column for value in self.values).most_common(1)[0][0]


def value_key(text: str) -> str:
    return " ".join(words(text))


def read_values(database: Database, wordless: Collection[ColumnRef] = ()) -> Iterator[tuple[str, Value]]:
    """The short texts worth finding in a question, each with its key. Says at the end what it left out."""
    deadline, count = time.monotonic() + MAX_INDEXING_SECONDS, 0
    tables = database.schema().stored_tables
    long = dict.fromkeys(table.name for table in tables if _is_long(database, table.name))
    # Long tables go last, so that they cannot use up the time of all the others.
    refs = [
        ColumnRef(t.name, c.name) for t in sorted(tables, key=lambda t: t.name in long) for c in t.columns
    ]
    # "state" in a question means the table, even if some cell says "state" too.
    names = {singular(" ".join(name_words(name))) for ref in refs for name in (ref.table, ref.column)}
    unread, crowded = [], []
    for ref in track([ref for ref in refs if ref not in wordless], "Indexing values"):
        if time.monotonic() > deadline or count >= MAX_VALUES:
            unread.append(ref)
            continue
        try:
            texts = list(database.short_texts(ref))
        except QueryError as error:
            log.warning("The values of %s are not indexed: %s", ref, error)
            continue
        if len(texts) == 1:
            continue  # A value that every row has picks none out, so it is no part of a question's shape.
        before = count
        for text in filter(_LETTER.search, texts):
            key = value_key(text)
            if any(map(str.isalpha, key)) and singular(key) not in names:
                count += 1
                yield key, Value(ref.table, ref.column, text)
        if count > before and len(texts) == MAX_VALUES_PER_COLUMN:
            crowded.append(ref)
    _say_left_out(f"those past the first {SAMPLED_ROWS:,} rows of", list(long))
    _say_left_out(f"all but {MAX_VALUES_PER_COLUMN:,} in", crowded)
    _say_left_out(f"at the limit of {MAX_VALUES:,} values or {MAX_INDEXING_SECONDS} s, all in", unread)


def _is_long(database: Database, table: str) -> bool:
    with suppress(QueryError):
        return bool(
            database.query(f"SELECT 1 FROM {quote_name(table)} LIMIT 1 OFFSET {SAMPLED_ROWS}", 1).rows
        )
    return True


def _say_left_out(which: str, where: Sequence[object]) -> None:
    if where:
        names = listed(where, 8)
        log.warning("Values left out of the index: %s %s. Ask for these as they are spelt.", which, names)


def word_spans(text: str) -> list[tuple[int, int]]:
    """Each run of words that is short enough to be a value. From one start, the shortest comes first."""
    found = list(WORD.finditer(text))
    return [
        (first.start(), last.end())
        for position, first in enumerate(found)
        for last in found[position : position + MAX_VALUE_WORDS]
    ]


def link_values(text: str, look_up: Callable[[list[str]], dict[str, list[Value]]]) -> list[Link]:
    """The values in a text, left to right, the longest winning where they overlap."""
    longest_first = sorted(word_spans(text), key=lambda span: (span[0], -span[1]))
    spans = {(start, end): value_key(text[start:end]) for start, end in longest_first}
    known = look_up(list(spans.values()))
    links: list[Link] = []
    for (start, end), key in spans.items():
        values = known.get(key, [])
        if len(key) < 3 or FUNCTION_WORDS.issuperset(key.split()):
            # "in" is not Indiana, but "IN" is.
            written = text[start:end]
            values = [v for v in values if v.text == written and not written.islower() and start > 0]
        # In "the Ohio river" the last word says what Ohio is, even if some cell holds both words.
        name, _, kind = key.rpartition(" ")
        if _of_kind(known.get(name, []), kind):
            continue
        if values and (not links or start >= links[-1].end):
            following = WORD.search(text, end)
            links.append(Link(start, end, _of_kind(values, following[0] if following else "") or values))
    return links


def _of_kind(values: Sequence[Value], kind: str) -> list[Value]:
    """The values that name a `kind` of thing: for "river", those of `river.river_name` or `rivers.name`."""
    kind = singular(kind.lower())
    return [
        value
        for value in values
        if singular(value.table.lower()) == kind and {kind, "name"}.issuperset(name_words(value.column))
    ]


def mask(question: str, links: Sequence[Link]) -> str:
    """The question with each value replaced by its column's name, which leaves its shape."""
    for link in reversed(links):
        question = f"{question[: link.start]}[{link.column}]{question[link.end :]}"
    return question
