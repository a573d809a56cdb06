"""What sets one query apart from another, in the words of their clauses."""

from collections.abc import Iterator, Sequence

from nl2sql.explaining.explanation import Explanation
from nl2sql.explaining.teller import Clause, Kind, series

# For each kind of clause: the words for those that the other query has, and for those that it only lacks.
_WORDINGS: dict[Kind, tuple[str, str]] = {
    "measure": ("showing {}", "not showing {}"),
    "source": ("with rows {}", "with no rows {}"),
    "filter": ("only where {}", "without the condition that {}"),
    "group": ("for each {}", "not for each {}"),
    "order": ("sorted by {}", "not sorted by {}"),
    "limit": ("if it {}", "with no limit"),
}
# With more changes than this, the whole explanation is the quicker to read.
_MOST_CHANGES = 4


def difference(other: Explanation, chosen: Explanation) -> str:
    """Of `other` from `chosen`."""
    new, gone = _lacking(other.clauses, chosen.clauses), _lacking(chosen.clauses, other.clauses)
    # A step's number means nothing beside the other query's steps.
    has_steps = any("." in clause.id for clause in (*other.clauses, *chosen.clauses))
    if has_steps or not 0 < max(len(new), len(gone)) <= _MOST_CHANGES:
        return " ".join(other.text.split("\n"))
    text = "; ".join(change for kind in _WORDINGS for change in _changes(kind, new, gone))
    return f"{text[0].upper()}{text[1:]}."


def _lacking(clauses: Sequence[Clause], others: Sequence[Clause]) -> list[Clause]:
    known = {(other.kind, other.text) for other in others}
    return [clause for clause in clauses if (clause.kind, clause.text) not in known]


def _changes(kind: Kind, new: Sequence[Clause], gone: Sequence[Clause]) -> Iterator[str]:
    added, dropped = ([clause.text for clause in clauses if clause.kind == kind] for clauses in (new, gone))
    with_, without = _WORDINGS[kind]
    if "without repeats" in added:
        added.remove("without repeats")
        yield "without repeats"
    if "without repeats" in dropped:
        dropped.remove("without repeats")
        yield "with repeats"
    if added:
        yield with_.format(series(added)) + (
            f", instead of {series(dropped)}" if dropped and kind != "limit" else ""
        )
    elif dropped:
        yield without.format(series(dropped))
