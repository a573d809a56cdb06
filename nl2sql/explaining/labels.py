"""A heading and a format for each column of a result."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.catalog.glossary import Glossary
from nl2sql.explaining.explanation import new_teller
from nl2sql.explaining.formats import Format
from nl2sql.explaining.kinds import behind
from nl2sql.explaining.naming import inner
from nl2sql.explaining.teller import Teller
from nl2sql.explaining.units import format_of
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.tables import ColumnRef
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


def headings(
    parsed: ParsedQuery, columns: Sequence[str], glossary: Glossary, *, trusts_aliases: bool
) -> tuple[list[str], list[Format]]:
    """A model's alias says what it meant to work out, which may not be what it did."""
    teller, found = new_teller(parsed, glossary), [Heading(name, name) for name in columns]
    query = inner(parsed.tree)
    items = query.expressions if isinstance(query, exp.Select) else []
    with suppress(RecursionError), teller.inside(query):
        if len(items) == len(columns) and not any(item.is_star for item in items):
            found = [_of_item(teller, item, trusts_aliases=trusts_aliases) for item in items]
        elif items:
            found = [_by_name(teller, query, name) for name in columns]
    labels = [one.label for one in found]
    return [one.in_full if labels.count(one.label) > 1 else one.label for one in found], [
        one.format for one in found
    ]


def _by_name(teller: Teller, query: exp.Expr, name: str) -> Heading:
    alike = [output for output in teller.parsed.outputs(query) if output.name.lower() == name.lower()]
    if len(alike) != 1:
        return Heading(name, name)
    ref, item = alike[0].ref, alike[0].item
    label = teller.glossary.heading(ref) if ref and alike[0].named_by else name
    return Heading(label, name, format_of(teller, meant) if (meant := ref or item) else Format())


def _of_item(teller: Teller, item: exp.Expr, *, trusts_aliases: bool) -> Heading:
    meant, its_format = behind(teller, item), format_of(teller, item)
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
