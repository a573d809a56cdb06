"""Starter examples for the user to review, and to keep as their own."""

from collections import Counter
from collections.abc import Sequence

from nl2sql.curation.intake import Batch
from nl2sql.curation.sources import from_pair
from nl2sql.errors import InputError, closest
from nl2sql.examples.example import STARTER, Example, question_key
from nl2sql.examples.retrieval import Retriever
from nl2sql.sql.text import KEYWORDS, display_name, normalise, tokens


def suggestions(retriever: Retriever, limit: int) -> list[Example]:
    """Those that the store lacks, with one of each kind of query before a second of any."""
    own = retriever.store.examples()
    known = {question_key(e.question) for e in own} | {normalise(e.sql or "") for e in own}
    seen: Counter[tuple[str, ...]] = Counter()

    def turn(starter: Example) -> int:
        kind = tuple(token[0] for token in tokens(starter.sql or "") if token[0] in KEYWORDS)
        seen[kind] += 1
        return seen[kind]

    # "How many newspapers have no newspaper?" is no question to offer.
    idle = {
        f"FROM {display_name(table)} WHERE {display_name(column.name)} IS NULL"
        for table, columns in retriever.linker.schema().profile.items()
        for column in columns
        if not column.has_gaps
    }
    fresh = []
    for starter in retriever.starters():
        sql = starter.sql or ""
        if sql[sql.find("FROM ") :] in idle:
            continue
        if not {question_key(starter.question), normalise(sql)} & known:
            known.add(question_key(starter.question))  # Two for one question could not both be kept.
            fresh.append(starter)
    return sorted(fresh, key=turn)[:limit]


def from_starters(retriever: Retriever, starter_ids: Sequence[str]) -> Batch:
    starters = {starter.id: starter for starter in retriever.starters()}
    batch = Batch()
    for given in starter_ids:
        starter = starters.get(STARTER + given.removeprefix(STARTER))
        if starter is None:
            near = closest(given, starters)
            advice = f"Closest: {', '.join(near)}." if near else "See `nl2sql examples suggest`."
            raise InputError(f"There is no suggestion {given!r}. {advice}")
        batch.submissions += from_pair(starter.question, starter.sql or "", starter.id).submissions
    return batch
