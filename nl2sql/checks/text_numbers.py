"""Numbers kept as text, which the engine sums, compares and sorts without complaint."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.findings import Finding
from nl2sql.sql.parsed import ParsedQuery, within
from nl2sql.sql.text import quote_string

_CLEAN_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)
_DRESSED_NUMBER = re.compile(r"\s*[-+(]?[$€£¥]?\s?-?\d[\d,. ]*(%|[kmb]n?|[€£¥+)])?\s*", re.IGNORECASE)
_ARITHMETIC = (exp.Sum, exp.Avg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Round)
_ORDERINGS = (exp.Ordered, exp.Min, exp.Max, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)


def numbers_as_text(parsed: ParsedQuery, probes: Probes) -> Iterator[Finding]:
    for column in parsed.tree.find_all(exp.Column):
        ref = parsed.resolve(column)
        uses = _uses(column)
        is_calculated = any(isinstance(use, _ARITHMETIC) or _is_numeric_cast(use) for use in uses)
        if not ref or not (is_calculated or any(isinstance(use, _ORDERINGS) for use in uses)):
            continue
        texts = probes.texts(ref)
        numeric = [text for text in texts if _DRESSED_NUMBER.fullmatch(text) or _CLEAN_NUMBER.fullmatch(text)]
        dressed = [text for text in numeric if not _CLEAN_NUMBER.fullmatch(text)]
        if not numeric or 2 * len(numeric) < len(texts):
            continue
        if dressed:
            effect = "misreads as numbers" if is_calculated else "compares letter by letter"
            message = f"{ref} holds text such as {quote_string(dressed[0])}, which the database {effect}."
            yield Finding.warning("numbers_as_text", message)
        elif not is_calculated and (
            pair := next((p for p in pairwise(sorted(numeric)) if _is_reversed(*p)), None)
        ):
            yield Finding.warning(
                "numbers_as_text",
                f"{ref} holds numbers as text, which the database compares letter by letter: "
                f"{quote_string(pair[0])} comes before {quote_string(pair[1])}.",
            )
    yield from _half_cleaned(parsed, probes)
    if parsed.dialect.has_strict_types:
        yield from _lost_scale(parsed, probes)


def _uses(column: exp.Expr) -> list[exp.Expr]:
    """What takes the column's value as it stands. `ORDER BY` may do so through an alias or a position."""
    node = column
    while isinstance(node.parent, exp.Paren | exp.Distinct | exp.Alias | exp.Coalesce | exp.Trim):
        node = node.parent
    select = node.parent
    if not isinstance(select, exp.Select):
        return [select] if select else []
    names = {node.alias.lower(), str((node.index or 0) + 1)} - {""}
    return [key for key in within(select, exp.Ordered) if key.this.name.lower() in names]


def _is_numeric_cast(node: exp.Expr) -> bool:
    return isinstance(node, exp.Cast) and node.to.this in exp.DataType.NUMERIC_TYPES


def _is_reversed(first: str, second: str) -> bool:
    return float(first) > float(second)


def _half_cleaned(parsed: ParsedQuery, probes: Probes) -> Iterator[Finding]:
    """Removing the `$` from '$56.7M' still leaves a scale that is lost."""
    for cast in filter(_is_numeric_cast, parsed.tree.find_all(exp.Cast)):
        inner, removed = cast.this, list[str]()
        while isinstance(inner, exp.Replace):
            inner, removed = inner.this, [*removed, inner.expression.name]
        ref = parsed.resolve(inner) if removed and not cast.find_ancestor(exp.Case, exp.Mul) else None
        for text in probes.texts(ref) if ref else []:
            left = re.sub("|".join(map(re.escape, removed)), "", text).strip("%+ ")
            if _DRESSED_NUMBER.fullmatch(text) and not _CLEAN_NUMBER.fullmatch(left):
                yield Finding.warning(
                    "numbers_as_text",
                    f"{ref} holds text such as {quote_string(text)}, which the query only partly cleans.",
                )
                break


def _lost_scale(parsed: ParsedQuery, probes: Probes) -> Iterator[Finding]:
    """A regular expression that keeps only the digits of '$56.7M' leaves nothing for the cast to refuse."""
    for cast in filter(_is_numeric_cast, parsed.tree.find_all(exp.Cast)):
        cleaning = cast.find(exp.RegexpReplace, exp.Substring, exp.Translate)
        ref = (
            parsed.resolve(cleaning.this) if cleaning and not cast.find_ancestor(exp.Case, exp.Mul) else None
        )
        texts = filter(_DRESSED_NUMBER.fullmatch, probes.texts(ref) if ref else [])
        if scaled := next((text for text in texts if re.search("[a-z]", text, re.IGNORECASE)), None):
            message = f"{ref} holds text such as {quote_string(scaled)}, which the query only partly cleans."
            yield Finding.warning("numbers_as_text", message)
