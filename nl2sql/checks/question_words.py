"""How well a query fits the question's words. These read English only, so nearly all are mere hints.

A rule belongs here if it saves answers (`scripts/benchmarks/bench_rules.py`), or other code rests on it.
"""

import re
from collections.abc import Iterator

from sqlglot import exp

from nl2sql.checks.limits import unasked_limit
from nl2sql.checks.negation import lost_negation
from nl2sql.context import Context
from nl2sql.engines.base import Result
from nl2sql.findings import Finding
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.words import FUNCTION_WORDS, MEASURE_WORDS, fold, name_words, singular

_EXTREME = r"\w{2,}est|most|least|top|max\w*|min\w*|best|worst|first|last|recent\w*"
_LOW = r"(?<!at )least|fewest|lowest|smallest|shortest|minimum|lightest|cheapest|earliest|ascending"
_HIGH = r"(?<!at )most|highest|largest|biggest|greatest|longest|tallest|maximum|heaviest|latest|descending"


def wording_hints(parsed: ParsedQuery, result: Result, context: Context) -> list[Finding]:
    select = parsed.tree.find(exp.Select)
    if select is None:
        return []
    question = context.question
    for mention in reversed(context.mentions):
        question = f"{question[: mention.start]} {question[mention.end :]}"
    question = fold(question)
    names = " ".join(word for p in parsed.columns() for word in name_words(f"{p.table} {p.column}"))
    # If the user's examples say "state" for a column that is called otherwise, so may the question.
    own = [example for example in context.examples if example.is_own]
    usual = {
        name
        for example in own
        for name in unused_names(example.question, context.schema.parse_as_meant(example.sql or ""))
    }
    unused = sorted(set(unused_names(question, parsed)) - usual)
    return [
        *_missing_count(question, names, select, result),
        *_wrong_end(question, names, parsed.tree),
        *(Finding.hint("name_not_used", f"The query uses nothing called {name}.") for name in unused),
        *_counts_repeats(question, parsed, select, context),
        *_echoed_value(parsed, select),
        *lost_negation(question, names, parsed, context),
        *unasked_limit(question, parsed),
        *_unsorted_limit(question, select),
    ]


def _missing_count(question: str, names: str, select: exp.Select, result: Result) -> Iterator[Finding]:
    asks = re.search(r"\bhow many\b|^count\b|^what is the (total )?number of\b", question)
    counts = any(item.find(exp.Count, exp.Sum) for item in select.expressions)
    has_number = any(isinstance(cell, int | float) for row in result.rows[:1] for cell in row)
    is_one_figure = has_number and len(result.rows) == 1 and not re.search(r"\bid\b", names)
    if asks and not counts and not is_one_figure:
        yield Finding.hint("missing_count", "The question asks how many, but nothing is counted.")


def _wrong_end(question: str, names: str, tree: exp.Expr) -> Iterator[Finding]:
    def says(pattern: str) -> bool:
        # In a table with a column `highest_point`, the word may be just that column's name.
        return any(match[0] not in names for match in re.finditer(rf"\b(?:{pattern})\b", question))

    first_keys = [order.expressions[0] for order in tree.find_all(exp.Order)]
    goes_high = tree.find(exp.Max) or any(key.args.get("desc") for key in first_keys)
    goes_low = tree.find(exp.Min) or any(not key.args.get("desc") for key in first_keys)
    if (says(_LOW) and goes_high and not goes_low) or (says(_HIGH) and goes_low and not goes_high):
        yield Finding.hint("wrong_end", "The query takes the wrong end of the order.")


def _stems(name: str) -> list[str]:
    return [singular(word) for word in name_words(name) if word not in FUNCTION_WORDS]


def unused_names(question: str, parsed: ParsedQuery) -> Iterator[str]:
    """Tables and columns that the question names, where the query uses nothing of that name."""
    said = f" {' '.join(_stems(question))} "
    tables = [table for node in parsed.tree.find_all(exp.Table) if (table := parsed.table(node))]
    used = [f"{ref.table} {ref.column}" for ref in parsed.columns()] + [table.name for table in tables]
    if any(item.is_star for select in parsed.tree.find_all(exp.Select) for item in select.expressions):
        used += [column.name for table in tables for column in table.columns]
    used_stems = ["".join(_stems(name)) for name in used]
    names = {name for t in parsed.tables.values() for name in (t.name, *(c.name for c in t.columns))}
    for stems in {tuple(_stems(name)) for name in names}:
        is_said = f" {' '.join(stems)} " in said and not MEASURE_WORDS.issuperset(stems)
        if is_said and not any(all(stem in name for stem in stems) for name in used_stems):
            yield " ".join(stems)


def _counts_repeats(
    question: str, parsed: ParsedQuery, select: exp.Select, context: Context
) -> Iterator[Finding]:
    """To count the values of a column, rather than the rows of a table, is to count each once."""
    counted = re.search(r"\b(?:how many|number of) (\w+)", question)
    noun = singular(counted[1]) if counted else ""
    is_table = any(noun in "".join(_stems(name)) for name in parsed.tables)
    for count in select.find_all(exp.Count):
        ref = parsed.resolve(count.this) if count.this else None
        if ref and not is_table and _stems(ref.column) == [noun] and context.probes.texts(ref):
            yield Finding.hint("counts_repeats", f"The query counts repeats of {ref}.")


def _echoed_value(parsed: ParsedQuery, select: exp.Select) -> Iterator[Finding]:
    shown = [item.unalias() for item in select.expressions if isinstance(item.unalias(), exp.Column)]
    fixed = {
        c.ref
        for c in parsed.conditions()
        if c.operator == "eq" and c.is_direct and c.subject.parent_select is select
    }
    is_alone = len(shown) == len(select.expressions) == 1
    if is_alone and parsed.resolve(shown[0]) in fixed and not select.find(exp.Or, exp.In):
        yield Finding.hint("echoed_value", "The query gives back the value that it filters on.")


def _unsorted_limit(question: str, select: exp.Select) -> Iterator[Finding]:
    if (
        select.args.get("limit")
        and not select.args.get("order")
        and re.search(rf"\b({_EXTREME})\b", question)
    ):
        yield Finding.hint("unsorted_limit", "The query limits rows that are in no order.")
