"""Examples that ask nearly the same and get different results.

Similarity alone would pair "most" with "fewest". So the queries must differ in something that the differing
words of the two questions do not account for.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from sqlglot import exp

from nl2sql.catalog.actions import Actions, describe_result
from nl2sql.catalog.schema import Schema
from nl2sql.engines.base import Result
from nl2sql.errors import QueryError
from nl2sql.examples.example import Example, question_key
from nl2sql.examples.retrieval import Retriever
from nl2sql.progress import track
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.words import content_words, name_words, numbers_in, one_line, shorten, singular, words

_ALIKE = 0.75
_NEIGHBOURS = 5
# Words that turn a condition round. Most are function words, which are otherwise passed over.
_TURNING = frozenset(
    ["no", "not", "t", "never", "without", "except", "over", "under", "above", "below", "before", "after"]
)


def near_twins(
    examples: Sequence[Example], retriever: Retriever, actions: Actions, form: str
) -> Iterator[tuple[str, str]]:
    """The id of one of `examples`, and a message that names its twin. Each pair comes once."""
    schema = actions.database.schema()
    parse = cache(schema.parse_as_meant)
    for example, other in _asking_alike(examples, retriever, form):
        if not (example.sql and other.sql) or question_key(example.question) == question_key(other.question):
            continue  # The very same question is a conflict.
        if not _differ_unasked(example.question, parse(example.sql), other.question, parse(other.sql)):
            continue
        first, second = (_result(sql, schema, actions) for sql in (example.sql, other.sql))
        if first and second and sorted(map(repr, first.rows)) != sorted(map(repr, second.rows)):
            yield example.id, _message({example.id: (example, first), other.id: (other, second)})


def _asking_alike(
    examples: Sequence[Example], retriever: Retriever, form: str
) -> Iterator[tuple[Example, Example]]:
    """Pairs whose questions have close vectors and name the same values."""
    if not examples:
        return
    import numpy as np  # Late, as it is slow to load.

    # All vectors at once: a search of the index for each of 10,000 examples takes minutes.
    ids_by_vector = retriever.with_vectors(form, lambda index: index.ids_by_vector(form))
    ids = list(ids_by_vector.values())
    row_of = {name: row for row, names in enumerate(ids) for name in names}
    vectors = np.array([np.frombuffer(vector, np.float32) for vector in ids_by_vector], ndmin=2)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)

    @cache
    def values(question: str) -> frozenset[object]:
        named = {mention.values[0].text for mention in retriever.linker.mentions(one_line(question))}
        return frozenset({*named, *numbers_in(question), *_TURNING.intersection(words(question))})

    @cache
    def by_values(row: int) -> dict[frozenset[object], list[Example]]:
        found = defaultdict(list)
        for one in retriever.store.using(lambda index: index.with_ids(ids[row])):
            found[values(one.question)].append(one)
        return found

    seen = set()
    for example in track([one for one in examples if one.id in row_of], "Comparing examples"):
        seen.add(example.id)
        similarities = vectors @ vectors[row_of[example.id]]
        for row in np.argsort(-similarities)[: _NEIGHBOURS + 1].tolist():
            if similarities[row] >= _ALIKE:
                others = by_values(row).get(values(example.question), [])
                yield from ((example, other) for other in others if other.id not in seen)


def _differ_unasked(question: str, query: ParsedQuery, other_question: str, other: ParsedQuery) -> bool:
    asked, other_asked = content_words(question), content_words(other_question)
    if _workings(query) != _workings(other) or asked < other_asked or other_asked < asked:
        return False  # Another measure, or a further word such as "major", is meant.
    # Two sums of different columns may answer the same words, but two lists of different columns do not.
    is_rival_figure = asked == other_asked and all(_is_figure(one) for one in (query, other))
    if _selected(query) != _selected(other) and not is_rival_figure:
        return False
    differing = _terms(query) ^ _terms(other)
    return not any(_is_akin(word, term) for word in asked ^ other_asked for term in differing)


def _workings(query: ParsedQuery) -> list[tuple[str, bool]]:
    """How it sums up, sorts and cuts its rows."""
    kinds = (exp.AggFunc, exp.Ordered, exp.Group, exp.Limit, exp.SetOperation)
    return sorted((node.key, bool(node.args.get("desc"))) for node in query.tree.find_all(*kinds))


def _is_figure(query: ParsedQuery) -> bool:
    return all(item.find(exp.AggFunc) for item in query.selected())


def _selected(query: ParsedQuery) -> list[object]:
    return [query.resolve(column) for item in query.selected() for column in item.find_all(exp.Column)]


def _terms(query: ParsedQuery) -> set[str]:
    nodes = query.tree.find_all(exp.Column, exp.Table, exp.Literal)
    return {singular(word) for node in nodes for word in name_words(node.name)}


def _is_akin(word: str, term: str) -> bool:
    """As "approval" is to `approved`."""
    return word == term or (len(word) > 3 and word[:4] == term[:4])


def _result(sql: str, schema: Schema, actions: Actions) -> Result | None:
    try:
        return actions.query(schema.as_meant(sql))
    except QueryError:
        return None


def _message(twins: dict[str, tuple[Example, Result]]) -> str:
    described = (
        f"\n  {name}: {one_line(example.question)}\n    {one_line(example.sql or '')}"
        f"\n    gives {shorten(describe_result(result).text, 120)}"
        for name, (example, result) in twins.items()
    )
    advice = "If both are right, say in their questions how they differ."
    return (
        f"{' and '.join(twins)} ask nearly the same, but get different results. {advice}{''.join(described)}"
    )
