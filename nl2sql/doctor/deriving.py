"""Numbers and dates that are kept as text, and the expressions that would give a ready column of each."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import datetime

from nl2sql.catalog.number_format import number_format
from nl2sql.doctor.report import Advice, Entry, Kind
from nl2sql.doctor.sample import ColumnSample
from nl2sql.engines.base import Cell
from nl2sql.errors import QueryError
from nl2sql.sql.text import quote_name, quote_string
from nl2sql.words import name_words, shorten

_MISSING = {"", "-", "–", "—", "?", "na", "n/a", "nan", "none", "null", "unknown"}
_IDENTIFYING = {"id", "key", "zip", "postal", "postcode", "phone", "code", "no", "ssn"}
_DATE_LAYOUTS = [mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))]
_DATE_LAYOUTS += ["%Y/%m/%d", "%Y.%m.%d"]
_WORDED_DATE = re.compile(
    r"(\d\d?[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W+(\d\d?\W+)?\d{4}", re.I
)
_LABEL = re.compile(r"\b([A-Za-z]{2,20})([:=] ?)\d")

Reader = Callable[[str], Cell]
"""Raises `ValueError` for a text of another form."""


def derivations(column: ColumnSample) -> Iterator[Advice]:
    texts = [text for text in column.texts if not _is_missing(text)]
    # Where types are strict, money, dates and the like arrive as text, but are not stored so.
    is_text = not column.dialect.has_strict_types or re.search("text|char", column.column.type, re.IGNORECASE)
    if not (texts and is_text) or column.column.primary_key or column.column.references:
        return
    if any(other.read_from == column.real_name for other in column.sample.table.columns):
        return  # The load has put its values beside it.
    if found := _numbers(column, texts) or _dates(column, texts):
        yield from _unless_done(column, found)
    else:
        for advice in _labelled_numbers(column, texts):
            yield from _unless_done(column, advice)


def _is_missing(text: str) -> bool:
    return text.strip().lower() in _MISSING


def _unless_done(column: ColumnSample, advice: Advice) -> Iterator[Advice]:
    """A derived column of that name, or one that reads this column for the same thing, has seen to it."""
    derived = [other for other in column.sample.table.columns if other.expression]
    reads_it = any(column.real_name.lower() in other.expression.lower() for other in derived)
    names = {entry.column for entry in advice.entries}
    if not (names & {other.name for other in derived} or (reads_it and advice.kind != "number_in_text")):
        yield advice


def _sql_name(column: ColumnSample) -> str:
    return column.dialect.exact_name(column.real_name)


def _where_digits(column: ColumnSample, expression: str) -> str:
    """An engine would read 'n/a' as 0, or fail on it."""
    if all(re.search(r"\d", str(cell)) for cell in set(column.cells) - {None}):
        return expression
    return f"CASE WHEN {column.dialect.has_digit(_sql_name(column))} THEN {expression} END"


def _propose(
    column: ColumnSample, kind: Kind, message: str, name: str, expression: str, read: Reader
) -> Advice:
    """The expression is offered only if it gives what `read` does for every value, past the sample too."""
    sample, source = column.sample, _sql_name(column)
    sql = f"SELECT {source}, {expression} FROM {quote_name(sample.table.name)}"
    with suppress(QueryError, ValueError), closing(sample.database.execute(sql).rows) as rows:
        is_right = all(_is_same(None if cell is None else read(str(cell)), value) for cell, value in rows)
        taken = sample.table.column(name)
        if is_right and (taken is None or taken.expression):
            entry = Entry(table=sample.table.name, column=name, key="expression", value=expression)
            return column.advice(kind, f"{message} A derived column, {name}, would hold it ready.", entry)
    return column.advice(kind, f"{message} Give help.yaml an expression that reads it.")


def _is_same(wanted: Cell, given: Cell) -> bool:
    if isinstance(wanted, int | float) and isinstance(given, int | float):
        return math.isclose(wanted, given)
    return wanted == given


def _stem(column: ColumnSample) -> str:
    return "_".join(name_words(column.column.name))


def _numbers(column: ColumnSample, texts: list[str]) -> Advice | None:
    if _IDENTIFYING.intersection(name_words(column.column.name)[-1:]):
        return None
    if (written := number_format(texts)) is None:
        return None
    if written.has_several_units:
        return column.advice("number_as_text", "Numbers stored as text, in more than one unit.")

    def read(text: str) -> Cell:
        return None if _is_missing(text) else written.read(text)

    is_fraction = written.point in written.used or any(isinstance(value, float) for value in column.counts)
    kind = column.dialect.fraction_type if is_fraction else column.dialect.whole_type
    expression = written.expression(_sql_name(column), kind)
    message = (
        f"Numbers stored as text, such as {quote_string(max(texts, key=len))}, which sort and sum wrongly."
    )
    return _propose(
        column, "number_as_text", message, f"{_stem(column)}_number", _where_digits(column, expression), read
    )


def _as_date(text: str, layout: str) -> Cell:
    with suppress(ValueError):
        return datetime.strptime(text, layout).date().isoformat()
    return None


def _dates(column: ColumnSample, texts: list[str]) -> Advice | None:
    layouts = [layout for layout in _DATE_LAYOUTS if all(_as_date(text, layout) for text in texts)]
    message = f"Dates stored as text, such as {quote_string(texts[0])}, which sort and compare wrongly."
    if len(layouts) > 1:
        return column.advice(
            "date_as_text", f"{message} Nothing shows whether the day or the month is first."
        )
    if not layouts:
        is_worded = all(_WORDED_DATE.fullmatch(text.strip()) for text in texts)
        return (
            column.advice("date_as_text", f"{message} Give help.yaml an expression for them.")
            if is_worded
            else None
        )
    layout = layouts[0]
    expression = column.dialect.to_date(_sql_name(column), layout)
    if column.dialect.has_strict_types:
        expression = _where_digits(column, expression)

    def read(text: str) -> Cell:
        return None if _is_missing(text) else datetime.strptime(text, layout).date().isoformat()

    return _propose(column, "date_as_text", message, f"{_stem(column)}_iso", expression, read)


def _labelled_numbers(column: ColumnSample, texts: list[str]) -> Iterator[Advice]:
    """Such as the 25 of "Age: 25" in a free text."""
    labels: Counter[tuple[str, str]] = Counter()
    for text in texts:
        labels.update(dict.fromkeys(_LABEL.findall(text) if " " in text else [], column.counts[text]))
    name = _sql_name(column)
    for (word, mark), count in labels.most_common(5):
        if count < max(3, column.counts.total() / 20):
            return
        label = word + mark
        number = re.compile(rf"{label}(\d+(?:,\d{{3}})*(?:\.\d+)?)")
        is_fraction = any("." in found for text in texts for found in number.findall(text))
        expression = column.dialect.number_after(name, label, is_fraction=is_fraction)

        def read(text: str, number: re.Pattern[str] = number) -> Cell:
            return float(found[1].replace(",", "")) if (found := number.search(text)) else None

        example = next(found[0] for text in texts if (found := number.search(text)))
        message = f"{count:,} rows have a number inside the text, as in {quote_string(shorten(example, 40))}."
        yield _propose(column, "number_in_text", message, word.lower(), expression, read)
