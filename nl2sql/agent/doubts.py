"""Signs that a query does not ask what the question does. Each is a reason to try again, and then to warn."""

import re
from collections.abc import Iterator, Sequence

from sqlglot import exp

from nl2sql.agent.asked import RELATIVE, Asked
from nl2sql.databases.holdings import Holdings
from nl2sql.databases.mentions import Mention
from nl2sql.databases.reading import Reading
from nl2sql.databases.values import value_key
from nl2sql.sqltext import POSTGRES, quote_string, strings
from nl2sql.words import numbers_in, overlap, shorten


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
        is_used = any(mention.is_written_as(text) or overlap(text, mention.written) for text in used)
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


def copied_values(reading: Reading, asked: Asked) -> Iterator[str]:
    for condition in reading.conditions():
        if asked.is_copied(condition):
            yield f"The query uses {condition.literal.sql()}, which is from an example, not the question."


def fixed_dates(reading: Reading, asked: Asked) -> Iterator[str]:
    relative = RELATIVE.search(asked.question)
    has_clock = reading.dialect == POSTGRES and reading.tree.find(exp.CurrentDate, exp.CurrentTimestamp)
    if not relative or has_clock or "now" in strings(reading.sql.lower()):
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
