"""A user who knows the gold query, but may only pick a reading and make the edits that `choices` offers.

It tries only the gold query's own columns, values and functions, so it does not hit the figure by chance.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import permutations

from rapidfuzz.distance import Indel
from sqlglot import exp

import nl2sql
from benchmark import gives_gold
from nl2sql.context import Context
from nl2sql.errors import InputError
from nl2sql.explaining.explanation import explain, explain_sql
from nl2sql.revising.choices import ColumnChoice, choices_for
from nl2sql.revising.edit import Edit
from nl2sql.revising.editing import edited
from nl2sql.revising.filters import Filter
from nl2sql.sql.parsed import ParsedQuery

MOST_MOVES = 3
# After each move it goes on from so many queries: those whose explanations are nearest to the gold one's.
_KEPT = 8
_SIGNS = {
    "count": exp.Count,
    "count different": exp.Distinct,
    "total": exp.Sum,
    "average": exp.Avg,
    "lowest": exp.Min,
    "highest": exp.Max,
    "median": (exp.Median, exp.Window),
    "share": exp.Div,
    "minus": exp.Sub,
    "divided by": exp.Div,
    "as a percentage of": exp.Div,
    "value": exp.Column,
}
_COMPARING = {"eq": "is", "gt": "over", "gte": "at least", "lt": "under", "lte": "at most", "neq": "is not"}


def moves_to_gold(workspace: nl2sql.Workspace, answer: nl2sql.Answer, item: dict) -> list[dict]:
    """Each as the arguments of `correct`. Empty if it finds no way."""
    context = workspace.corrector(answer.run_id).context
    golds = [context.schema.parse_as_meant(sql) for sql in [item["sql"], *item.get("sql_alternatives", [])]]
    told = [explain(gold, context.glossary).text.split() for gold in golds]

    def distance(sql: str) -> float:
        words = explain_sql(sql, context.glossary).text.split()
        return min(Indel.distance(words, one) for one in told)

    def search(reached: dict[str, list[dict]], picks: dict[str, list[dict]]) -> list[dict]:
        seen = set(reached)
        for _ in range(MOST_MOVES):
            found = picks | {
                new: [*moves, {"edit": edit}]
                for sql, moves in reached.items()
                for edit, new in _edited(sql, golds, context)
                if new not in seen
            }
            nearest = sorted(found, key=distance)
            if right := next((sql for sql in nearest if gives_gold(workspace, sql, item)), None):
                return found[right]
            reached, picks, seen = {sql: found[sql] for sql in nearest[:_KEPT]}, {}, seen | set(found)
        return []

    start = {workspace.corrector(answer.run_id).sql: []}
    return search(start, {}) or search(
        start, {one.sql: [{"pick": n}] for n, one in enumerate(workspace.alternatives(answer.run_id), 1)}
    )


def _edited(sql: str, golds: list[ParsedQuery], context: Context) -> Iterator[tuple[dict, str]]:
    choices, edits = choices_for(sql, context), {}
    places = [(clause.id, clause.kind, clause.hows) for clause in choices.clauses]
    places += [(kind, kind, None) for kind in ("filter", "measure", "group", "order", "limit")]
    figures = [clause.id for clause in choices.clauses if clause.id.startswith("measure")]
    for clause, kind, hows in places:
        columns = choices.columns.get(clause[: clause.find(".") + 1], [])
        for gold in golds:
            for edit in [{"how": "drop"}, *_edits(kind, gold, columns, figures)]:
                if hows is None or edit.get("how") in [*hows, *([None] if hows else [])]:
                    edits[repr((clause, edit))] = {"clause": clause, **edit}
    for edit in edits.values():
        with suppress(InputError):
            yield edit, edited(sql, Edit(**edit), context)


def _edits(kind: str, gold: ParsedQuery, columns: list[ColumnChoice], figures: list[str]) -> Iterator[dict]:
    def ids(*nodes: exp.Expr) -> list[str]:
        refs = {str(gold.resolve(use)) for node in nodes for use in node.find_all(exp.Column)}
        return [one.id for one in columns if one.id.partition(" via ")[0] in refs]

    tree = gold.tree
    shown = ids(*(item for select in tree.find_all(exp.Select) for item in select.expressions))
    tests = [(test, plain) for test in tree.find_all(exp.Predicate, exp.Not) if (plain := Filter.of(test))]
    if kind == "filter":
        for test, plain in tests:
            if isinstance(test.args.get("expression"), exp.Column) and not test.find_ancestor(exp.Join):
                pairs = ((a, b) for a in ids(test.this) for b in ids(test.expression))
                yield from ({"how": _COMPARING.get(test.key), "column": a, "other": b} for a, b in pairs)
            for column in figures if plain.subject.find(exp.AggFunc) else ids(plain.subject):
                yield {"how": plain.how, "column": column, "values": plain.values}
    elif kind == "measure":
        yield from [{"how": "count"}] if tree.find(exp.Count) else []
        yield from [{"how": "without repeats"}] if tree.args.get("distinct") else []
        for how in (how for how, sign in _SIGNS.items() if tree.find(*(sign if how == "median" else [sign]))):
            if how == "share":
                yield from (
                    {"how": how, "column": c, "values": p.values} for _, p in tests for c in ids(p.subject)
                )
            elif _SIGNS[how] in (exp.Sub, exp.Div):
                yield from ({"how": how, "column": a, "other": b} for a, b in permutations(shown, 2))
            else:
                yield from ({"how": how, "column": column} for column in shown)
        yield from ({"column": column} for column in shown)
    elif kind == "group":
        for key in (
            gold.spelt_out(key, group.parent)
            for group in tree.find_all(exp.Group)
            for key in group.expressions
        ):
            hows = ["value"] if isinstance(key, exp.Column) else ["year", "month", "decade"]
            yield from ({"how": how, "column": column} for how in hows for column in ids(key))
    elif kind == "order":
        for key in tree.find_all(exp.Ordered):
            how, own = "highest first" if key.args.get("desc") else "lowest first", ids(key)
            yield from ({"how": how, "column": column} for column in [*own, *figures])
            yield from (
                {"how": how, "column": a, "other": b} for a, b in permutations(own, 2) if key.find(exp.Div)
            )
    elif kind == "limit":
        yield from ({"values": [limit.expression.name]} for limit in tree.find_all(exp.Limit))
    else:
        yield from ({"how": "matched by", "column": column} for column in ids(*tree.find_all(exp.Join)))
        yield from ({"how": "each once", "column": column} for column in ids(*tree.find_all(exp.Distinct)))
