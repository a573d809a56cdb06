"""How well a query fits the question's words. These read English only, so nearly all are mere hints."""

import re
from collections.abc import Iterator

from sqlglot import exp

from nl2sql.checks.limits import unasked_limit
from nl2sql.checks.negation import negation_findings
from nl2sql.context import Context
from nl2sql.engines.base import Result
from nl2sql.findings import Finding
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.words import FUNCTION_WORDS, MEASURE_WORDS, fold, name_words, singular

_COUNTING = r"how many|number of|numbers of|count|total|amount of|tally"
_SHARE = r"percent\w*|proportion|ratio|rate|share|fraction"
_EXTREME = r"\w{2,}est|most|least|top|max\w*|min\w*|best|worst|first|last|recent\w*"
# What a question says if its query uses each of these.
_CUES: list[tuple[tuple[type[exp.Expr], ...], str]] = [
    ((exp.Count,), f"{_COUNTING}|{_SHARE}|average|how often|difference|number"),
    ((exp.Sum,), f"{_COUNTING}|{_SHARE}|sum|how much|combined|together|altogether|difference|average"),
    ((exp.Avg,), f"average|mean|{_SHARE}"),
    ((exp.Max, exp.Min), f"{_EXTREME}|range"),
]
# What a query uses if its question says each of these.
_NEEDS: list[tuple[str, tuple[type[exp.Expr], ...]]] = [
    ("average", (exp.Avg, exp.Div)),
    ("percent(age)?|proportion|ratio", (exp.Div, exp.Avg)),
    ("difference", (exp.Sub,)),
    ("distinct|different|unique", (exp.Distinct, exp.Group, exp.SetOperation)),
    (
        r"(?<!at )(most|least|fewest|highest|lowest|largest|smallest|maximum|minimum)",
        (exp.Order, exp.Max, exp.Min),
    ),
    (
        "(more|less|fewer|greater|higher|lower) than|at least|at most",
        (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between),
    ),
]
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
        for name in _unused_names(example.question, context.schema.parse_as_meant(example.sql or ""))
    }
    unused = sorted(set(_unused_names(question, parsed)) - usual)
    return [
        *_operations(question, names, parsed, select, result),
        *(Finding.hint("name_not_used", f"The query uses nothing called {name}.") for name in unused),
        *_counts_repeats(question, parsed, select, context),
        *_unasked_values(parsed, context),
        *_unasked_columns(question, parsed, select),
        *negation_findings(question, names, parsed, context),
        *unasked_limit(question, parsed),
        *_odd_endings(question, select),
    ]


def _operations(
    question: str, names: str, parsed: ParsedQuery, select: exp.Select, result: Result
) -> Iterator[Finding]:
    def says(pattern: str) -> bool:
        # In a table with a column `average`, the word may be just that column's name.
        return any(match[0] not in names for match in re.finditer(rf"\b(?:{pattern})\b", question))

    tree = parsed.tree
    for kinds, cue in _CUES:
        if any(item.find(*kinds) for item in select.expressions) and not re.search(rf"\b({cue})\b", question):
            yield Finding.hint("unasked_measure", f"The question does not ask for a {kinds[0].key}.")
    for cue, kinds in _NEEDS:
        if says(cue) and not tree.find(*kinds):
            yield Finding.hint("missing_measure", "The question asks for a calculation that the query lacks.")

    has_number = any(isinstance(cell, int | float) for row in result.rows[:1] for cell in row)
    if says("each") and tree.find(exp.AggFunc) and not tree.find(exp.Group, exp.Window, exp.Subquery):
        yield Finding.hint("missing_group", "The question says each, but nothing is grouped.")
    counts = any(item.find(exp.Count, exp.Sum) for item in select.expressions)
    if re.search(r"\bhow many\b|^count\b|^what is the (total )?number of\b", question):
        is_one_figure = has_number and len(result.rows) == 1 and not re.search(r"\bid\b", names)
        if not counts and not is_one_figure:
            yield Finding.hint("missing_count", "The question asks how many, but nothing is counted.")
        is_split = re.search(r"\b(each|per|by|every|and|as well)\b", question)
        if counts and len(result.rows) > 1 and not is_split:
            yield Finding.hint("split_count", "The question asks for one count, but there are several.")

    first_keys = [order.expressions[0] for order in tree.find_all(exp.Order)]
    goes_high = tree.find(exp.Max) or any(key.args.get("desc") for key in first_keys)
    goes_low = tree.find(exp.Min) or any(not key.args.get("desc") for key in first_keys)
    if (says(_LOW) and goes_high and not goes_low) or (says(_HIGH) and goes_low and not goes_high):
        yield Finding.hint("wrong_end", "The query takes the wrong end of the order.")


def _stems(name: str) -> list[str]:
    return [singular(word) for word in name_words(name) if word not in FUNCTION_WORDS]


def _unused_names(question: str, parsed: ParsedQuery) -> Iterator[str]:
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


def _unasked_values(parsed: ParsedQuery, context: Context) -> Iterator[Finding]:
    own_queries = [example.sql or "" for example in context.examples if example.is_own]
    for condition in parsed.conditions():
        text = condition.text
        is_code = len(text) <= (2 if text.isalpha() else 1)
        is_name = condition.ref and text.lower() in condition.ref.table.lower()
        is_usual_number = not condition.literal.is_string and any(text in sql for sql in own_queries)
        if not (is_code or is_name or is_usual_number or context.says(text) or context.was_seen(text)):
            yield Finding.hint("unasked_value", f"The question does not say {text}.")


def _unasked_columns(question: str, parsed: ParsedQuery, select: exp.Select) -> Iterator[Finding]:
    said = {stem for stem in _stems(question) if len(stem) > 1}
    shown = [item.unalias() for item in select.expressions if isinstance(item.unalias(), exp.Column)]
    unasked = [c for c in shown if not c.is_star and not any(s in "".join(_stems(c.name)) for s in said)]
    asks_for_several = re.search(r",| and |\b(each|per|by|with|along)\b", question)
    if (
        len(select.expressions) > 1
        and not asks_for_several
        and unasked
        and "name" not in unasked[0].name.lower()
    ):
        yield Finding.hint("unasked_column", f"The question does not ask for {unasked[0].name}.")
    fixed = {
        c.ref
        for c in parsed.conditions()
        if c.operator == "eq" and c.is_direct and c.subject.parent_select is select
    }
    is_alone = len(shown) == len(select.expressions) == 1
    if is_alone and parsed.resolve(shown[0]) in fixed and not select.find(exp.Or, exp.In):
        yield Finding.hint("echoed_value", "The query gives back the value that it filters on.")
    if any(item.is_star for item in select.expressions):
        yield Finding.hint("every_column", "The query selects every column.")


def _odd_endings(question: str, select: exp.Select) -> Iterator[Finding]:
    limit, order, group = (select.args.get(clause) for clause in ("limit", "order", "group"))
    if limit and not order and re.search(rf"\b({_EXTREME})\b", question):
        yield Finding.hint("unsorted_limit", "The query limits rows that are in no order.")
    if order and not group and any(isinstance(item.unalias(), exp.AggFunc) for item in select.expressions):
        yield Finding.hint("sorted_total", "The query sorts a single total.")
