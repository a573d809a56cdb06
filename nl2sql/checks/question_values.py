"""A query's values, held against the question's and the data's."""

import re
from collections.abc import Iterator, Sequence

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.context import Context
from nl2sql.examples.constants import constants, is_cell, is_observed, written_rows
from nl2sql.findings import Finding
from nl2sql.linking.mentions import RELATIVE, Mention
from nl2sql.linking.values import value_key
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.text import quote_string, strings
from nl2sql.trace import QUERY
from nl2sql.words import numbers_in, overlap, shorten


def missing_values(
    parsed: ParsedQuery, context: Context, mentions: Sequence[Mention] = ()
) -> Iterator[Finding]:
    probes, pointers = context.probes, {child for key in context.schema.keys for child, _ in key.pairs}
    for condition in parsed.conditions():
        ref, text = condition.ref, condition.text
        is_match = condition.operator in ("eq", "neq") and condition.literal.is_string and condition.is_direct
        if ref in pointers and context.was_seen(text):
            continue  # The id is right, and nothing points to it.
        if ref and is_match and text and probes.lacks(ref, text):
            near = probes.spellings(ref, text) or probes.nearest(ref, text)
            nearest = f" Its nearest values are {', '.join(map(quote_string, near))}." if near else ""
            homes = [m.values[0] for m in mentions if m.is_written_as(text) and m.values[0].ref != ref]
            home = f" {homes[0].ref} holds {quote_string(homes[0].text)}." if homes else ""
            message = f"{ref} never holds {quote_string(shorten(text, 80))}.{home}{nearest}"
            yield Finding.error("value_not_in_data", message)


def unmatched_patterns(parsed: ParsedQuery, probes: Probes) -> Iterator[Finding]:
    """For a search that found nothing."""
    for condition in parsed.conditions():
        if condition.ref and condition.operator == "like":
            near = probes.nearest(condition.ref, condition.text.replace("%", " "))
            message = f"The nearest values of {condition.ref} are {', '.join(map(quote_string, near))}."
            yield from [Finding.error("value_not_in_data", message)] if near else []


def ignored_values(parsed: ParsedQuery, context: Context) -> Iterator[Finding]:
    used = [literal.name for literal in parsed.tree.find_all(exp.Literal)]
    used += _used_by_looks(parsed, context)
    names = value_key(" ".join(f"{ref.table} {ref.column}" for ref in parsed.columns()))
    for mention in context.mentions:
        value = mention.values[0]
        is_used = any(mention.is_written_as(text) or overlap(text, mention.written) for text in used)
        is_sure = not mention.is_guess and (mention.is_marked or value.text == mention.written)
        if is_sure and not is_used and value_key(mention.written) not in names:
            yield Finding.error(
                "value_not_used",
                f"The question names {quote_string(mention.written)}, but the query does not use it. "
                f"It is in the data as {value.ref} = {quote_string(value.text)}.",
            )
    known = {number for text in [*used, names] for number in numbers_in(text)}
    known |= {n for mention in context.mentions for n in numbers_in(mention.written)}
    for written in re.findall(r"(?<![\w.,/-])\d[\d,]*(?:\.\d+)?(?![\w/-]|[.,]\d)", context.question):
        number = numbers_in(written)[0]
        # "At least 3" may be `> 2`, "5 million" 5000000 and "20%" 0.2.
        forms = {number - 1, number, number + 1, *(number * 10.0**power for power in (-2, 2, 3, 6, 9))}
        if number > 1 and not forms & known and not RELATIVE.search(context.question):
            message = f"The question says {written.rstrip(',')}, but the query does not use that number."
            yield Finding.error("number_not_used", message)


def _used_by_looks(parsed: ParsedQuery, context: Context) -> Iterator[str]:
    """A query that takes an id from a look has used what that look searched for, and the name beside it."""
    taken = [literal.name for literal in constants(parsed)] if context.looks else []
    for look in reversed(context.looks):
        earlier = context.schema.parse_as_meant(look.input if look.action == QUERY else "")
        sought = [literal.name for literal in constants(earlier)]
        if found := [text for text in taken if text not in sought and is_observed(text, look.observation)]:
            taken += sought
            yield from sought
            for row in written_rows(look.observation) or []:
                if any(is_cell(text, cell) for text in found for cell in row):
                    yield from map(str, row)


def copied_values(parsed: ParsedQuery, context: Context) -> Iterator[Finding]:
    for condition in parsed.conditions():
        if context.is_copied(condition):
            message = f"The query uses {condition.literal.sql()}, which is from an example, not the question."
            yield Finding.error("value_from_example", message)


def fixed_dates(parsed: ParsedQuery, context: Context) -> Iterator[Finding]:
    relative = RELATIVE.search(context.question)
    if (
        not relative
        or parsed.tree.find(*parsed.dialect.clock_keywords)
        or "now" in strings(parsed.sql.lower())
    ):
        return
    for condition in parsed.conditions():
        is_date = re.match(r"(19|20)\d\d(\b|%)", condition.text) and not context.says(condition.text)
        if is_date and any(condition.text in (example.sql or "") for example in context.examples):
            yield Finding.error(
                "date_from_example",
                f"The question says {relative[0]!r}, but the query uses an example's fixed date, "
                f"{condition.literal.sql()}. Check that it is the period you mean.",
            )
            return


def substituted_values(sql: str, empty_sql: str | None, context: Context) -> Iterator[Finding]:
    """Values that stand in for one that the question spells otherwise. `empty_sql` had no rows."""
    used = [c for c in context.schema.parse_as_meant(sql).conditions() if c.literal.is_string]
    swaps = {
        mention.written: c.text
        for mention in context.mentions
        for c in used
        if mention.how == "typo" and any(c.text == value.text for value in mention.values)
    }
    if empty_sql:
        kept = {c.text for c in used}
        swaps |= {
            old.text: new.text
            for old in context.schema.parse_as_meant(empty_sql).conditions()
            for new in used
            if context.says(old.text) and old.text not in kept
            if new.ref == old.ref and not context.says(new.text)
        }
    for written, held in swaps.items():
        message = f"The data has no {quote_string(written)}, so the query uses {quote_string(held)}."
        yield Finding.warning("substituted_value", message)
