"""The starters for one question: the techniques that fit it best, filled in, and seen to work."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count

from nl2sql.catalog.probes import Probes
from nl2sql.engines.base import Result
from nl2sql.examples.example import STARTER, Example, read_example
from nl2sql.examples.starters.library import Technique, techniques
from nl2sql.examples.starters.shapes import calculations_lacking, lacking, of_wording, overlap
from nl2sql.examples.starters.slots import fill
from nl2sql.linking.meaning import Meanings
from nl2sql.linking.readings import Reading
from nl2sql.sql.dialect import Dialect
from nl2sql.trace import pair, write_trace
from nl2sql.words import name_words

# What counts towards a starter's score, beside the words that its shape shares with the question's.
_MEANING, _MISFIT, _LESSER_READING = 0.5, 0.25, 0.4
_SUBJECT, _LACK = 0.5, 0.2
_MOST_TRIED, _ROWS_READ = 12, 20


@dataclass
class Draft:
    technique: Technique
    table: str
    question: str
    sql: str
    score: float = 0


def as_examples(chosen: Iterable[Draft]) -> list[Example]:
    examples: dict[str, Example] = {}
    for draft in chosen:
        stem = STARTER + "-".join([*name_words(draft.table), draft.technique.name])
        name = next(one for one in chain([stem], (f"{stem}-{n}" for n in count(2))) if one not in examples)
        examples[name] = read_example(name, write_trace(pair(draft.question, draft.sql, name)), name)
    return list(examples.values())


@dataclass
class Shaped:
    reading: Reading
    shape: str
    similarities: Mapping[str, float]
    """The cosine of its shape with each wording's."""


def drafts(readings: Sequence[Shaped], dialect: Dialect) -> list[Draft]:
    """Every technique in every reading that can fill it, the best first."""
    found = []
    for one in readings:
        lesser = _LESSER_READING * (readings[0].reading.worth - one.reading.worth)
        for technique in techniques():
            if filled := fill(technique, one.reading, dialect):
                likeness = {
                    wording: overlap(one.shape, shape) + _MEANING * one.similarities.get(shape, 0)
                    for wording in technique.wordings
                    for shape in [of_wording(wording)]
                }
                wording = max(technique.whole_wordings, key=likeness.__getitem__)
                lacks = lacking(one.shape, technique) + 2 * calculations_lacking(one.reading, technique)
                score = max(likeness.values()) - _MISFIT * filled.misfit - lesser - _LACK * lacks
                found.append(Draft(technique, one.reading.rows.table, filled.say(wording), filled.sql, score))
    return sorted(found, key=lambda draft: -draft.score)


def by_meaning(best_first: Sequence[Draft], question: str, meanings: Meanings) -> list[Draft]:
    """The first few again, now that the subject counts too. It tells one column from its rival."""
    first = list({draft.sql: draft for draft in reversed(best_first)}.values())
    first = sorted(first, key=lambda draft: -draft.score)[:_MOST_TRIED]
    [cosines] = meanings.cosines([question], [draft.question for draft in first])
    scored = zip(first, cosines, strict=True)
    return [draft for draft, cosine in sorted(scored, key=lambda one: -one[0].score - _SUBJECT * one[1])]


def working(best_first: Sequence[Draft], probes: Probes) -> Iterator[Draft]:
    """Those that run, each with a result of its own. One that finds nothing comes last."""
    empty = []
    results: list[Result] = []
    asked: set[str] = set()
    for draft in best_first:
        if draft.question in asked:
            continue
        result = probes.result(draft.sql, _ROWS_READ)
        if result is None and not probes.ran_out_of_time:
            continue
        if result and result.is_empty:
            empty.append(draft)
            continue
        # Where the data is too large to try it in time, it is shown untried.
        if result and not _is_of_use(result, draft, results):
            continue
        results += [result] if result else []
        asked.add(draft.question)
        yield draft
    yield from empty[:1]


def _is_of_use(result: Result, draft: Draft, earlier: Sequence[Result]) -> bool:
    if "one-row" in draft.technique.tags and len(result.rows) > 1:
        return False
    return all(result.rows != other.rows for other in earlier)
