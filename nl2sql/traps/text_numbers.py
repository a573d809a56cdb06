"""Numbers kept as text, which the engine sums, compares and sorts without complaint."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from sqlglot import exp

from nl2sql.catalog.number_format import NumberFormat, number_format
from nl2sql.catalog.probes import Probes
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import span
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_name, quote_string
from nl2sql.traps.rewrite import ARITHMETIC, Rewrite, compared_with, definition, is_number, is_numeric_cast
from nl2sql.words import counted

CLEAN_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)
DRESSED_NUMBER = re.compile(r"\s*[-+(]?[$€£¥]?\s?-?\d[\d,. ]*(%|[kmb]n?|[€£¥+)])?\s*", re.IGNORECASE)
_PASSES_ON = exp.Paren | exp.Distinct | exp.Alias | exp.Coalesce | exp.Trim | exp.Subquery


@dataclass
class TextColumn:
    """One that holds numbers, some or all of them as text."""

    ref: ColumnRef
    numbers: list[str]
    others: list[str]
    parsed: ParsedQuery
    probes: Probes

    @cached_property
    def format(self) -> NumberFormat | None:
        """None unless there is one sure way to read it. A text with no digit is a missing value."""
        found = None if any(re.search(r"\d", text) for text in self.others) else number_format(self.numbers)
        return None if found and found.has_several_units else found

    def as_number(self, sql: str) -> str:
        assert self.format
        if self.others:
            sql = f"CASE WHEN {self.parsed.dialect.has_digit(sql)} THEN {sql} END"
        number = self.format.expression(sql, "NUMERIC")
        return number if number.endswith(")") else f"CAST({number} AS NUMERIC)"

    def problem(self, *, is_calculated: bool) -> str:
        ref, numbers = self.ref, self.numbers
        if dressed := next((text for text in numbers if not CLEAN_NUMBER.fullmatch(text)), None):
            effect = "misreads as numbers" if is_calculated else "compares letter by letter"
            return f"{ref} holds text such as {quote_string(dressed)}, which the database {effect}."
        pairs = [] if is_calculated else pairwise(sorted(numbers))
        if pair := next(((a, b) for a, b in pairs if float(a) > float(b)), None):
            first, second = map(quote_string, pair)
            effect = f"compares letter by letter: {first} comes before {second}"
            return f"{ref} holds numbers as text, which the database {effect}."
        wordy = f"COUNT(CASE WHEN NOT {self.parsed.dialect.has_digit(quote_name(ref.column))} THEN 1 END)"
        sql = f"SELECT {wordy}, COUNT(*) FROM {quote_name(ref.table)}"
        if counts := self.others and self.probes.counts(sql):
            effect = "takes that text for 0" if is_calculated else "puts that text above every number"
            rows = f"{counts[0]:,} of {counted(counts[1], 'row')}"
            return f"{ref} holds no number in {rows}, and the database {effect}."
        return ""


def read_text_as_numbers(parsed: ParsedQuery, probes: Probes) -> Iterator[Rewrite]:
    for node, column, is_calculated in text_used_as_number(parsed, probes):
        if column.format:
            problem = column.problem(is_calculated=is_calculated) or f"{column.ref} holds numbers as text."
            yield Rewrite(problem, [(*span(node), column.as_number(parsed.text(meant(node, parsed))))])


def text_used_as_number(parsed: ParsedQuery, probes: Probes) -> Iterator[tuple[exp.Expr, TextColumn, bool]]:
    """Each place, with its column, and whether the query calculates with it there or only compares it."""
    columns: dict[ColumnRef, TextColumn | None] = {}
    for node in parsed.tree.find_all(exp.Column, exp.Literal):
        ref = parsed.resolve(meant(node, parsed))
        value = passed_on(node) if ref else node
        is_calculated = isinstance(value.parent, ARITHMETIC) or is_numeric_cast(value.parent)
        if ref and (is_calculated or is_compared_by_size(value, parsed)):
            if ref not in columns:
                columns[ref] = _text_column(ref, parsed, probes)
            if column := columns[ref]:
                yield node, column, is_calculated


def meant(node: exp.Expr, parsed: ParsedQuery) -> exp.Expr:
    """ORDER BY may name a column by its alias or its position."""
    owner = node.parent.parent.parent if isinstance(node.parent, exp.Ordered) and node.parent.parent else None
    return parsed.spelt_out(node, owner) if isinstance(owner, exp.Select) else node


def passed_on(node: exp.Expr) -> exp.Expr:
    """The widest expression that has the node's value as it stands."""
    while node.parent and (
        isinstance(node.parent, _PASSES_ON)
        or (isinstance(node.parent, exp.Select) and node.arg_key == "expressions")
    ):
        node = node.parent
    return node


def is_compared_by_size(value: exp.Expr, parsed: ParsedQuery) -> bool:
    others = [definition(other, parsed) for other in compared_with(value)]
    if isinstance(value.parent, exp.EQ | exp.NEQ | exp.In):
        return bool(others) and all(
            is_number(other) or isinstance(other, exp.Min | exp.Max) for other in others
        )
    if any(other.is_string and not CLEAN_NUMBER.fullmatch(other.name) for other in others):
        return False
    return bool(others) or isinstance(value.parent, exp.Ordered | exp.Min | exp.Max)


def _text_column(ref: ColumnRef, parsed: ParsedQuery, probes: Probes) -> TextColumn | None:
    first = set(probes.first_values(ref))
    if not any(not isinstance(value, str) or _is_numeric(value) for value in first):
        return None
    texts = probes.every_text(ref)
    numbers = list(filter(_is_numeric, texts))
    others = [text for text in texts if not _is_numeric(text)]
    has_real_numbers = any(not isinstance(value, str) for value in first)
    is_mostly_numbers = has_real_numbers or len(numbers) >= len(others)
    return TextColumn(ref, numbers, others, parsed, probes) if texts and is_mostly_numbers else None


def _is_numeric(text: str) -> bool:
    return bool(CLEAN_NUMBER.fullmatch(text) or DRESSED_NUMBER.fullmatch(text))
