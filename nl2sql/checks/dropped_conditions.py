"""No rows may be the truth, so a later query must keep the conditions of one that had none."""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.context import Context
from nl2sql.findings import Finding
from nl2sql.sql.parsed import Condition
from nl2sql.words import bare, leading_number, numbers_in, overlap


def dropped_conditions(before: str, after: str, context: Context) -> Iterator[Finding]:
    """Whether a query has given up a condition of one with no rows, rather than put it right."""
    earlier, parsed = context.schema.parse_as_meant(before), context.schema.parse_as_meant(after)
    later = parsed.conditions()
    if not earlier.tree.find(exp.Or):
        later = [new for new in later if not _is_optional(new)]
    wanted = (old for old in earlier.conditions() if _is_asked_for(old, context))
    if any(not any(_stands_for(new, old, context) for new in later) for old in wanted):
        yield Finding.fatal("dropped_condition", "The query gets its rows by giving up a condition.")


def _is_optional(condition: Condition) -> bool:
    """Whether an OR lets a condition on another column stand in for it."""
    either = condition.literal.find_ancestor(exp.Or)
    return either is not None and len({column.name.lower() for column in either.find_all(exp.Column)}) > 1


def _is_asked_for(condition: Condition, context: Context) -> bool:
    """A text may be a code for the question's words, and a number an example's meaning of "large"."""
    if context.says(condition.text):
        return True
    is_taught = len(condition.text) > 1 and any(condition.text in (e.sql or "") for e in context.examples)
    is_flag = condition.operator == "eq" and condition.is_direct and condition.text in ("0", "1")
    return (condition.literal.is_string or is_taught or is_flag) and not context.is_copied(condition)


def _stands_for(new: Condition, old: Condition, context: Context) -> bool:
    def direction(condition: Condition) -> str:
        return "eq" if condition.operator in ("like", "glob") else condition.operator[:2]

    if (number := leading_number(old.text)) is not None:
        # A year may turn into a range of dates.
        return number in numbers_in(new.text) and (direction(new) == direction(old) or new.literal.is_string)
    if direction(new) != direction(old):
        return False
    if bare(new.text) == bare(old.text) or overlap(new.text, old.text):
        return True
    if any(
        mention.is_written_as(old.text) and mention.is_written_as(new.text) for mention in context.mentions
    ):
        return True
    if not (old.ref and new.ref == old.ref and context.probes.lacks(old.ref, old.text)):
        return False
    if context.was_seen(new.text) and not context.says(old.text):
        return True  # A guess has given way to what a look found.
    is_code = len(new.text) <= 3
    return (
        is_code or context.says(new.text) or new.text in context.probes.nearest(old.ref, old.text, cutoff=80)
    )
