"""How well a query fits the question's words.

A misfit is too weak a sign to warn of, and it reads English only. It is enough to look for a better query.
"""

import re
from collections.abc import Iterator

from sqlglot import exp

from nl2sql.agent.asked import Asked
from nl2sql.databases.base import Result
from nl2sql.databases.reading import Reading
from nl2sql.sqltext import POSTGRES
from nl2sql.words import FUNCTION_WORDS, MEASURE_WORDS, name_words, singular

_COUNTING = r"how many|number of|numbers of|count|total|amount of|tally"
_SHARE = r"percent\w*|proportion|ratio|rate|share|fraction"
_EXTREME = r"\w{2,}est|most|least|top|max\w*|min\w*|best|worst|first|last|recent\w*"
_NEGATION = r"not|no|never|without|non|none|neither|nor|except|excluding|other than|\w+n't"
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


def misfits(sql: str, result: Result, asked: Asked) -> list[str]:
    reading = asked.read(sql)
    select = reading.tree.find(exp.Select)
    if select is None:
        return []
    question = asked.question.lower()
    for mention in reversed(asked.mentions):
        question = f"{question[: mention.start]} {question[mention.end :]}"
    names = " ".join(word for p in reading.places() for word in name_words(f"{p.table} {p.column}"))
    # If the user's examples say "state" for a column that is called otherwise, so may the question.
    own = [example for example in asked.examples if example.is_own]
    usual = {
        name for example in own for name in _unused_names(example.question, asked.read(example.sql or ""))
    }
    return [
        *_operations(question, names, reading, select, result),
        *sorted(set(_unused_names(question, reading)) - usual),
        *_counts_repeats(question, reading, select, asked),
        *_unasked_values(reading, asked),
        *_unasked_columns(question, reading, select),
        *_odd_endings(question, select),
    ]


def _operations(
    question: str, names: str, reading: Reading, select: exp.Select, result: Result
) -> Iterator[str]:
    def says(pattern: str) -> bool:
        # In a table with a column `average`, the word may be just that column's name.
        return any(match[0] not in names for match in re.finditer(rf"\b(?:{pattern})\b", question))

    tree = reading.tree
    for kinds, cue in _CUES:
        if any(item.find(*kinds) for item in select.expressions) and not re.search(rf"\b({cue})\b", question):
            yield f"unasked {kinds[0].key}"
    for cue, kinds in _NEEDS:
        if says(cue) and not tree.find(*kinds):
            yield f"no {kinds[0].key}"

    has_number = any(isinstance(cell, int | float) for row in result.rows[:1] for cell in row)
    if says("each") and tree.find(exp.AggFunc) and not tree.find(exp.Group, exp.Window, exp.Subquery):
        yield "no group"
    counts = any(item.find(exp.Count, exp.Sum) for item in select.expressions)
    if re.search(r"\bhow many\b|^count\b|^what is the (total )?number of\b", question):
        is_one_figure = has_number and len(result.rows) == 1 and not re.search(r"\bid\b", names)
        yield from ["no count"] * (not counts and not is_one_figure)
        is_split = re.search(r"\b(each|per|by|every|and|as well)\b", question)
        yield from ["split count"] * (counts and len(result.rows) > 1 and not is_split)

    first_keys = [order.expressions[0] for order in tree.find_all(exp.Order)]
    goes_high = tree.find(exp.Max) or any(key.args.get("desc") for key in first_keys)
    goes_low = tree.find(exp.Min) or any(not key.args.get("desc") for key in first_keys)
    if (says(_LOW) and goes_high and not goes_low) or (says(_HIGH) and goes_low and not goes_high):
        yield "wrong end"

    negates = tree.find(exp.NEQ, exp.Except) or any(
        n.find(exp.In, exp.Exists, exp.Like) for n in tree.find_all(exp.Not)
    )
    if negates and not re.search(rf"\b({_NEGATION})\b", question):
        yield "unasked negation"
    if says(_NEGATION) and not (negates or tree.find(exp.Not, exp.Is) or _has_codes(reading)):
        yield "no negation"


