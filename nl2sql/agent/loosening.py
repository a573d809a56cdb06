"""No rows may be the truth, so a later query must keep the conditions of one that had none."""

from sqlglot import exp

from nl2sql.agent.asked import Asked
from nl2sql.databases.reading import Condition
from nl2sql.words import bare, leading_number, numbers_in, overlap


def lost_conditions(before: str, after: str, asked: Asked) -> list[Condition]:
    """The conditions of a query with no rows that a later one has given up, rather than put right."""
    earlier, reading = asked.read(before), asked.read(after)
    later = reading.conditions()
    if not earlier.tree.find(exp.Or):
        later = [new for new in later if not _is_optional(new)]
    return [
        old
        for old in earlier.conditions()
        if _is_asked_for(old, asked) and not any(_stands_for(new, old, asked) for new in later)
    ]


def _is_optional(condition: Condition) -> bool:
    """Whether an OR lets a condition on another column stand in for it."""
    either = condition.literal.find_ancestor(exp.Or)
    return either is not None and len({column.name.lower() for column in either.find_all(exp.Column)}) > 1


def _is_asked_for(condition: Condition, asked: Asked) -> bool:
    """A text may be a code for the question's words, and a number an example's meaning of "large"."""
    if asked.says(condition.text):
        return True
    is_taught = len(condition.text) > 1 and any(condition.text in (e.sql or "") for e in asked.examples)
    is_flag = condition.operator == "eq" and condition.is_direct and condition.text in ("0", "1")
    return (condition.literal.is_string or is_taught or is_flag) and not asked.is_copied(condition)


def _stands_for(new: Condition, old: Condition, asked: Asked) -> bool:
    def direction(condition: Condition) -> str:
        return "eq" if condition.operator in ("like", "glob") else condition.operator[:2]

    if (number := leading_number(old.text)) is not None:
        # A year may turn into a range of dates.
        return number in numbers_in(new.text) and (direction(new) == direction(old) or new.literal.is_string)
    if direction(new) != direction(old):
        return False
    if bare(new.text) == bare(old.text) or overlap(new.text, old.text):
        return True
    if any(mention.is_written_as(old.text) and mention.is_written_as(new.text) for mention in asked.mentions):
        return True
    if not (old.place and new.place == old.place and asked.holdings.lacks(old.place, old.text)):
        return False
    is_code = len(new.text) <= 3
    return (
        is_code or asked.says(new.text) or new.text in asked.holdings.nearest(old.place, old.text, cutoff=80)
    )
