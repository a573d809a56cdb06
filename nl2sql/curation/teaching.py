"""What a correction teaches: the parts that the right query has and the wrong one lacked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from nl2sql.checks.question_values import FLAGS
from nl2sql.context import Context
from nl2sql.curation.intake import Batch
from nl2sql.curation.sources import from_run
from nl2sql.earlier import Earlier
from nl2sql.examples.constants import is_said
from nl2sql.examples.lessons import Point, uses_word, write_lesson
from nl2sql.examples.retrieval import Retriever
from nl2sql.explaining.differences import difference
from nl2sql.explaining.explanation import explain
from nl2sql.linking.meaning import Meanings
from nl2sql.linking.periods import find_periods
from nl2sql.revising.conversation import with_value
from nl2sql.revising.cues import STEERING
from nl2sql.runlog.marks import is_same_query
from nl2sql.runlog.record import Run
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import span
from nl2sql.sql.row_tests import (
    has_test,
    is_exclusion,
    own_tests,
    refs_in,
    same_test,
    summed_values,
    unqualified,
)
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import display_name
from nl2sql.words import FUNCTION_WORDS, name_words, overlap, singular, words

# Where the user did not repeat a word of the question, it must be this near in meaning to a taught value.
_NEAR = 0.55


def from_correction(run: Run, context: Context, retriever: Retriever) -> tuple[Batch, bool]:
    """The example, and whether it replaces the one whose query was corrected."""
    earlier, sql = run.earlier, run.written_sql
    assert earlier
    assert sql
    question = question_meant(run, context) if context.question == run.question else context.question
    batch = from_run(run, question, sql, keep_rows=False)
    batch.submissions[0].located.trace.steps[-1].thought = _lesson(earlier, sql, context, retriever.meanings)
    stored = retriever.same_question(question)
    return batch, any(is_same_query(one.sql, earlier.first_sql) for one in stored)


def question_meant(run: Run, context: Context) -> str:
    """After "I meant Bergen", Bergen's query must not be kept as the answer to a question about Oslo."""
    if not (run.corrects and run.earlier and run.earlier.first_sql and run.written_sql):
        return run.question
    wrong, right = (
        {(one.ref, one.operator, one.text) for one in context.schema.parse_as_meant(sql).conditions()}
        for sql in (run.earlier.first_sql, run.written_sql)
    )
    gone, come = wrong - right, right - wrong
    if len(gone) == len(come) == 1:
        (*place, old), (*new_place, new) = gone.pop(), come.pop()
        if place == new_place and _is_named(old, context) and not (overlap(old, new) or context.says(new)):
            return with_value(run.question, context.mentions, old.strip("%"), new.strip("%")) or run.question
    return run.question


def _lesson(earlier: Earlier, sql: str, context: Context, meanings: Meanings) -> str:
    """The Thought for a corrected query. `context` is that of its question."""
    right, wrong = map(context.schema.parse_as_meant, (sql, earlier.first_sql))
    said = earlier.corrections
    columns = list(_columns(right, wrong))
    conditions = (one for one in _conditions(right, wrong, context) if all(one.ref != c.ref for c in columns))
    found = [*conditions, *_things_counted(right, wrong), *columns]
    # Without a wrong query to differ from, nothing says which part is the lesson.
    found = [point for point in found if earlier.first_sql and not {"`", "\n"} & set(point.sql + point.old)]
    worded = (replace(one, word=_word_for(one, right, " ".join(said), context, meanings)) for one in found)
    points = [one for one in dict.fromkeys(worded) if one.word or _may_always_hold(one, context)]
    told = [explain(one, context.glossary) for one in (right, wrong)]
    return write_lesson(points, difference(*told) if earlier.first_sql else "", said)


def _may_always_hold(point: Point, context: Context) -> bool:
    """A value or a column that the question itself names belongs to that question alone."""
    if point.kind == "column":
        return not uses_word(context.question, " ".join(name_words(point.sql)))
    alone = context.schema.parse(f"SELECT {point.sql}")
    times = [period.iso for period in find_periods(context.question, context.mentions)]
    # A question about 2016 does not name the first of August in it.
    in_a_year = re.compile(r"\d{4}-(?!01-01|12-31)\d\d")
    return not any(
        one.name[:7] in (time[:7] for time in times) if in_a_year.match(one.name) else context.says(one.name)
        for one in alone.tree.find_all(exp.Literal)
    )


