"""Putting the values that some words name into a query: in place of others, or as further filters."""

import re
from collections.abc import Sequence

from sqlglot import exp

from nl2sql.context import Context
from nl2sql.linking.field_text import literal
from nl2sql.linking.fields import Test
from nl2sql.revising.edit import COMPARISONS, SEARCHES
from nl2sql.revising.filters import Filter, condition
from nl2sql.revising.outline import Piece
from nl2sql.revising.target import Target
from nl2sql.sql.parsed import Condition, ParsedQuery
from nl2sql.sql.positions import apply_edits, span
from nl2sql.sql.text import quote_string
from nl2sql.words import bare, name_words, overlap

_HOWS = {sign: how for how, sign in (COMPARISONS | SEARCHES).items()}
_SIDES = {"over": ">", "at least": ">", "under": "<", "at most": "<", "is not": "!", "does not contain": "!"}
_YEAR = re.compile(r"\d{4}")


def swapped(parsed: ParsedQuery, test: Test) -> tuple[str, str] | None:
    """The query with this value for the only one that it asks of that column, and that old value."""
    own = [one for one in parsed.conditions() if one.ref == test.field.ref]
    olds = {one.text for one in own}
    if test.operator != "=" or len(olds) != 1 or not all(map(_picks_rows, own)):
        return None
    [old], new = olds, str(test.value)
    if test.field.is_time:
        # "And in 2010?" keeps the month, and a month that goes by its first day keeps that.
        rest = old[len(new) :]
        if (
            not _YEAR.match(old)
            or len(new) > len(old)
            or (len(new) > 4 and rest not in ("", "-01", "%", "-%"))
        ):
            return None
        new += rest
    elif not isinstance(test.value, str):
        new = literal(test.value)
    elif not all(one.is_direct for one in own):
        return None
    elif any(one.operator == "like" for one in own):
        new = old.replace(old.strip("%"), new)
    if _is_also_elsewhere(old, own, parsed):
        return None
    edits = [(*span(one.literal), quote_string(new) if one.literal.is_string else new) for one in own]
    is_number = re.fullmatch(r"-?[\d.]+", new)
    return (apply_edits(parsed.sql, edits), old) if is_number or own[0].literal.is_string else None


def _picks_rows(one: Condition) -> bool:
    test = one.literal.parent
    is_denied = one.literal.find_ancestor(exp.Not) or (test and test.args.get("negate"))
    return one.operator in ("eq", "like") and isinstance(test, exp.Predicate) and not is_denied


def _is_also_elsewhere(old: str, own: Sequence[Condition], parsed: ParsedQuery) -> bool:
    """As in another column's value, or in a name such as `sales_2020`."""
    others = (one for one in parsed.tree.find_all(exp.Literal) if all(one is not c.literal for c in own))
    names = (" ".join(name_words(one.name)) for one in parsed.tree.find_all(exp.Identifier))
    return any(
        bare(one.name) == bare(old) or overlap(one.name, old) for one in others if one.is_string
    ) or any(f" {' '.join(name_words(old))} " in f" {name} " for name in names)


def filtered(sql: str, tests: Sequence[Test], clause: str, context: Context) -> str:
    """With these tests of one column, in place of any filter that they contradict or repeat."""
    name = str(tests[0].field.ref)
    target = Target(context.schema.parse(sql), clause, context).reaching(name)
    column, outline = target.column(name), target.outline
    by_how: dict[str, list[str | float]] = {}
    for test in tests:
        by_how.setdefault(_HOWS[test.operator], []).append(test.value)

    def gives_way(old: Piece) -> bool:
        if not old.node or target.column_in(old.node) is not column:
            return False
        plain = Filter.of(old.node)
        side = _SIDES.get(plain.how) if plain else None
        for how, values in by_how.items():
            if _SIDES.get(how) == "!":
                if plain and not side and set(plain.values) <= set(values):
                    return True
            elif how not in _SIDES or side in (None, _SIDES[how]):
                return not (plain and plain.how == "is not empty")
        return False

    outline.filters = [old for old in outline.filters if not gives_way(old)]
    outline.filters += [Piece(condition(column, how, values, context)) for how, values in by_how.items()]
    return outline.query()
