"""Conditions that hold for all of a table's rows until a request says otherwise."""

from contextlib import suppress

from sqlglot import exp

from nl2sql.context import Context
from nl2sql.errors import InputError
from nl2sql.examples.lessons import uses_word
from nl2sql.revising.conversation import values_in
from nl2sql.revising.cues import DENIAL, SAME_ROWS, WIDENING
from nl2sql.revising.outline import Piece
from nl2sql.revising.target import Target, places_reading
from nl2sql.sql.parsed import ParsedQuery, conjuncts
from nl2sql.sql.positions import span
from nl2sql.sql.row_tests import refs_in, unqualified
from nl2sql.sql.tables import ColumnRef
from nl2sql.words import name_words, words


def has_own_say(
    ref: ColumnRef, test: exp.Expr, parsed: ParsedQuery | None, context: Context, word: str = ""
) -> bool:
    """As "with the cancelled ones" and "by status" have on `status`. The taught `word` itself has none."""
    texts = [
        one.name for one in test.find_all(exp.Literal) if one.is_string and not uses_word(one.name, word)
    ]
    is_named = not word and uses_word(context.question, " ".join(name_words(ref.column)))
    is_compared = parsed is not None and any(condition.ref == ref for condition in parsed.conditions())
    return is_named or is_compared or any(map(context.says, texts))


def with_condition(sql: str, test: str, ref: ColumnRef, context: Context) -> str:
    """In every step that reads the table."""
    for clause in places_reading(context.schema.parse_as_meant(sql), ref.table, context):
        target = Target(context.schema.parse_as_meant(sql), clause, context)
        is_joined = len(target.parsed.sources(target.select)) > 1
        qualifier = target.parsed.qualifier(target.column(str(ref)).source) if is_joined else ""
        target.outline.filters.append(Piece(qualified(test, qualifier, context)))
        sql = target.outline.query()
    return sql


def qualified(test: str, qualifier: str, context: Context) -> str:
    """With its columns said to be of one source, and in brackets where it needs them."""
    alone = context.schema.parse(f"SELECT {test}")
    [node] = alone.selected()
    text = alone.text(node, [(span(one)[0], span(one)[0], qualifier) for one in node.find_all(exp.Column)])
    return f"({text})" if isinstance(node, exp.Connector) else text


def with_earlier_filters(sql: str, context: Context) -> str:
    """A follow-up about "those" that names no value is about the same rows, which a model may forget."""
    earlier = context.earlier
    if not earlier or earlier.is_corrected or values_in(earlier.said, context.said_mentions):
        return sql
    before, said = context.schema.parse_as_meant(earlier.sql), words(earlier.said)
    # "Across the country" lifts a limit too, so it takes a word that points at the same rows.
    if SAME_ROWS.isdisjoint(said) or DENIAL.search(earlier.said) or WIDENING.intersection(said):
        return sql
    for test in conjuncts(before.tree.args.get("where")):
        parsed, refs = context.schema.parse_as_meant(sql), refs_in(before, test)
        if len(refs) == 1 and not (refs & parsed.columns() or test.find(exp.Query)):
            [ref], read = refs, [table.name for table in parsed.tree.find_all(exp.Table)]
            is_named = any(uses_word(earlier.said, word) for word in name_words(ref.column))
            # Where the table is read twice, or is divided by, the filter may be meant for one side only.
            if [name.lower() for name in read].count(ref.table.lower()) == 1 and not (
                is_named or parsed.tree.find(exp.Div)
            ):
                with suppress(InputError):
                    sql = with_condition(sql, unqualified(before, test), ref, context)
    return sql
