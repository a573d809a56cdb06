"""What a correction teaches: the parts that the right query has and the wrong one lacked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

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
from nl2sql.revising.cues import STEERING
from nl2sql.runlog.marks import is_same_query
from nl2sql.runlog.record import Run
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.row_tests import has_test, is_exclusion, own_tests, refs_in, same_test, unqualified
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import display_name
from nl2sql.words import FUNCTION_WORDS, name_words, overlap, singular, words

# Where the user did not repeat a word of the question, it must be this near in meaning to what was put in.
_NEAR = 0.35


def from_correction(run: Run, context: Context, retriever: Retriever) -> tuple[Batch, bool]:
    """The example, and whether it replaces the one whose query was corrected."""
    earlier, sql = run.earlier, run.written_sql
    assert earlier
    assert sql
    batch = from_run(run, context.question, sql, keep_rows=False)
    batch.submissions[0].located.trace.steps[-1].thought = _lesson(earlier, sql, context, retriever.meanings)
    stored = retriever.same_question(context.question)
    return batch, any(is_same_query(one.sql, earlier.first_sql) for one in stored)


def _lesson(earlier: Earlier, sql: str, context: Context, meanings: Meanings) -> str:
    """The Thought for a corrected query. `context` is that of its question."""
    right, wrong = map(context.schema.parse_as_meant, (sql, earlier.first_sql))
    said = earlier.corrections
    found = [*_conditions(right, wrong, context), *_things_counted(right, wrong), *_columns(right, wrong)]
    # Without a wrong query to differ from, nothing says which part is the lesson.
    found = [point for point in found if earlier.first_sql and not {"`", "\n"} & set(point.sql + point.old)]
    worded = (replace(one, word=_word_for(one, right, " ".join(said), context, meanings)) for one in found)
    points = [one for one in dict.fromkeys(worded) if one.word or _may_always_hold(one, context)]
    told = [explain(one, context.glossary) for one in (right, wrong)]
    return write_lesson(points, difference(*told) if earlier.first_sql else "", said)


def _may_always_hold(point: Point, context: Context) -> bool:
    """A value that the question itself names belongs to that question alone."""
    alone = context.schema.parse(f"SELECT {point.sql}")
    is_named = any(context.says(literal.name) for literal in alone.tree.find_all(exp.Literal))
    return point.kind != "column" and not is_named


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
        named = [one.name for one in old.find_all(exp.Literal) if context.says(one.name)] if old else []
        kept = [one.name for one in test.find_all(exp.Literal)]
        # "Sorry, I meant Bergen" does not teach that Oslo means Bergen.
        if all(any(one == new or overlap(one, new) for new in kept) for one in named):
            yield Point("condition", sql, min(refs, key=str), old=unqualified(wrong, old) if old else "")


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
    """One column that has taken another's place."""
    compared = {
        ref for parsed in (right, wrong) for test in own_tests(parsed) for ref in refs_in(parsed, test)
    }
    compared |= set(_taken_once(right))
    new, gone = (a.columns() - b.columns() - compared for a, b in ((right, wrong), (wrong, right)))
    if len(new) == len(gone) == 1 and (ref := new.pop()).table == (old := gone.pop()).table:
        yield Point("column", display_name(ref.column), ref, old=display_name(old.column))


def _word_for(point: Point, right: ParsedQuery, said: str, context: Context, meanings: Meanings) -> str:
    """The word of the question that it gives the meaning of."""
    others = [c.text for c in right.conditions() if c.ref != point.ref]
    names = {singular(word) for table in right.tables_read() for word in name_words(table.name)}
    names |= {singular(w) for t in right.tables_read() for c in t.columns for w in name_words(c.name)}
    free = [
        word
        for word in words(context.question)
        if word.isalpha() and word not in FUNCTION_WORDS and word not in STEERING
        if not any(is_said(word, text) for text in others)
    ]
    repeated = [word for word in free if uses_word(said, word)]
    if point.kind == "once":
        return next(iter(repeated or free), "")
    alone = context.schema.parse(f"SELECT {point.sql}")
    texts = [literal.name.strip("%") for literal in alone.tree.find_all(exp.Literal) if literal.is_string]
    about = [*texts, " ".join(name_words(point.ref.column))]
    repeated = [word for word in repeated if singular(word) not in names] or [
        word for word in repeated if point.kind == "column" or any(uses_word(text, word) for text in texts)
    ]
    if repeated:
        return _nearest(repeated, about, meanings)[1]
    cosine, word = _nearest([word for word in free if singular(word) not in names], about, meanings)
    return word if cosine >= _NEAR and not is_exclusion(alone.selected()[0]) else ""


def _nearest(candidates: Sequence[str], about: Sequence[str], meanings: Meanings) -> tuple[float, str]:
    return max(zip(map(max, meanings.cosines(candidates, about)), candidates, strict=True), default=(0, ""))
