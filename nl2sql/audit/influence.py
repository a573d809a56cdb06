"""How much likelier each example made the answer's SQL, by scoring it under parts of the recorded prompt."""

import re
from bisect import bisect_right
from difflib import SequenceMatcher

import numpy as np

from nl2sql.audit.attribution import MAX_FOR_SHAPLEY, Scores, share_of, subsets
from nl2sql.audit.effects import NOISE, effects
from nl2sql.audit.lineage import Written, lineage, with_only
from nl2sql.audit.phrases import phrase_spans, phrases
from nl2sql.models.base import Scorer
from nl2sql.progress import track
from nl2sql.runlog.audit_results import ScoredQuery
from nl2sql.runlog.record import Run
from nl2sql.sql.text import tokens
from nl2sql.words import fold

# A name or a sign, without the quotes around it.
_PIECE = re.compile(r"""\w+|[^\w\s'"`\[\]]""")


def measure(run: Run, model: Scorer) -> None:
    """Fill in the run's influence."""
    sql = run.written_sql
    assert sql
    queries = lineage(run)
    examples = list(dict.fromkeys(part.example_id for part in queries[-1].prompt if part.example_id))
    scores: list[dict[frozenset[str], Scores]] = [{} for _ in queries]
    for kept in track(subsets(examples), "Scoring the query"):
        for query, by_subset in zip(queries, scores, strict=True):
            by_subset[kept] = _word_scores(query, kept, model)

    by_phrase = {example.id: np.zeros(len(phrases(sql))) for example in run.examples}
    on_own_words = dict.fromkeys(by_phrase, 0.0)
    run.scored_queries = []
    for query, by_subset in zip(queries, scores, strict=True):
        to_phrases = _surviving_words(query.sql, sql)
        shares = {}
        for example in examples:
            by_word = share_of(example, by_subset)
            shares[example] = by_word @ to_phrases
            by_phrase[example] += shares[example]
            on_own_words[example] += _total((by_word * _words_in(example, query)) @ to_phrases)
        run.scored_queries.append(
            ScoredQuery(
                sql=query.sql,
                with_all=_total(by_subset[frozenset(examples)]),
                with_none=_total(by_subset[frozenset()]),
                influence={example: _total(share) for example, share in shares.items()},
            )
        )

    influence = {example: _total(share) for example, share in by_phrase.items()}
    verdicts = effects(influence, on_own_words)
    for shown in run.examples:
        shown.influence, shown.effect = influence[shown.id], verdicts[shown.id]
        parts = list(zip(phrases(sql), by_phrase[shown.id], strict=True))
        shown.supports = [text for text, share in parts if share >= NOISE and shown.effect != "little"]
        shown.opposes = [text for text, share in parts if share <= -NOISE]
    run.influence_method = "shapley" if len(examples) <= MAX_FOR_SHAPLEY else "leave_one_out"


def _total(scores: Scores) -> float:
    return round(float(scores.sum()), 2) + 0.0  # Never -0.0.


def _words_in(example: str, query: Written) -> list[bool]:
    """For each of the query's words, whether the example has it too, as the model was shown it."""
    shown = " ".join(part.text for part in query.prompt if part.example_id == example)
    pieces = set(_PIECE.findall(fold(shown)))
    return [pieces.issuperset(_PIECE.findall(fold(word[0]))) for word in tokens(query.sql)]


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
