"""A query's values, held against the question's and the data's."""

import re
from collections.abc import Iterator, Sequence

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.context import Context
from nl2sql.examples.constants import constants, is_cell, is_observed, written_rows
from nl2sql.findings import Finding
from nl2sql.linking.mentions import Mention, relative_words
from nl2sql.linking.values import value_key
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.text import quote_name, quote_string, strings
from nl2sql.trace import QUERY
from nl2sql.words import (
    FUNCTION_WORDS,
    content_words,
    leading_number,
    name_words,
    numbers_in,
    overlap,
    shorten,
    singular,
    words,
)

FLAGS = {"yes", "no", "true", "false"}
_RANGE = re.compile(r"\b(\d+) ?(?:to|through|until|and|[-–]) ?(\d+)\b")


def missing_values(
    parsed: ParsedQuery, context: Context, mentions: Sequence[Mention] = ()
) -> Iterator[Finding]:
    probes, pointers = context.probes, {child for key in context.schema.keys for child, _ in key.pairs}
    for condition in parsed.conditions():
        ref, text = condition.ref, condition.text
        if ref in pointers and context.was_seen(text):
            continue  # The id is right, and nothing points to it.
        if ref and condition.is_text_match and text and probes.lacks(ref, text):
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
        if not is_sure or is_used or value_key(mention.written) in names:
            continue
        if not (_names_a_column(mention, parsed) or _describes_its_neighbour(mention, parsed, context)):
            yield Finding.error(
                "value_not_used",
                f"The question names {quote_string(mention.written)}, but the query does not use it. "
                f"It is in the data as {value.ref} = {quote_string(value.text)}.",
            )
    if relative_words(context.question, context.mentions):
        return
    known = {number for text in [*used, names] for number in numbers_in(text)}
    known |= {n for mention in context.mentions for n in numbers_in(mention.written)}
    for written in re.findall(r"(?<![\w.,/-])\d[\d,]*(?:\.\d+)?(?![\w/-]|[.,]\d)", context.question):
        number = numbers_in(written)[0]
        # "At least 3" may be `> 2`, "5 million" 5000000 and "20%" 0.2.
        forms = {number - 1, number, number + 1, *(number * 10.0**power for power in (-2, 2, 3, 6, 9))}
        if number <= 1 or forms & known:
            continue
        if not (_counts_a_table(written, context) or _is_past_the_data(number, parsed, context)):
            message = f"The question says {written.rstrip(',')}, but the query does not use that number."
            yield Finding.error("number_not_used", message)


def _names_a_column(mention: Mention, parsed: ParsedQuery) -> bool:
    """As "high point" does `highest_point`, though some town is called so."""
    pattern = " ".join(rf"{re.escape(word)}\w*" for word in words(mention.written))
    columns = (" ".join(name_words(ref.column)) for ref in parsed.columns())
    return not mention.is_marked and any(re.fullmatch(pattern, column) for column in columns)


def _describes_its_neighbour(mention: Mention, parsed: ParsedQuery, context: Context) -> bool:
    """As in "Houston, Texas": the value beside it picks out one row, and that row holds this one too."""
    for other in context.mentions:
        gap = words(context.question[min(mention.end, other.end) : max(mention.start, other.start)])
        if len(gap) > 1 or FUNCTION_WORDS.intersection(gap):
            continue
        if not any(c.operator == "eq" and other.is_written_as(c.text) for c in parsed.conditions()):
            continue
        for value in other.values:
            table, column = quote_name(value.table), quote_name(value.column)
            rows = context.probes.rows(
                f"SELECT * FROM {table} WHERE {column} = {quote_string(value.text)}", 2
            )
            cells = [f" {value_key(str(cell))} " for cell in rows[0]] if rows and len(rows) == 1 else []
            if any(f" {value_key(mention.written)} " in cell for cell in cells):
                return True
    return False


def _counts_a_table(written: str, context: Context) -> bool:
    """In "all 50 states" the number picks nothing out. In "all 2016 grants" it does."""
    found = re.search(
        rf"\b(?:all|all the|(?:all|each) of the) {re.escape(written)} (\w+s)\b", context.question, re.I
    )
    things = {singular(word) for name in context.schema.all_names for word in name_words(name)}
    return found is not None and len(written) < 4 and singular(found[1].lower()) in things


def _is_past_the_data(number: float, parsed: ParsedQuery, context: Context) -> bool:
    """Whether it is the end of a range whose other end the query has, and no row lies beyond it."""
    for low, high in (map(float, ends) for ends in _RANGE.findall(context.question)):
        for condition in parsed.conditions() if number in (low, high) else []:
            other, side, extreme = (low, "gt", "MAX") if number == high else (high, "lt", "MIN")
            if (
                (ref := condition.ref)
                and condition.operator[:2] == side
                and leading_number(condition.text) == other
            ):
                rows = context.probes.rows(
                    f"SELECT {extreme}({quote_name(ref.column)}) FROM {quote_name(ref.table)}"
                )
                last = leading_number(str(rows[0][0])) if rows else None
                if last is not None and low <= last <= high:
                    return True
    return False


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
        # A question about a column of yes and no says neither.
        column = " ".join(name_words(condition.ref.column)) if condition.ref else ""
        is_asked_about = content_words(column) & content_words(context.question)
        if context.is_copied(condition) and not (condition.text.lower() in FLAGS and is_asked_about):
            message = f"The query uses {condition.literal.sql()}, which is from an example, not the question."
            yield Finding.error("value_from_example", message)


def fixed_dates(parsed: ParsedQuery, context: Context) -> Iterator[Finding]:
    relative = relative_words(context.question, context.mentions)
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
                f"The question says {relative!r}, but the query uses an example's fixed date, "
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
