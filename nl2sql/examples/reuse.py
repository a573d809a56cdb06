"""When an example answers a question by itself: it asks the same, or the same of other values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.linking.mentions import Mention
from nl2sql.linking.values import value_key
from nl2sql.sql.parsed import Condition, ParsedQuery
from nl2sql.sql.syntax import Edit, apply_edits, span
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_string
from nl2sql.words import fold

_NUMBER = re.compile(r"(?<![\w.,/-])(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?![\w/-]|[.,]\d)")
_MARKS = {",", '"', "'", "“", "”", "?", ".", "!"}


@dataclass
class Slot:
    """A value or a number in a question."""

    start: int
    end: int
    written: str
    mention: Mention | None = None

    @property
    def number(self) -> str:
        return self.written.replace(",", "")


@dataclass
class Template:
    """A question as its fixed words and its slots."""

    question: str
    slots: list[Slot]

    @classmethod
    def of(cls, question: str, mentions: Sequence[Mention]) -> "Template":
        slots = [Slot(m.start, m.end, m.written, m) for m in mentions]
        for number in _NUMBER.finditer(question):
            if not any(m.start <= number.start() < m.end for m in mentions):
                slots.append(Slot(*number.span(), number[0]))
        return cls(question, sorted(slots, key=lambda slot: slot.start))

    def pieces(self) -> list[list[str]]:
        """The words before, between and after the slots."""
        edges = [0, *(edge for slot in self.slots for edge in (slot.start, slot.end)), len(self.question)]
        texts = (fold(self.question[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True))
        pieces = [[word for word in re.findall(r"\w+|\S", text) if word not in _MARKS] for text in texts]
        # Only before a value does "the" matter: "the Mississippi" is not Mississippi.
        return [[word for word in piece[:-1] if word != "the"] + piece[-1:] for piece in pieces]


def put_values_in(parsed: ParsedQuery, example: Template, asked: Template) -> str | None:
    """The example's query for the question's values, or `None` unless each has one sure place in it.

    The words around the values are not compared here.
    """
    if len(example.slots) != len(asked.slots):
        return None
    conditions = parsed.conditions()
    edits: dict[tuple[int, int], Edit] = {}
    accounted = [literal for slot in example.slots for literal in _literals_of(slot, parsed, conditions)]
    if len({id(literal) for literal in accounted}) < len(accounted):
        return None  # The example says one value twice, so which is which cannot be told.
    for old, new in zip(example.slots, asked.slots, strict=True):
        if fold(old.written) == fold(new.written):
            continue
        literals = _literals_of(old, parsed, conditions)
        own = [c for c in conditions if any(c.literal is literal for literal in literals)]
        # In `year >= 2020 AND year < 2021`, or `IN ('UK', 'US/UK')`, the second value follows from the first.
        strays = [c for c in conditions if not any(c.literal is literal for literal in accounted)]
        if not literals or any(stray.subject == c.subject for stray in strays for c in own):
            return None
        text = _replacement(old, new, [c.ref for c in own if c.ref], len(literals))
        if text is None or _is_in_names(old, parsed):
            return None
        for literal in literals:
            edits[span(literal)] = (*span(literal), quote_string(text) if literal.is_string else text)
    return apply_edits(parsed.sql, list(edits.values()))


def _literals_of(slot: Slot, parsed: ParsedQuery, conditions: Sequence[Condition]) -> list[exp.Literal]:
    if mention := slot.mention:
        exact = [c for c in conditions if c.is_direct and c.operator in ("eq", "neq")]
        return [c.literal for c in exact if any(c.text == value.text for value in mention.values)]
    literals = [c.literal for c in conditions] + [
        limit.expression for limit in parsed.tree.find_all(exp.Limit)
    ]
    # The parser rewrites `.5`, and then no longer knows where it stood.
    return [one for one in literals if isinstance(one, exp.Literal) and one.name == slot.number and one.meta]


def _replacement(old: Slot, new: Slot, refs: Sequence[ColumnRef], uses: int) -> str | None:
    if old.mention is None or new.mention is None:
        # A number that stands twice in the query may be the question's only once.
        return new.number if old.mention is new.mention and uses == 1 else None
    if new.mention.is_guess:
        return None
    spellings = [{value.text for value in new.mention.values if value.ref == ref} for ref in refs]
    one = spellings[0]
    return one.copy().pop() if len(one) == 1 and all(other == one for other in spellings) else None


def _is_in_names(old: Slot, parsed: ParsedQuery) -> bool:
    """As `texas` is in `AS texas_total`, or 2020 in `sales_2020`."""
    names = (f" {value_key(name.name)} " for name in parsed.tree.find_all(exp.Identifier))
    return any(f" {value_key(old.written)} " in name for name in names)
