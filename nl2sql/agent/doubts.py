"""Signs that a query does not ask what the question does. Each is a reason to try again, and then to warn."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.databases.base import Result
from nl2sql.databases.holdings import Holdings
from nl2sql.databases.mentions import Mention
from nl2sql.databases.reading import Condition, Reading
from nl2sql.databases.values import value_key
from nl2sql.examples.example import Match
from nl2sql.sql import single_quote_strings
from nl2sql.sqltext import quote_string, strings
from nl2sql.words import bare, numbers_in, shorten

RELATIVE = re.compile(
    r"\b(today|yesterday|tomorrow|year to date|so far this|ago|(this|last|past|previous|next|current) "
    r"(\w+ )?(day|week|month|quarter|year)s?)\b(?! of\b)",
    re.IGNORECASE,
)


@dataclass
class Asked:
    """A question, with what is known about it before any query is written."""

    question: str
    mentions: Sequence[Mention]
    examples: Sequence[Match]
    holdings: Holdings

    def read(self, sql: str) -> Reading:
        tables = self.holdings.database.tables()
        columns = {table.name: [column.name for column in table.columns] for table in tables}
        return Reading(single_quote_strings(sql, columns), tables)

    def says(self, text: str) -> bool:
        """Whether the question holds this constant, in any spelling."""
        return _holds(self.question, text) or any(mention.is_written_as(text) for mention in self.mentions)

    def is_copied(self, condition: Condition) -> bool:
        """Whether the constant is from an example's question, and not from this one."""
        text = condition.text
        is_telling = len(bare(text)) > 1 and not self.says(text)
        return is_telling and any(_holds(e.question, text) and text in (e.sql or "") for e in self.examples)


def _holds(question: str, text: str) -> bool:
    if numbers := numbers_in(text) if not re.search(r"[^\W\d_]", text) else None:
        return numbers[0] in numbers_in(question)
    wanted = value_key(text)
    return bool(wanted) and re.search(rf"\b{re.escape(wanted)}", value_key(question)) is not None


def is_empty(result: Result) -> bool:
    return all(cell is None for row in result.rows for cell in row)


def missing_values(reading: Reading, holdings: Holdings, mentions: Sequence[Mention] = ()) -> Iterator[str]:
    for condition in reading.conditions():
        place, text = condition.place, condition.text
        is_match = condition.operator in ("eq", "neq") and condition.literal.is_string and condition.is_direct
        if place and is_match and text and holdings.lacks(place, text):
            near = holdings.spellings(place, text) or holdings.nearest(place, text)
            nearest = f" Its nearest values are {', '.join(map(quote_string, near))}." * bool(near)
            homes = [m.values[0] for m in mentions if m.is_written_as(text) and m.values[0].place != place]
            home = "".join(f" {value.place} holds {quote_string(value.text)}." for value in homes[:1])
            yield f"{place} never holds {quote_string(shorten(text, 80))}.{home}{nearest}"


def ignored_values(reading: Reading, asked: Asked) -> Iterator[str]:
    used = [literal.name for literal in reading.tree.find_all(exp.Literal)]
    names = value_key(" ".join(f"{place.table} {place.column}" for place in reading.places()))
    for mention in asked.mentions:
        value = mention.values[0]
        is_used = any(mention.is_written_as(text) or _overlap(text, mention.written) for text in used)
        is_sure = not mention.is_guess and (mention.is_marked or value.text == mention.written)
        if is_sure and not is_used and value_key(mention.written) not in names:
            yield (
                f"The question names {quote_string(mention.written)}, but the query does not use it. "
                f"It is in the data as {value.place} = {quote_string(value.text)}."
            )
    known = {number for text in [*used, names] for number in numbers_in(text)}
    known |= {n for mention in asked.mentions for n in numbers_in(mention.written)}
    for written in re.findall(r"(?<![\w.,/-])\d[\d,]*(?:\.\d+)?(?![\w/-]|[.,]\d)", asked.question):
        number = numbers_in(written)[0]
        # "At least 3" may be `> 2`, "5 million" 5000000 and "20%" 0.2.
        forms = {number - 1, number, number + 1, *(number * 10.0**power for power in (-2, 2, 3, 6, 9))}
        if number > 1 and not forms & known and not RELATIVE.search(asked.question):
            yield f"The question says {written.rstrip(',')}, but the query does not use that number."


def _overlap(text: str, written: str) -> bool:
    first, second = sorted((bare(text.replace("%", "")), bare(written)), key=len)
    return len(first) > 2 and first in second


def copied_values(reading: Reading, asked: Asked) -> Iterator[str]:
    for condition in reading.conditions():
        if asked.is_copied(condition):
            yield f"The query uses {condition.literal.sql()}, which is from an example, not the question."


def fixed_dates(reading: Reading, asked: Asked) -> Iterator[str]:
    relative = RELATIVE.search(asked.question)
    if not relative or "now" in strings(reading.sql.lower()):
        return
    for condition in reading.conditions():
        is_date = re.match(r"(19|20)\d\d(\b|%)", condition.text) and not asked.says(condition.text)
        if is_date and any(condition.text in (example.sql or "") for example in asked.examples):
            yield (
                f"The question says {relative[0]!r}, but the query uses an example's fixed date, "
                f"{condition.literal.sql()}. Check that it is the period you mean."
            )
            return


def doubts(sql: str, asked: Asked) -> list[str]:
    reading = asked.read(sql)
    found = [
        *missing_values(reading, asked.holdings, asked.mentions),
        *ignored_values(reading, asked),
        *copied_values(reading, asked),
        *fixed_dates(reading, asked),
    ]
    return list(dict.fromkeys(found))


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

    same_numbers = numbers_in(old.text) and numbers_in(old.text)[0] in numbers_in(new.text)
    if not re.search(r"[^\W\d_]", old.text) and numbers_in(old.text):
        # A year may turn into a range of dates.
        return bool(same_numbers) and (direction(new) == direction(old) or new.literal.is_string)
    if direction(new) != direction(old):
        return False
    if bare(new.text) == bare(old.text) or _overlap(new.text, old.text):
        return True
    if any(mention.is_written_as(old.text) and mention.is_written_as(new.text) for mention in asked.mentions):
        return True
    if not (old.place and new.place == old.place and asked.holdings.lacks(old.place, old.text)):
        return False
    is_code = len(new.text) <= 3
    return (
        is_code or asked.says(new.text) or new.text in asked.holdings.nearest(old.place, old.text, cutoff=80)
    )
