"""Numbers kept as text that no twin can read: the format is unclear, or the query cleans it its own way."""

import re
from collections.abc import Iterator

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.findings import Finding
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.text import quote_string
from nl2sql.traps.rewrite import is_numeric_cast
from nl2sql.traps.text_numbers import CLEAN_NUMBER, DRESSED_NUMBER, text_used_as_number


def numbers_as_text(parsed: ParsedQuery, probes: Probes) -> Iterator[Finding]:
    for _, column, is_calculated in text_used_as_number(parsed, probes):
        if not column.format and (problem := column.problem(is_calculated=is_calculated)):
            yield Finding.warning("numbers_as_text", problem)
    yield from _words_as_zero(parsed, probes)
    for cast in filter(is_numeric_cast, parsed.tree.find_all(exp.Cast)):
        if not cast.find_ancestor(exp.Case, exp.Mul):  # These may well see to the scale.
            yield from _half_cleaned(cast, parsed, probes)


def _words_as_zero(parsed: ParsedQuery, probes: Probes) -> Iterator[Finding]:
    for total in [] if parsed.dialect.has_strict_types else parsed.tree.find_all(exp.Sum, exp.Avg):
        ref = parsed.resolve(total.this)
        values = probes.first_values(ref) if ref else []
        if 2 * sum(not re.search(r"\d", str(value)) for value in set(values)) > len(set(values)):
            message = f"{ref} holds words rather than numbers, and the database takes each for 0."
            yield Finding.warning("text_as_zero", message)


def _half_cleaned(cast: exp.Expr, parsed: ParsedQuery, probes: Probes) -> Iterator[Finding]:
    """Removing the `$` from '$56.7M', or all but its digits, leaves a scale that is lost."""
    inner, removed = cast.this, list[str]()
    while isinstance(inner, exp.Replace):
        inner, removed = inner.this, [*removed, inner.expression.name]
    # Where types are strict, the cast itself refuses what REPLACE leaves.
    cleaning = (
        cast.find(exp.RegexpReplace, exp.Substring, exp.Translate)
        if parsed.dialect.has_strict_types
        else None
    )
    ref = parsed.resolve(cleaning.this) if cleaning else parsed.resolve(inner) if removed else None
    for text in filter(DRESSED_NUMBER.fullmatch, probes.every_text(ref) if ref else []):
        left = re.sub("|".join(map(re.escape, removed)), "", text).strip("%+ ")
        if re.search("[a-z]", text, re.IGNORECASE) if cleaning else not CLEAN_NUMBER.fullmatch(left):
            message = f"{ref} holds text such as {quote_string(text)}, which the query only partly cleans."
            yield Finding.warning("numbers_as_text", message)
            return
