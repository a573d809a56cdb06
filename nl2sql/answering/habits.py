"""What the user's examples teach and an answer leaves out: the finding, and the reading that has it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.context import Context
from nl2sql.errors import InputError
from nl2sql.examples.constants import is_said
from nl2sql.examples.example import Example
from nl2sql.examples.lessons import lesson_in, uses_word
from nl2sql.examples.retrieval import Retriever
from nl2sql.explaining.differences import difference
from nl2sql.explaining.explanation import explain_sql
from nl2sql.findings import Finding
from nl2sql.revising.rules import has_own_say, with_condition
from nl2sql.revising.taught import Need, untaught
from nl2sql.sql.parsed import ParsedQuery, conjuncts
from nl2sql.sql.row_tests import figures_of, has_test, refs_in, unqualified
from nl2sql.sql.tables import ColumnRef
from nl2sql.words import name_words

LEFT_OUT = "lesson_left_out"


@dataclass
class Habit:
    sql: str
    """The query with it."""
    finding: Finding


def lessons_left_out(sql: str, context: Context) -> Iterator[Habit]:
    """A likely one is an error, so that the model is told, and a query that keeps to the lesson wins."""
    for taught in untaught(sql, context):
        message = (
            f"Your example {taught.example.id} teaches another reading. {_other(taught.sql, sql, context)}"
        )
        yield Habit(
            taught.sql, (Finding.error if taught.need >= Need.LIKELY else Finding.warning)(LEFT_OUT, message)
        )


def habits_left_out(sql: str, context: Context, retriever: Retriever) -> Iterator[Habit]:
    """The conditions that all the user's examples on the answer's measure apply unasked."""
    parsed = context.schema.parse_as_meant(sql)
    for figure in sorted(figures_of(parsed), key=str):
        examples = retriever.own_naming(figure.column or figure.table)
        shared, ids = _shared_conditions(examples, figure, context, retriever)
        # One example that counts some rows shows no habit of counting.
        for test, ref in shared.items() if len(ids) > (0 if figure.column else 1) else []:
            [node] = context.schema.parse(f"SELECT {test}").selected()
            if not (has_test(parsed, test) or has_own_say(ref, node, parsed, context)):
                with suppress(InputError):
                    other = with_condition(sql, test, ref, context)
                    whose = f"All {len(ids):,} of your examples on this measure apply"
                    whose = whose if ids[1:] else f"Your example on this measure, {ids[0]}, applies"
                    message = (
                        f"{whose} a condition that this answer leaves out. {_other(other, sql, context)}"
                    )
                    yield Habit(other, Finding.warning("habit_left_out", message))


def _shared_conditions(
    examples: Iterable[Example], figure: ColumnRef, context: Context, retriever: Retriever
) -> tuple[dict[str, ColumnRef], list[str]]:
    shared: dict[str, ColumnRef] = {}
    ids: list[str] = []
    for example in examples:
        parsed = context.schema.parse_as_meant(example.sql or "")
        if figure not in figures_of(parsed):
            continue
        if ids:
            shared = {test: ref for test, ref in shared.items() if has_test(parsed, test)}
        else:
            shared = dict(_unasked(parsed, example, figure.table, retriever))
        ids.append(example.id)
        if not shared:
            break
    return shared, ids


def _unasked(
    parsed: ParsedQuery, example: Example, table: str, retriever: Retriever
) -> Iterator[tuple[str, ColumnRef]]:
    """A lesson says for itself when its conditions hold."""
    mentions, lesson = retriever.linker.mentions(example.question), lesson_in(example)
    for test in conjuncts(parsed.tree.args.get("where")):
        refs, sql = list(refs_in(parsed, test)), unqualified(parsed, test)
        values = [one.name for one in test.find_all(exp.Literal)]
        is_asked = any(
            is_said(one, example.question) or any(m.is_written_as(one) for m in mentions) for one in values
        )
        is_asked |= any(uses_word(example.question, word) for ref in refs for word in name_words(ref.column))
        if (
            len(refs) == 1
            and refs[0].table == table
            and not (is_asked or test.find(exp.Query) or sql in lesson)
        ):
            yield sql, refs[0]


def _other(other: str, sql: str, context: Context) -> str:
    return difference(explain_sql(other, context.glossary), explain_sql(sql, context.glossary))