def _conditions(right: ParsedQuery, wrong: ParsedQuery, context: Context) -> Iterator[Point]:
    kept_whole = [unqualified(right, test) for test in own_tests(right)]
    gone = [
        t for t in own_tests(wrong) if not any(same_test(unqualified(wrong, t), k, right) for k in kept_whole)
    ]
    for test in own_tests(right):
        sql, refs = unqualified(right, test), refs_in(right, test)
        if has_test(wrong, sql) or len({ref.table for ref in refs}) != 1:
            continue
        others = f"SELECT 1 FROM {display_name(min(refs, key=str).table)} WHERE ({sql}) IS NOT TRUE LIMIT 1"
        if context.probes.rows(others, 1) == []:
            continue  # It leaves no row out, so it cannot be what the correction was about.
        old = next((one for one in gone if refs_in(wrong, one) == refs), None)
        named = [one.name for one in old.find_all(exp.Literal) if _is_named(one.name, context)] if old else []
        kept = [one.name for one in test.find_all(exp.Literal)]
        # "Sorry, I meant Bergen" does not teach that Oslo means Bergen.
        if all(any(one == new or overlap(one, new) for new in kept) for one in named):
            yield Point("condition", sql, min(refs, key=str), old=unqualified(wrong, old) if old else "")


def _is_named(value: str, context: Context) -> bool:
    is_meant = any(one.is_written_as(value) and len(one.values) == 1 for one in context.mentions)
    return is_meant or is_said(value, context.question)


def _things_counted(right: ParsedQuery, wrong: ParsedQuery) -> Iterator[Point]:
    known = set(_taken_once(wrong))
    yield from (
        Point("once", display_name(ref.column), ref) for ref in _taken_once(right) if ref not in known
    )


def _taken_once(parsed: ParsedQuery) -> Iterator[ColumnRef]:
    for distinct in parsed.tree.find_all(exp.Distinct):
        holder, values = distinct.parent, distinct.expressions
        if isinstance(holder, exp.Select) and holder is not parsed.tree:
            values = holder.expressions
        for value in values[:1]:
            value = value.args["ifs"][0].args["true"] if isinstance(value, exp.Case) else value
            yield from filter(None, [parsed.resolve(value)])


def _columns(right: ParsedQuery, wrong: ParsedQuery) -> Iterator[Point]:
    """A column that has taken another's place, or a calculation that has taken a column's."""
    new, gone = right.columns() - wrong.columns() - set(_taken_once(right)), wrong.columns() - right.columns()
    if len(new) == len(gone) == 1 and (ref := new.pop()).table == (old := gone.pop()).table:
        uses = (one for one in wrong.tree.find_all(exp.Column) if wrong.resolve(one) == old)
        swapped = wrong.edited((*span(one.this), display_name(ref.column)) for one in uses)
        # If its condition is another too, it is the condition that was taught.
        if all(
            has_test(swapped, unqualified(right, t)) for t in own_tests(right) if ref in refs_in(right, t)
        ):
            yield Point("column", display_name(ref.column), ref, old=display_name(old.column))
    for plain in filter(None, map(wrong.resolve, summed_values(wrong))):
        for value in summed_values(right):
            if plain in refs_in(right, value) and isinstance(
                value.unnest(), exp.Case | exp.Coalesce | exp.Binary
            ):
                yield Point("column", unqualified(right, value), plain, old=display_name(plain.column))


def _word_for(point: Point, right: ParsedQuery, said: str, context: Context, meanings: Meanings) -> str:
    """The word of the question that it gives the meaning of. Code acts on it, so in doubt there is none."""
    others, asked = [c.text for c in right.conditions() if c.ref != point.ref], words(context.question)
    names = {singular(word) for table in right.tables_read() for word in name_words(table.name)}
    names |= {singular(w) for t in right.tables_read() for c in t.columns for w in name_words(c.name)}
    free = [
        word
        for word in asked
        if word.isalpha() and word not in FUNCTION_WORDS and word not in STEERING
        if not any(is_said(word, text) for text in others)
    ]
    repeated = [word for word in free if uses_word(said, word)]
    if point.kind == "once":
        return next(iter(repeated or free), "")
    alone = context.schema.parse(f"SELECT {point.sql}")
    texts = [literal.name.strip("%") for literal in alone.tree.find_all(exp.Literal) if literal.is_string]
    own = " ".join(name_words(point.ref.column))
    telling = [word for word in repeated if singular(word) not in names]
    if telling := telling or [word for word in repeated if any(uses_word(text, word) for text in texts)]:
        # Of "low income", either word alone means something else.
        first = last = asked.index(_nearest(telling, [*texts, own], meanings)[1])
        parts = [word for word in repeated if word in telling or uses_word(own, word)]
        while first and asked[first - 1] in parts:
            first -= 1
        while last + 1 < len(asked) and asked[last + 1] in parts:
            last += 1
        return " ".join(asked[first : last + 1])
    values = [text for text in texts if text.lower() not in FLAGS] if point.kind == "condition" else []
    cosine, word = _nearest(
        [word for word in free if values and singular(word) not in names], values, meanings
    )
    return word if cosine >= _NEAR and not is_exclusion(alone.selected()[0]) else ""


def _nearest(candidates: Sequence[str], about: Sequence[str], meanings: Meanings) -> tuple[float, str]:
    return max(zip(map(max, meanings.cosines(candidates, about)), candidates, strict=True), default=(0, ""))
