"""Constants that belong to an example's own case: what its steps looked up, and the ids of what it names."""

from collections.abc import Iterator

from nl2sql.context import Context
from nl2sql.examples.constants import constants, is_said
from nl2sql.examples.example import question_key
from nl2sql.examples.rehearsal import Rehearsal
from nl2sql.examples.reliance import is_survey, obstacle_to_reuse, unexplained
from nl2sql.findings import Finding
from nl2sql.sql.parsed import Condition, ParsedQuery
from nl2sql.sql.syntax import canonical
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_name, quote_string
from nl2sql.words import content_words, name_words, shorten, singular

# A table with no more rows than this lists kinds of thing, so one of its ids may be meant for every question.
_FEW_ROWS = 10


def borrowed_values(parsed: ParsedQuery, context: Context) -> Iterator[Finding]:
    conditions = {id(condition.literal): condition for condition in parsed.conditions()}
    for literal in constants(parsed):
        text = literal.name
        if context.says(text) or context.was_seen(text):
            continue
        condition = conditions.get(id(literal))
        if any(_was_looked_up(text, example, context) for example in context.rehearsals.values()):
            message = f"The query uses {literal.sql()}, which an example looked up for its own question."
            yield Finding.error("value_from_example", message)
        elif condition and (named := _other_row(condition, context)):
            message = f"The query uses {literal.sql()}, which is from an example. It is the id of {named}."
            yield Finding.error("id_from_example", message)


def part_of_answer(parsed: ParsedQuery, context: Context) -> Iterator[Finding]:
    """Whether this is only one of the steps by which an example answers this very question."""
    wanted = canonical(parsed.sql, parsed.dialect)
    for example in context.rehearsals.values():
        if question_key(example.trace.question) != question_key(context.question) or not example.last:
            continue
        obstacle = obstacle_to_reuse(example)
        is_partial = obstacle and obstacle.kind in ("partial", "unused")
        steps = [*example.looks, example.last] if is_partial else example.looks
        if any(step.is_query and canonical(step.parsed.sql, parsed.dialect) == wanted for step in steps):
            message = "In the example for this question, this query is one step and not the whole answer."
            yield Finding.error("part_of_answer", message)
            return


def _was_looked_up(text: str, example: Rehearsal, context: Context) -> bool:
    searches = [look for look in example.looks if look.is_query and not is_survey(look)]
    if not (searches and example.last):
        return False
    is_same_question = question_key(example.trace.question) == question_key(context.question)
    for look in searches:
        if look.holds(text) and not is_said(text, example.trace.question):
            finds_the_same = bool(look.constants) and all(map(context.says, look.constants))
            return not (is_same_question or finds_the_same)
    obstacle = obstacle_to_reuse(example) if text in unexplained(example) else None
    return obstacle is not None and obstacle.kind in ("stale", "unused")


def _other_row(condition: Condition, context: Context) -> str:
    """What a key that was copied from an example stands for, if this question is not about that."""
    ref = _target(condition.ref, context) if condition.is_direct and condition.operator == "eq" else None
    askers = [
        example.question
        for example in (context.examples if ref else [])
        for own in context.schema.parse_as_meant(example.sql or "").conditions()
        if own.text == condition.text and _target(own.ref, context) == ref
    ]
    if not (ref and askers) or question_key(context.question) in map(question_key, askers):
        return ""
    table, key = quote_name(ref.table), quote_name(ref.column)
    rows = context.probes.rows(f"SELECT * FROM {table} WHERE {key} = {quote_string(condition.text)}", 1)
    texts = [cell for row in rows or [] for cell in row if isinstance(cell, str) and cell != condition.text]
    names = {singular(word) for name in (ref.table, ref.column) for word in name_words(name)}
    asked = content_words(context.question) - names

    for text in texts:
        if named := content_words(text) & content_words(askers[0]) - names:
            return "" if named <= asked else quote_string(shorten(text, 80))
    is_habit = len(askers) > 1 or not context.probes.rows(f"SELECT 1 FROM {table} LIMIT 1 OFFSET {_FEW_ROWS}")
    if is_habit or not texts or any(content_words(text) & asked for text in texts):
        return ""
    return quote_string(shorten(texts[0], 80))


def _target(ref: ColumnRef | None, context: Context) -> ColumnRef | None:
    """The key that a column is, or points to."""
    pairs = (pair for key in context.schema.keys for pair in key.pairs)
    if parent := next((parent for child, parent in pairs if ref in (child, parent)), None):
        return parent
    table = context.schema.table(ref.table) if ref else None
    keys = [column.name for column in table.columns if column.primary_key] if table else []
    return ref if ref and keys == [ref.column] else None
