"""Whether an example's query still answers its question once other values are put into both.

A value must keep its form and its role, and nothing else in the query may depend on it. Every rule here lists
what is known to be safe. Anything else goes to the model, which is slower, but is not vouched for.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.examples.constants import is_said
from nl2sql.examples.reuse import Adaptation, Swap
from nl2sql.sql.clauses import Clauses
from nl2sql.sql.parsed import Condition
from nl2sql.sql.text import quote_string
from nl2sql.words import bare, name_words, numbers_in, overlap, singular

_SIGNS = {
    "gt": ">",
    "gte": ">=",
    "lt": "<",
    "lte": "<=",
    "eq": "=",
    "neq": "<>",
    "like": "LIKE",
    "glob": "GLOB",
}
_BOUNDS = ("gt", "gte", "lt", "lte")
# Under these, two values are set against each other, and do not make one list or range.
_CONTRASTS = (exp.Sub, exp.Div, exp.Except, exp.Intersect, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.EQ, exp.NEQ)
# A literal right under these is a layout, a position or a number of decimals.
_FORMATS = (exp.Round, exp.Substring, exp.Left, exp.Right, exp.DataTypeParam, exp.Group, exp.Ordered)
_LISTING_WORDS = {"&", "and", "for", "in", "nor", "or", "the", "versus", "vs", "with"}
_UNITS = {0, *(10**power for power in range(10))}


@dataclass
class Proof:
    adaptation: Adaptation
    probes: Probes

    def holds(self) -> bool:
        return all(self._keep_their_relation(*pair) for pair in self._neighbours()) and all(
            self._keeps_role(swap)
            and not self._is_in_a_name(swap)
            and self._keeps_form(swap)
            and all(self._is_independent(literal, swap) for literal in self._other_literals)
            for swap in self.adaptation.changes
        )

    # The value itself

    def _keeps_role(self, swap: Swap) -> bool:
        if not swap.is_number:
            # In `origin = 'UK' AND owner = 'UK'`, one may be the example's standing condition.
            return not any(
                a.subject.name != b.subject.name
                and isinstance(_meeting_point(a, b), exp.And)
                and a.subject.parent_select is b.subject.parent_select
                for a, b in combinations(swap.conditions, 2)
            )
        pieces, place = self._pieces, self._place(swap)
        # "Number 1" and "the top 1" are one query, as are "0" and "at most 0". For 3 they are not.
        is_lowest = float(swap.old.number) in (0, 1)
        if not swap.conditions:
            is_share = {"%", "percent"}.intersection(pieces[place + 1][:1])
            return not (is_lowest or is_share) and swap.text.isdigit()
        [own] = swap.conditions
        names = name_words(f"{own.ref.table} {own.ref.column}") if own.ref else []
        is_labelled = any(singular(word) in map(singular, names) for word in pieces[place][-1:])
        return not is_lowest or own.operator in ("gt", "gte", "lt") or (own.operator == "eq" and is_labelled)

    def _keeps_form(self, swap: Swap) -> bool:
        """As text, 3 may be '03', and '3' sorts after '10'. The year 21 is no year that the data has."""
        if not (swap.is_number and swap.conditions):
            return True
        [own] = swap.conditions
        is_alike = re.sub(r"\d", "0", swap.old.number) == re.sub(r"\d", "0", swap.text)
        if own.operator in _BOUNDS or own.subject.find(exp.AggFunc):
            is_year = re.search("(?i)year|%y", self.adaptation.parsed.text(own.subject))
            return swap.text.isascii() and (is_alike or not (own.literal.is_string or is_year))
        is_plain = is_alike and own.is_direct and swap.text.isascii()
        return is_plain or self._has_rows(own, self._test(own, "eq", swap.text)) is True

    def _neighbours(self) -> Iterator[tuple[Swap, Swap]]:
        """Each value with the next that is compared with the same column, if either changes."""
        for place, first in enumerate(swaps := self.adaptation.swaps, 1):
            alike = (
                other
                for other in swaps[place:]
                if any(_read_alike(a, b) for a in first.conditions for b in other.conditions)
            )
            if (second := next(alike, None)) and (first.is_change or second.is_change):
                yield first, second

    def _keep_their_relation(self, first: Swap, second: Swap) -> bool:
        """For neighbours, a list is also a range: `IN (2020, 2021)` answers "from 2020 to 2021"."""
        pieces, start, end = self._pieces, self._place(first), self._place(second)
        joining = {word for piece in pieces[start + 1 : end + 1] for word in piece}
        opening = {word for piece in pieces[: start + 1] for word in piece}
        is_listed = joining <= _LISTING_WORDS and "between" not in opening
        is_numeric = all(slot.mention is None for one in (first, second) for slot in (one.old, one.new))
        old_gap = float(second.old.number) - float(first.old.number) if is_numeric else 0
        new_gap = float(second.new.number) - float(first.new.number) if is_numeric else 0

        def is_kept(a: Condition, b: Condition) -> bool:
            if _are_contrasted(a, b) or (is_numeric and old_gap == new_gap):
                return True
            is_range = a.operator in _BOUNDS or b.operator in _BOUNDS
            return not is_listed and old_gap * new_gap > 0 if is_range else is_listed

        return all(is_kept(a, b) for a in first.conditions for b in second.conditions if _read_alike(a, b))

    def _place(self, swap: Swap) -> int:
        return self.adaptation.template.slots.index(swap.old)

    @cached_property
    def _pieces(self) -> list[list[str]]:
        return self.adaptation.template.pieces()

    # The rest of the query

    def _is_in_a_name(self, swap: Swap) -> bool:
        """As Texas is in `texas_total`, and 2020 in `sales_2020`, `fy20` or `growth_since_2019`."""
        names = {one.name for one in self.adaptation.parsed.tree.find_all(exp.Identifier)}
        if not swap.is_number:
            values = [" ".join(name_words(text)) for text in (swap.old.written, swap.literals[0].name)]
            return any(
                f" {value} " in f" {' '.join(name_words(name))} " for name in names for value in values
            )
        old = float(swap.old.number)
        named = (name for name in names if not re.fullmatch(r"[tT]\d+", name))
        numbers = {int(digits) for name in named for digits in re.findall(r"\d+", name)}
        if not re.fullmatch(r"(19|20)\d\d", swap.old.written):
            return old in numbers
        return any(abs(old - year) <= 10 for n in numbers for year in (n, 1900 + n, 2000 + n) if n >= 10)

    @cached_property
    def _other_literals(self) -> list[exp.Literal]:
        placed = {id(literal) for swap in self.adaptation.swaps for literal in swap.literals}
        literals = self.adaptation.parsed.tree.find_all(exp.Literal)
        return [one for one in literals if id(one) not in placed and not _is_format(one)]

    @cached_property
    def _conditions(self) -> dict[int, Condition]:
        return {id(condition.literal): condition for condition in self.adaptation.parsed.conditions()}

    @cached_property
    def _kept_text(self) -> str:
        """The question without the values that change."""
        text = self.adaptation.template.question
        for swap in reversed(self.adaptation.changes):
            text = f"{text[: swap.old.start]} {text[swap.old.end :]}"
        return text

    def _is_independent(self, literal: exp.Literal, swap: Swap) -> bool:
        """Whether a literal would have been the same, had the example been written for the new value."""
        if isinstance(literal.parent, exp.Limit) and literal.name == "1":
            return True
        stray = self._conditions.get(id(literal))
        if _repeats(literal, swap) or (stray and any(_read_alike(stray, own) for own in swap.conditions)):
            return False
        if isinstance(literal.parent, exp.Limit | exp.Offset):
            return not swap.is_number or (isinstance(literal.parent, exp.Limit) and bool(swap.conditions))

        numbers, said = set(numbers_in(literal.name)), set(numbers_in(self._kept_text))
        if numbers <= said if numbers and swap.is_number else is_said(literal.name, self._kept_text):
            return True
        if stray is None:
            is_case_label = isinstance(literal.parent, exp.If) and literal.arg_key == "this"
            return numbers <= _UNITS | said and not is_case_label
        is_trivial = literal.is_number and numbers <= {0, 1}
        if literal.name == "" or (is_trivial and (stray.operator in _BOUNDS or stray.ref is None)):
            return True
        if swap.is_number and numbers and not is_trivial:
            return False  # A number or a date may have been worked out from the question's.
        return self._is_a_standing_condition(stray, swap)

    def _is_a_standing_condition(self, stray: Condition, swap: Swap) -> bool:
        """The data tells `status = 'paid'` from the `state = 'Texas'` that only went with Austin."""
        if all(own.subject.find(exp.AggFunc) for own in swap.conditions):
            return True  # A LIMIT or a total picks no rows that it could go with.
        # A share states the condition twice, and once is beside the value.
        selects = [
            other.subject.parent_select
            for other in self._conditions.values()
            if (other.subject, other.operator, other.text) == (stray.subject, stray.operator, stray.text)
        ]
        own = next((c for c in swap.conditions if any(c.subject.parent_select is s for s in selects)), None)
        if own is None:
            return False
        named = self._test(stray, stray.operator if stray.operator in ("like", "glob") else "eq")
        old = self._test(own, own.operator)
        if stray.operator in _BOUNDS:
            # A threshold that the old value's rows hold exactly may have been copied from them.
            return self._has_rows(own, old, named) is False
        if stray.operator == "neq" or stray.literal.find_ancestor(exp.Not):
            # What is left out must not be peculiar to the old value.
            return self._has_rows(own, f"NOT ({old})", named) is True
        # If it took no rows from the old value, it may only describe it, so it must take none from the new.
        new, rest = self._test(own, own.operator, swap.text), f"NOT ({named})"
        is_as_before = self._has_rows(own, old, rest) or self._has_rows(own, new, rest) is False
        return is_as_before and self._has_rows(own, new, named) is True

    def _has_rows(self, beside: Condition, *tests: str) -> bool | None:
        """Among those that a condition's SELECT reads. `None` if that cannot be found out."""
        select = beside.subject.parent_select
        if select is None:
            return None
        every_row = Clauses.of(self.adaptation.parsed, select).over_rows("1")
        rows = self.probes.rows(str(replace(every_row, conditions=tests, limit="LIMIT 1")))
        return None if rows is None else bool(rows)

    def _test(self, condition: Condition, operator: str, text: str | None = None) -> str:
        value = condition.text if text is None else text
        literal = quote_string(value) if condition.literal.is_string else value
        return f"{self.adaptation.parsed.text(condition.subject)} {_SIGNS[operator]} {literal}"


