"""How much likelier each example made the answer's SQL, by scoring it under parts of the recorded prompt."""

from bisect import bisect_right
from difflib import SequenceMatcher

import numpy as np

from nl2sql.audit.attribution import MAX_FOR_SHAPLEY, Scores, share_of, subsets
from nl2sql.audit.lineage import Written, lineage, with_only
from nl2sql.audit.phrases import phrase_spans, phrases
from nl2sql.models.base import Scorer
from nl2sql.progress import track
from nl2sql.runlog.findings import Effect, ScoredQuery
from nl2sql.runlog.record import Run
from nl2sql.sqltext import tokens

# In nats. Below this, a difference is noise.
NOISE = 1.0
# Any example teaches what a reply looks like, so even an unrelated one earns a little beside the leader.
_SHARE_OF_LEADER = 0.25


def measure(run: Run, model: Scorer) -> None:
    """Fill in the run's influence."""
    assert run.sql
    queries = lineage(run)
    examples = list(dict.fromkeys(part.example_id for part in queries[-1].prompt if part.example_id))
    scores: list[dict[frozenset[str], Scores]] = [{} for _ in queries]
    for kept in track(subsets(examples), "Scoring the query"):
        for query, by_subset in zip(queries, scores, strict=True):
            by_subset[kept] = _word_scores(query, kept, model)

    by_phrase = {example.id: np.zeros(len(phrases(run.sql))) for example in run.examples}
    run.scored_queries = []
    for query, by_subset in zip(queries, scores, strict=True):
        to_phrases = _surviving_words(query.sql, run.sql)
        shares = {example: share_of(example, by_subset) @ to_phrases for example in examples}
        for example, share in shares.items():
            by_phrase[example] += share
        run.scored_queries.append(
            ScoredQuery(
                sql=query.sql,
                with_all=_total(by_subset[frozenset(examples)]),
                with_none=_total(by_subset[frozenset()]),
                influence={example: _total(share) for example, share in shares.items()},
            )
        )

    most = max(map(_total, by_phrase.values()))
    for shown in run.examples:
        shown.influence = _total(by_phrase[shown.id])
        shown.effect = _effect(shown.influence, most)
        parts = list(zip(phrases(run.sql), by_phrase[shown.id], strict=True))
        shown.supports = [text for text, share in parts if share >= NOISE and shown.effect != "little"]
        shown.opposes = [text for text, share in parts if share <= -NOISE]
    run.influence_method = "shapley" if len(examples) <= MAX_FOR_SHAPLEY else "leave_one_out"


def _total(scores: Scores) -> float:
    return round(float(scores.sum()), 2) + 0.0  # Never -0.0.


def _effect(influence: float, most: float) -> Effect:
    if influence <= -NOISE:
        return "against"
    if influence < max(NOISE, _SHARE_OF_LEADER * most):
        return "little"
    return "led" if influence == most else "helped"


def _word_scores(query: Written, kept: frozenset[str], model: Scorer) -> Scores:
    """The log-probability of each of a query's words.

    The query is scored as if it began the model's turn: a `Thought` copied from an example would hide that
    example. Its first word is given, as choosing it is a matter of the reply's form.
    """
    words = list(tokens(query.sql))
    starts, given = [word.start() for word in words], words[0].end()
    scores = np.zeros(len(words))
    for end, score in model.score(with_only(query.prompt, kept), query.sql[:given], query.sql[given:]):
        last = given + end - 1
        if not query.sql[last].isspace():  # Layout is no part of the query.
            scores[bisect_right(starts, last) - 1] += score
    return scores


def _surviving_words(written: str, final: str) -> Scores:
    """A row for each written word, with a 1 under the phrase of `final` that kept it."""
    before, after, spans = list(tokens(written)), list(tokens(final)), phrase_spans(final)
    old_words, new_words = ([word[0].lower() for word in words] for words in (before, after))
    matcher = SequenceMatcher(None, old_words, new_words, autojunk=False)
    kept = np.zeros((len(before), len(spans)))
    for old, new, length in matcher.get_matching_blocks():
        for offset in range(length):
            kept[old + offset] = [start <= after[new + offset].start() < end for start, end in spans]
    return kept
