"""Which example's looks are taken for the model. Left to itself, a small one skips them and guesses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from nl2sql.catalog.probes import Probes
from nl2sql.examples.constants import is_said
from nl2sql.examples.example import Match
from nl2sql.examples.rehearsal import Rehearsal
from nl2sql.examples.reliance import ends_in_words
from nl2sql.examples.selection import CLOSE
from nl2sql.linking.mentions import RELATIVE, Mention
from nl2sql.linking.values import word_spans
from nl2sql.sql.positions import apply_edits, span
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_string
from nl2sql.trace import Step
from nl2sql.words import (
    FUNCTION_WORDS,
    MEASURE_WORDS,
    content_words,
    fold,
    has_word,
    name_words,
    replace_word,
)

# In similarity. An example that looks around may be this far behind the closest, and still lead.
_HEAD_START = 0.15
# Words that are in more values than this single out none.
_MAX_FOUND = 10
# In similarity: the same question, but for its values.
_SAME_SHAPE = 0.99
# A small model cannot work out a figure from several results, but it can make each query a subquery.
_OF_SUBQUERIES = "SELECT (SELECT"


@dataclass
class Lead:
    example: Match
    steps: list[Step]
    """Its first looks, made to fit the question."""
    found: str
    """The question's words that its search finds in the data, if it has a search."""
    is_sure: bool
    """Whether the steps are worth taking before the model has tried without them."""
    opening: str = ""
    """What the model's reply is then begun with."""


def find_lead(
    question: str,
    mentions: Sequence[Mention],
    examples: Sequence[Match],
    rehearsals: Mapping[str, Rehearsal],
    probes: Probes,
) -> Lead | None:
    """`examples` come best first.

    A look that the question does not need leads a small model astray. So a look is sure only where the
    question has words that neither the schema nor the data's values account for.
    """
    own = [example for example in examples if example.is_own]
    top = max((example.similarity or 0 for example in examples), default=0)
    # A much closer example of the user's that needs no look says that this question needs none.
    least = max((one.similarity or 0 for one in own if not one.trace.looks), default=0) - _HEAD_START
    leads = []
    for example in own:
        if not (rehearsal := rehearsals.get(example.id)) or not rehearsal.looks:
            continue
        similarity, runs = example.similarity or 0, _own_words(question, mentions, rehearsal)
        steps, found = _fitted(rehearsal, question, runs, probes)
        is_first = example is own[0] and similarity >= CLOSE
        is_close = is_first and similarity >= top - _HEAD_START
        if is_first and similarity >= _SAME_SHAPE and _combines_figures(rehearsal):
            return Lead(example, [], "", is_sure=True, opening=_OF_SUBQUERIES)
        if found:
            is_sure = is_close or (not found.homes and similarity >= least)
            leads.append(Lead(example, steps, found.text, is_sure))
        elif steps and is_first:
            leads.append(Lead(example, steps, "", is_close and any(not run.homes for run in runs)))
    return max(leads, key=lambda lead: (lead.is_sure, bool(lead.found)), default=None)


def _combines_figures(example: Rehearsal) -> bool:
    queries = [step for step in (*example.looks, example.last) if step and step.is_query]
    are_figures = all(len(step.rows) == len(step.rows[0] if step.rows else []) == 1 for step in queries)
    return len(queries) > 1 and are_figures and ends_in_words(example)


@dataclass
class _Words:
    """A run of the question's words."""

    text: str
    is_name: bool
    homes: set[ColumnRef]
    """The columns that are already known to hold them as a value."""


def _fitted(
    example: Rehearsal, question: str, runs: Sequence[_Words], probes: Probes
) -> tuple[list[Step], _Words | None]:
    """Its looks, as far as each can be made to fit without the model."""
    steps, found = list[Step](), None
    for number, (look, step) in enumerate(zip(example.looks, example.in_todays_names(), strict=True)):
        if any(earlier.holds(text) for text in look.constants for earlier in example.looks[:number]):
            break  # What it goes on from is the model's to choose.
        if unsaid := [text for text in look.constants if not is_said(text, question)]:
            searches = (one for one in example.schema.parse(step.input).conditions() if [one.text] == unsaid)
            search = next((one for one in searches if one.operator == "like"), None)
            if not (search and search.ref and is_said(search.text, example.trace.question)):
                break
            fitting = [run for run in runs if not run.homes or search.ref in run.homes]
            if not (words := _words_among(probes.texts(search.ref), fitting)):
                break
            step.input = apply_edits(step.input, [(*span(search.literal), quote_string(f"%{words.text}%"))])
            step.thought, found = replace_word(step.thought, search.text.strip("%"), words.text), words
        step.source = "example"
        steps.append(step)
    return steps, found


def _own_words(question: str, mentions: Sequence[Mention], example: Rehearsal) -> list[_Words]:
    """Those that set the question apart from the example's, and are no names from the schema."""
    usual = content_words(" ".join([example.trace.question, *MEASURE_WORDS]))
    usual |= content_words(" ".join(word for name in example.schema.all_names for word in name_words(name)))
    usual |= content_words(" ".join(found[0] for found in RELATIVE.finditer(question)))
    sure = [mention for mention in mentions if not mention.is_guess]
    runs = []
    for start, end in word_spans(question):
        text = question[start:end]
        edges = fold(text).split()
        has_own_word = any(len(word) > 2 and not word.isdigit() for word in content_words(text) - usual)
        if has_own_word and edges[0] not in FUNCTION_WORDS and edges[-1] not in FUNCTION_WORDS:
            homes = {value.ref for m in sure if m.start < end and start < m.end for value in m.values}
            runs.append(_Words(text, start > 0 and text[0].isupper(), homes))
    return runs


def _words_among(values: Sequence[str], runs: Sequence[_Words]) -> _Words | None:
    """The run that best singles out a few values: a name, then the longest, then the rarest."""
    folded, ranked = [fold(value) for value in values], []
    for run in runs:
        wanted = fold(run.text)
        holders = [values[n] for n, value in enumerate(folded) if wanted in value and has_word(value, wanted)]
        if 0 < len(holders) <= _MAX_FOUND:
            # In the data's own letter case, as LIKE heeds that on some engines.
            start = holders[0].lower().find(run.text.lower())
            spelt = holders[0][start : start + len(run.text)] if start >= 0 else run.text
            rank = run.is_name, len(spelt.split()), -len(holders), len(spelt)
            ranked.append((rank, replace(run, text=spelt)))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None