def _is_format(literal: exp.Literal) -> bool:
    return isinstance(literal.parent, _FORMATS) and literal.is_int


def _repeats(literal: exp.Literal, swap: Swap) -> bool:
    """Whether it holds the old value in a place that takes no new one: a pattern, a label or a sum."""
    if swap.is_number:
        return float(swap.old.number) in numbers_in(literal.name)
    spellings = (swap.old.written, swap.literals[0].name)
    text = literal.name.replace("%", "")
    return any(overlap(text, old) or bare(text) == bare(old) for old in spellings)


def _read_alike(a: Condition, b: Condition) -> bool:
    """`a.year` and `b.year` do not, as each has its own rows."""
    if not (a.is_direct and b.is_direct):
        return a.subject == b.subject
    aliases = {a.subject.text("table").lower(), b.subject.text("table").lower()} - {""}
    return a.ref == b.ref and len(aliases) < 2


def _are_contrasted(a: Condition, b: Condition) -> bool:
    point = _meeting_point(a, b)
    is_nested = isinstance(point, exp.And) and a.subject.parent_select is not b.subject.parent_select
    return is_nested or isinstance(point, _CONTRASTS)


def _meeting_point(a: Condition, b: Condition) -> exp.Expr | None:
    """The smallest part of the query that holds both."""
    node = a.literal.parent
    while node and not any(inner is b.literal for inner in node.walk()):
        node = node.parent
    return node
