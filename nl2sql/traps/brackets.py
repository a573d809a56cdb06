"""`a = 1 OR a = 2 AND b = 3`, in which the AND binds first, so that `b` holds for only one of the values."""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import span
from nl2sql.traps.rewrite import Rewrite

_PROBLEM = "Without brackets, AND comes before OR, so a condition holds for only one of a column's values."


def bracket_values(parsed: ParsedQuery, probes: Probes) -> Iterator[Rewrite]:
    for either in parsed.tree.find_all(exp.Or):
        if isinstance(either.parent, exp.Or):
            continue
        first, *middle, last = (_terms(side) for side in either.flatten(unnest=False))
        choice = [first[-1], *(term for terms in middle for term in terms), last[0]]
        others = [*first[:-1], *last[1:]]
        # In `a = 1 AND b = 2 OR b = 3 AND a = 4`, each side has a condition of its own, and means it.
        is_parallel = set(map(_subject, first[:-1])) & set(map(_subject, last[1:]))
        if (
            others
            and not is_parallel
            and len(set(map(_subject, choice))) == 1
            and all(map(_is_a_value, choice))
        ):
            start, end = span(choice[0])[0], span(choice[-1])[1]
            yield Rewrite(_PROBLEM, [(start, start, "("), (end, end, ")")])


def _terms(side: exp.Expr) -> list[exp.Expr]:
    return list(side.flatten(unnest=False)) if isinstance(side, exp.And) else [side]


def _subject(test: exp.Expr) -> frozenset[exp.Column]:
    return frozenset(test.find_all(exp.Column))


def _is_a_value(test: exp.Expr) -> bool:
    return isinstance(test, exp.EQ | exp.Like | exp.ILike) and isinstance(test.expression, exp.Literal)
