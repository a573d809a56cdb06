"""A query in plain words. Code writes them from the parsed query, so they cannot flatter it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.catalog.glossary import Glossary
from nl2sql.explaining import aggregates, arithmetic, conditions, functions, naming, sorting
from nl2sql.explaining.steps import make_step
from nl2sql.explaining.teller import Clause, Rule, Step, Teller
from nl2sql.explaining.vocabulary import is_known
from nl2sql.sql.names import lineage
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.words import one_line

# The first that knows a node tells it, so an idiom comes before the plain reading of its function.
_RULES: tuple[Rule, ...] = (
    *(naming.column, naming.constant, naming.subquery),
    *(aggregates.aggregate, arithmetic.arithmetic, sorting.window, conditions.whether),
    *(functions.text, functions.time, functions.choice, functions.conversion, functions.function),
)
_HAS_SQL = "Part of this could not be put into words, and is shown as SQL."


@dataclass
class Explanation:
    text: str
    clauses: list[Clause]
    nodes: dict[str, exp.Expr]
    """For each clause's id, the part of the query that it tells."""
    has_sql: bool


def new_teller(parsed: ParsedQuery, glossary: Glossary) -> Teller:
    return Teller(parsed, glossary, _RULES, conditions.condition, make_step)


def explain(parsed: ParsedQuery, glossary: Glossary) -> Explanation:
    teller = new_teller(parsed, glossary)
    try:
        last = teller.write(naming.inner(parsed.tree)) if parsed.is_readable else None
    except RecursionError:
        last = None
    if last is None:
        text = f"the SQL `{one_line(parsed.sql)}`"
        clause = Clause(id="source1", kind="source", text=text)
        return Explanation(f"It runs {text}.\n{_HAS_SQL}", [clause], {clause.id: parsed.tree}, has_sql=True)
    for node in _untold(teller):
        last.text += f" It also has {last.add('source', teller.sql(node), node)}."

    numbered = list(enumerate(teller.steps, 1))
    lines = [f"Step {number} takes {step.text}" for number, step in numbered]
    lines += [f"{'The answer' if numbered else 'It'} shows {last.text}", *[_HAS_SQL] * bool(teller.as_sql)]
    told = [pair for number, step in numbered for pair in _clauses(step, f"step{number}.")]
    told += _clauses(last, "")
    nodes = {clause.id: node for clause, node in told}
    return Explanation("\n".join(lines), [clause for clause, _ in told], nodes, bool(teller.as_sql))


def explain_sql(sql: str, glossary: Glossary) -> Explanation:
    return explain(glossary.schema.parse_as_meant(sql), glossary)


def _untold(teller: Teller) -> Iterator[exp.Expr]:
    """What no rule knows, and none has shown as SQL. So a part can never drop out unseen."""
    for node in teller.parsed.tree.walk(bfs=False):
        if not is_known(node) and set(map(id, teller.as_sql)).isdisjoint(map(id, lineage(node))):
            yield node


def _clauses(step: Step, prefix: str) -> Iterator[tuple[Clause, exp.Expr]]:
    counts = Counter[str]()
    for piece in step.pieces:
        counts[piece.kind] += 1
        yield (
            Clause(id=f"{prefix}{piece.kind}{counts[piece.kind]}", kind=piece.kind, text=piece.text),
            piece.node,
        )
