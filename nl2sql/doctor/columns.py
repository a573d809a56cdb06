"""What is wrong with a column by itself."""

import re
from collections import defaultdict
from collections.abc import Iterator

from nl2sql.doctor.report import Advice, Entry
from nl2sql.doctor.sample import ColumnSample
from nl2sql.help import ColumnHelp
from nl2sql.sql.text import display_name, quote_string
from nl2sql.words import fold, name_words, one_line, shorten

_MEANINGLESS = re.compile(r"[a-z]|(c|col|column|f|field|q|v|var|x|unnamed)[ _:]*\d+|[b-df-hj-np-tv-xz]{3,}")
_FEWEST_ROWS = 5
_MOST_CODES = 30


def column_advice(column: ColumnSample, notes: ColumnHelp) -> Iterator[Advice]:
    if not column.column.real_name:
        yield from _unclear_name(column, notes)
    yield from _constant(column)
    yield from _letter_case(column)
    if not notes.values:
        yield from _codes(column)


def _unclear_name(column: ColumnSample, notes: ColumnHelp) -> Iterator[Advice]:
    name, table = column.column.name, column.sample.table
    plain = "_".join(name_words(name.replace("%", " percent ").replace("#", " number ")))
    if _MEANINGLESS.fullmatch(name.lower()) and not notes.about:
        yield column.advice(
            "unclear_name", "The name does not say what it holds. Give it a `name` or an `about`."
        )
    elif display_name(name) != name or re.match(r"[a-z]+[A-Z]", name):
        message = "A small model is likely to miswrite the name."
        if display_name(plain) != plain or table.column(plain):
            yield column.advice("unclear_name", f"{message} Give it a plain `name`.")
        else:
            entry = Entry(table=table.name, column=name, key="name", value=plain)
            yield column.advice("unclear_name", f"{message} It could go by {plain}.", entry)


def _constant(column: ColumnSample) -> Iterator[Advice]:
    if len(column.cells) < _FEWEST_ROWS or len(set(column.cells)) > 1:
        return
    value = column.cells[0]
    state = (
        "empty"
        if value in (None, "")
        else shorten(one_line(quote_string(value) if isinstance(value, str) else str(value)), 40)
    )
    if column.sample.is_whole:
        note = column.note(f"{'Empty' if state == 'empty' else 'The same'} in every row.")
        yield column.advice("constant", f"It is {state} in every row, so it tells none apart.", note)
    else:
        yield column.advice("constant", f"It is {state} in each of the first {len(column.cells):,} rows.")


def _letter_case(column: ColumnSample) -> Iterator[Advice]:
    spellings = defaultdict(list)
    for text in column.texts:
        spellings[fold(text).strip()].append(text)
    clashes = [texts for texts in spellings.values() if len(texts) > 1]
    if clashes:
        shown = " and ".join(quote_string(shorten(text, 40)) for text in clashes[0][:3])
        message = f"{shown} differ only in letter case or spaces, so groups and filters split them."
        yield column.advice(
            "letter_case", message, column.note("Letter case varies: compare and group by LOWER(TRIM()).")
        )


def _codes(column: ColumnSample) -> Iterator[Advice]:
    codes = column.texts
    repeats = 1 < len(codes) <= min(_MOST_CODES, column.counts.total() / 2)
    if repeats and all(re.fullmatch(r"[A-Z][A-Z\d]{0,2}", code) for code in codes):
        listed = ", ".join(f"{code}: ..." for code in sorted(codes)[:6])
        yield column.advice("codes", f"These look like codes. Say what they mean with values: {{{listed}}}.")