def _has_codes(reading: Reading) -> bool:
    """A flag or a code may carry the "not" itself."""
    if reading.dialect == POSTGRES and reading.tree.find(exp.Boolean):
        return True
    return any(len(c.text) <= 1 or re.match(r"(?i)no|false|un|in", c.text) for c in reading.conditions())


def _stems(name: str) -> list[str]:
    return [singular(word) for word in name_words(name) if word not in FUNCTION_WORDS]


def _unused_names(question: str, reading: Reading) -> Iterator[str]:
    """Tables and columns that the question names, where the query uses nothing of that name."""
    said = f" {' '.join(_stems(question))} "
    tables = [table for node in reading.tree.find_all(exp.Table) if (table := reading.table(node))]
    used = [f"{place.table} {place.column}" for place in reading.places()] + [table.name for table in tables]
    if any(item.is_star for select in reading.tree.find_all(exp.Select) for item in select.expressions):
        used += [column.name for table in tables for column in table.columns]
    used_stems = ["".join(_stems(name)) for name in used]
    names = {name for t in reading.tables.values() for name in (t.name, *(c.name for c in t.columns))}
    for stems in {tuple(_stems(name)) for name in names}:
        is_said = f" {' '.join(stems)} " in said and not MEASURE_WORDS.issuperset(stems)
        if is_said and not any(all(stem in name for stem in stems) for name in used_stems):
            yield f"unused {' '.join(stems)}"


def _counts_repeats(question: str, reading: Reading, select: exp.Select, asked: Asked) -> Iterator[str]:
    """To count the values of a column, rather than the rows of a table, is to count each once."""
    counted = re.search(r"\b(?:how many|number of) (\w+)", question)
    noun = singular(counted[1]) if counted else ""
    is_table = any(noun in "".join(_stems(name)) for name in reading.tables)
    for count in select.find_all(exp.Count):
        place = reading.place(count.this) if count.this else None
        if place and not is_table and _stems(place.column) == [noun] and asked.holdings.texts(place):
            yield "counts repeats"


def _unasked_values(reading: Reading, asked: Asked) -> Iterator[str]:
    own_queries = [example.sql or "" for example in asked.examples if example.is_own]
    for condition in reading.conditions():
        text = condition.text
        is_code = len(text) <= (2 if text.isalpha() else 1)
        is_name = condition.place and text.lower() in condition.place.table.lower()
        is_usual_number = not condition.literal.is_string and any(text in sql for sql in own_queries)
        if not (is_code or is_name or is_usual_number or asked.says(text)):
            yield f"unasked {text}"


def _unasked_columns(question: str, reading: Reading, select: exp.Select) -> Iterator[str]:
    said = {stem for stem in _stems(question) if len(stem) > 1}
    shown = [item.unalias() for item in select.expressions if isinstance(item.unalias(), exp.Column)]
    unasked = [c for c in shown if not c.is_star and not any(s in "".join(_stems(c.name)) for s in said)]
    if len(select.expressions) > 1 and not re.search(r",| and |\b(each|per|by|with|along)\b", question):
        yield from (f"extra {column.name}" for column in unasked[:1] if "name" not in column.name.lower())
    fixed = {
        c.place
        for c in reading.conditions()
        if c.operator == "eq" and c.is_direct and c.subject.parent_select is select
    }
    is_alone = len(shown) == len(select.expressions) == 1
    if is_alone and reading.place(shown[0]) in fixed and not select.find(exp.Or, exp.In):
        yield "echo"
    if any(item.is_star for item in select.expressions):
        yield "every column"


def _odd_endings(question: str, select: exp.Select) -> Iterator[str]:
    limit, order, group = (select.args.get(clause) for clause in ("limit", "order", "group"))
    if limit and not re.search(rf"\b({_EXTREME}|\d+|two|three|four|five|ten|one|an?)\b", question):
        yield "unasked limit"
    if limit and not order and re.search(rf"\b({_EXTREME})\b", question):
        yield "unsorted limit"
    if order and not group and any(isinstance(item.unalias(), exp.AggFunc) for item in select.expressions):
        yield "sorted total"
