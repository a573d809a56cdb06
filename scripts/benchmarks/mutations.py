"""Small changes to a query, to see whether its explanation follows its rows."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from random import Random

from sqlglot import exp

from nl2sql.catalog.database import Database
from nl2sql.catalog.glossary import Glossary
from nl2sql.engines.opening import open_engine
from nl2sql.errors import QueryError
from nl2sql.explaining.explanation import explain
from nl2sql.sql.parsed import ParsedQuery, conjuncts
from nl2sql.sql.positions import Edit, apply_edits, span
from nl2sql.sql.text import quote_name, quote_string, tokens
from random_queries import TABLES, random_query, random_rows

_SWAPS = {
    "operator": "> >=, >= >, < <=, <= <, > <, = <>, <> =, != =, + -, - +, * /, / *, AND OR, OR AND, NOT ",
    "aggregate": "SUM AVG, AVG SUM, SUM COUNT, COUNT SUM, AVG MEDIAN, MIN MAX, MAX MIN, SUM TOTAL, COUNT MAX",
    "order": "DESC , ASC DESC, LAST FIRST",
    "distinct": "DISTINCT , UNION EXCEPT, INTERSECT UNION",
    "filter": "LEFT , FULL LEFT",
}
_OPERATORS = (">=", "<=", "<>", "!=")


def mutations(parsed: ParsedQuery) -> Iterator[tuple[str, str]]:
    """Each kind of change, with the changed query. Many will not run."""
    for kind, edit in (*_of_tokens(parsed.sql), *_of_nodes(parsed)):
        yield kind, apply_edits(parsed.sql, [edit])


def _of_tokens(sql: str) -> Iterator[tuple[str, Edit]]:
    for token in tokens(sql):
        start = token.start()
        word = next((one for one in _OPERATORS if sql.startswith(one, start)), token[0]).upper()
        for kind, swaps in _SWAPS.items():
            pairs = (swap.split(" ") for swap in swaps.split(", "))
            yield from ((kind, (start, start + len(old), new)) for old, new in pairs if old == word)
        if word in ("SELECT", "COUNT", "SUM", "AVG"):
            end = token.end() + (word != "SELECT")
            yield "distinct", (end, end, " DISTINCT ")


def _of_nodes(parsed: ParsedQuery) -> Iterator[tuple[str, Edit]]:
    for node in parsed.tree.walk():
        holder = node.find_ancestor(exp.Group, exp.Order, exp.Limit, exp.Offset, exp.Where, exp.Select)
        kinds = {exp.Group: "grouping", exp.Order: "order", exp.Limit: "limit", exp.Offset: "limit"}
        kind = kinds.get(type(holder), "value")
        if isinstance(node, exp.Literal) and "start" in node.meta:
            texts = (f"{node.name}x", node.name.upper(), node.name.strip("%"), f"%{node.name}")
            numbers = (f"1{node.name}", "0", "1", "2", "100", quote_string(node.name))
            yield from (
                (kind, (*span(node), new))
                for new in (map(quote_string, texts) if node.is_string else numbers)
            )
        elif isinstance(node, exp.Column) and (source := parsed.source_of(node)) and not node.is_star:
            for output in parsed.outputs(source)[:4]:
                yield kind.replace("value", "column"), (*span(node.this), quote_name(output.name))
        elif isinstance(node, exp.Where | exp.Having):
            yield from (("filter", (*span(part), "1 = 1")) for part in conjuncts(node.this))
        elif isinstance(node, exp.Group | exp.Order | exp.Limit) and "begins" in node.meta:
            yield kinds[type(node)], (*span(node), "")
            others = parsed.tree.find_all(exp.Column) if isinstance(node, exp.Group) else ()
            yield from (
                ("grouping", (span(node)[1], span(node)[1], f", {parsed.text(one)}")) for one in others
            )
        elif isinstance(node, exp.Ordered):
            yield "order", (span(node.this)[1], span(node.this)[1], " DESC")


@dataclass
class Tried:
    changed_rows: Counter = field(default_factory=Counter)
    """By kind of change."""
    unseen: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of queries with other rows and the same explanation."""

    def mutate(self, sql: str, database: Database, glossary: Glossary) -> None:
        parse = glossary.schema.parse
        rows, text = database.query(sql, 1000).rows, explain(parse(sql), glossary).text
        for kind, other in mutations(parse(sql)):
            try:
                if database.query(other, 1000, seconds=1).rows == rows:
                    continue
            except QueryError:
                continue
            self.changed_rows[kind] += 1
            if explain(parse(other), glossary).text == text:
                self.unseen.append((sql, other))


def mutate_random_queries(address: str, write: Callable[[str], object], count: int, seed: int) -> Tried:
    """`write` runs a script on the database."""
    random, tried = Random(seed), Tried()
    write(TABLES + random_rows(random))
    with closing(open_engine(address)) as engine:
        database = Database(engine, None)
        for _ in range(count):
            query = random_query(random, engine.dialect)
            tried.mutate(query.sql(careful=random.random() < 0.5), database, Glossary(database.schema()))
    return tried
