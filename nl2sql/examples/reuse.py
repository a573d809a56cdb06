"""Putting a question's values into an example's query. `proof.py` says whether it then means the same."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.examples.template import Slot, Template
from nl2sql.sql.parsed import Condition, ParsedQuery
from nl2sql.sql.positions import apply_edits, span
from nl2sql.sql.text import quote_string
from nl2sql.words import bare, fold


@dataclass
class Swap:
    """One of the example's values, its places in the query, and what the question has instead."""

    old: Slot
    new: Slot
    literals: list[exp.Literal]
    conditions: list[Condition]
    """Those of the literals. A LIMIT has none."""
    text: str = ""
    """The new value as the query takes it."""

    @property
    def is_change(self) -> bool:
        return fold(self.old.written) != fold(self.new.written)

    @property
    def is_number(self) -> bool:
        return self.old.mention is None

    def written(self, literal: exp.Literal) -> str:
        return quote_string(self.text) if literal.is_string else self.text


@dataclass
class Adaptation:
    parsed: ParsedQuery
    """The example's own query."""
    template: Template
    """The example's own question."""
    swaps: list[Swap]

    @property
    def changes(self) -> list[Swap]:
        return [swap for swap in self.swaps if swap.is_change]

    @property
    def sql(self) -> str:
        edits = [(*span(one), swap.written(one)) for swap in self.changes for one in swap.literals]
        return apply_edits(self.parsed.sql, edits)


def put_values_in(parsed: ParsedQuery, example: Template, asked: Template) -> Adaptation | None:
    """`None` unless each of the question's values has a place. The words around them are not compared."""
    if len(example.slots) != len(asked.slots):
        return None
    conditions, swaps = parsed.conditions(), []
    for old, new in zip(example.slots, asked.slots, strict=True):
        literals = _literals_of(old, parsed, conditions)
        swap = Swap(old, new, literals, [c for c in conditions if any(c.literal is one for one in literals)])
        if swap.is_change:
            if not literals or (text := _replacement(swap)) is None:
                return None
            swap.text = text
        swaps.append(swap)
    places = [id(literal) for swap in swaps for literal in swap.literals]
    # Where the example says one value twice, which is which cannot be told.
    return Adaptation(parsed, example, swaps) if len(set(places)) == len(places) else None


def _literals_of(slot: Slot, parsed: ParsedQuery, conditions: Sequence[Condition]) -> list[exp.Literal]:
    if mention := slot.mention:
        exact = [c for c in conditions if c.is_direct and c.operator in ("eq", "neq")]
        return [c.literal for c in exact if any(c.text == value.text for value in mention.values)]
    literals = [c.literal for c in conditions] + [
        limit.expression for limit in parsed.tree.find_all(exp.Limit)
    ]
    # The parser rewrites `.5`, and then no longer knows where it stood.
    return [one for one in literals if isinstance(one, exp.Literal) and one.name == slot.number and one.meta]


def _replacement(swap: Swap) -> str | None:
    old, new = swap.old, swap.new
    if old.mention is None or new.mention is None:
        # A number that stands twice in the query may be the question's only once.
        return new.number if old.mention is new.mention and len(swap.literals) == 1 else None
    spellings = [{value.text for value in new.mention.values if value.ref == c.ref} for c in swap.conditions]
    if new.mention.is_guess or len(spellings[0]) != 1 or any(other != spellings[0] for other in spellings):
        return None
    [text] = spellings[0]
    # Values are found by their words alone, so "grade A+" finds 'A', and "C" finds 'C++'.
    return text if _signs_beyond(new, text) == _signs_beyond(old, swap.literals[0].name) else None


def _signs_beyond(slot: Slot, value: str) -> Counter[str]:
    """Those that the value has before or after its words, and the slot does not take in."""
    if slot.mention and slot.mention.how == "code":
        return Counter()
    held, written = (Counter(c for c in bare(text) if not c.isalnum()) for text in (value, slot.written))
    return held - written
