"""A heading and a format for each column of a result."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.catalog.glossary import Glossary
from nl2sql.explaining.explanation import new_teller
from nl2sql.explaining.formats import Format
from nl2sql.explaining.kinds import behind
from nl2sql.explaining.teller import Teller
from nl2sql.explaining.units import format_of
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.tables import ColumnRef
from nl2sql.traps.rewrite import is_call
from nl2sql.words import shorten

_LONGEST, _LONGEST_IN_FULL = 50, 120
_SHARES = {"percentage of rows": "Share of rows", "share (from 0 to 1) of rows": "Share of rows (0 to 1)"}
_HOW_IT_IS_READ = re.compile(r" \(read as [^()]*\)")
_BY_UNIT = {"percent": "Percentage", "points": "Difference"}
_BY_OPERATOR: dict[type[exp.Expr], str] = {exp.Sub: "Difference", exp.Div: "Ratio", exp.Add: "Sum"}


@dataclass
class Heading:
    label: str
    in_full: str
    """For where another column has the same label."""
    format: Format = Format()  # noqa: RUF009 (it is frozen)
    is_given: bool = False
    """Whether the label is the user's own alias."""


def headings(
    parsed: ParsedQuery, columns: Sequence[str], glossary: Glossary, *, trusts_aliases: bool
) -> tuple[list[str], list[Format]]:
    """A model's alias says what it meant to work out, which may not be what it did."""
    teller, found = new_teller(parsed, glossary), [Heading(name, name) for name in columns]
    with suppress(RecursionError):
        # Each part of a UNION has its own, and they may differ.
        selects = parsed.tree.walk(
            prune=lambda node: isinstance(node, exp.Select | exp.With | exp.Order | exp.Limit)
        )
        parts = [
            _of_select(teller, select, columns, trusts_aliases=trusts_aliases)
            for select in selects
            if isinstance(select, exp.Select)
        ]
        found = [_shared(number, own) for number, own in enumerate(zip(*parts, strict=True), 1)] or found
    counts = Counter(one.label for one in found)
    labels = [one.in_full if counts[one.label] > 1 else one.label for one in found]
    return labels, [one.format for one in found]


def _of_select(
    teller: Teller, select: exp.Select, columns: Sequence[str], *, trusts_aliases: bool
) -> list[Heading]:
    items = select.expressions
    with teller.inside(select):
        if len(items) == len(columns) and not any(item.is_star for item in items):
            return [_of_item(teller, item, trusts_aliases=trusts_aliases) for item in items]
        return [_by_name(teller, select, name) for name in columns]


def _shared(number: int, parts: Sequence[Heading]) -> Heading:
    first = parts[0]
    formats = {one.format.model_copy(update={"is_over_rows": None}) for one in parts}
    its_format = first.format if len(formats) == 1 else Format()
    if first.is_given or all(one.label == first.label for one in parts):
        return Heading(first.label, first.in_full, its_format)
    return Heading(f"Column {number}", f"Column {number}", its_format)


def _by_name(teller: Teller, query: exp.Expr, name: str) -> Heading:
    alike = [output for output in teller.parsed.outputs(query) if output.name.lower() == name.lower()]
    if len(alike) != 1:
        return Heading(name, name)
    ref, item = alike[0].ref, alike[0].item
    label = teller.glossary.heading(ref) if ref and alike[0].named_by else name
    return Heading(label, name, format_of(teller, meant) if (meant := ref or item) else Format())


def _of_item(teller: Teller, item: exp.Expr, *, trusts_aliases: bool) -> Heading:
    meant = behind(teller, item)
    own = item.walk(prune=lambda node: isinstance(node, exp.Select))
    is_over_rows = any(isinstance(node, exp.AggFunc) or is_call(node, "total") for node in own)
    its_format = format_of(teller, item).model_copy(update={"is_over_rows": is_over_rows})
    if isinstance(meant, ColumnRef):
        heading = Heading(teller.glossary.heading(meant), teller.value(item), its_format)
    else:
        with teller.inside(meant.parent_select or teller.parsed.tree):
            in_full = teller.value(meant).removeprefix("the ")
            while isinstance(meant, exp.Round):
                meant = teller.bare(meant.this)
            label = _short(teller.value(meant).removeprefix("the "), meant, its_format)
        heading = Heading(_capitalised(label), shorten(_capitalised(in_full), _LONGEST_IN_FULL), its_format)
    if item.alias and trusts_aliases:
        heading.is_given = True
        heading.label = shorten(item.alias.replace("_", " "), _LONGEST_IN_FULL)
    return heading


def _short(text: str, node: exp.Expr, its_format: Format) -> str:
    """The whole phrase if it is short, or else how it starts, or else its kind."""
    text = _HOW_IT_IS_READ.sub("", text)
    start = re.split(r" (?:where|that|from|in the rows) |, | \(", text)[0].removesuffix(" of")
    if idiom := next((label for opening, label in _SHARES.items() if text.startswith(opening)), None):
        return idiom
    if len(text) > _LONGEST or re.search(r"\bstep \d|the SQL", text):
        starts_well = isinstance(node, exp.AggFunc | exp.Filter) or start.startswith("percent change")
        kind = _BY_UNIT.get(its_format.unit) or _BY_OPERATOR.get(type(node), "Result")
        text = kind if not starts_well else start if len(start) <= _LONGEST else start.split()[0]
    return text.replace("‘", "").replace("’", "")


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
