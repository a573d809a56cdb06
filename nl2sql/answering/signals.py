"""What hints at whether a query is right. `confidence.py` weighs them."""

import math
import re
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from nl2sql.agent.transcript import Candidate, Writing
from nl2sql.answering.agreement import seconded
from nl2sql.context import Context
from nl2sql.explaining.explanation import explain_sql
from nl2sql.linking.meaning import likeness
from nl2sql.sql.text import tokens
from nl2sql.words import FUNCTION_WORDS, MEASURE_WORDS, bare, name_words, singular

Signals = dict[str, float]

NEED_PROBABILITIES = ("hesitation", "starter", "borne_out")
"""A model that gives none is not held against a starter either."""
# How a query names its own parts makes no difference to its rows.
_ALIASES = re.compile(r"(?i)\bAS \w+|\b\w+\.")
# From here on, an example's query shows what its question's words stand for.
_NEARLY_THE_FORM = 0.8


def signals_of(candidate: Candidate, others: Sequence[Candidate], context: Context) -> Signals:
    """`others` are the queries that were written beside it."""
    source, cells = candidate.step.source, (cell for row in candidate.result.rows for cell in row)
    found = {
        "empty": not any(cells),
        "errors": candidate.count("error") > 0,
        "hints": candidate.count("hint") > 0,
        "mended": source == "mended",
        "agreement": seconded(candidate, others) / (len(others) + 1),
        "known_form": 1 in _likeness_to_examples(candidate, context),
        "unused_words": math.log1p(len(unused_words(candidate, context))),
        "guessed_value": any(mention.is_guess for mention in context.mentions),
    }
    if writing := candidate.writing:
        hesitation = math.log1p(-sum(score for _, _, score in telling_tokens(writing)))
        found |= {
            "hesitation": hesitation,
            "starter": source == "starter",
            "borne_out": candidate.is_borne_out,
        }
    return {name: round(float(value), 3) for name, value in found.items()}


def telling_tokens(writing: Writing) -> list[tuple[int, int, float]]:
    """Without those of layout and aliases, over which a model may waver at no cost."""
    aliases = [found.span() for found in _ALIASES.finditer(writing.sql)]
    return [
        (start, end, score)
        for start, end, score in writing.tokens
        if writing.sql[start:end].strip(" ;\n(),")
        and not any(first <= start + 1 and end <= last for first, last in aliases)
    ]


def unused_words(candidate: Candidate, context: Context) -> list[str]:
    """Those of the question that nothing in the query is seen to stand for."""
    told = explain_sql(candidate.sql, context.glossary).text
    used = [m.written for m in context.mentions if any(bare(v.text) in bare(candidate.sql) for v in m.values)]
    alike = zip(context.examples, _likeness_to_examples(candidate, context), strict=True)
    taught = [example.question for example, nearness in alike if nearness > _NEARLY_THE_FORM]
    known = set(name_words(" ".join([told, *used, *taught])))
    asked = (word for word in name_words(context.question) if word not in FUNCTION_WORDS | MEASURE_WORDS)
    return [
        word
        for word in dict.fromkeys(asked)
        if singular(word) not in MEASURE_WORDS and not any(likeness(word, other) for other in known)
    ]


def _likeness_to_examples(candidate: Candidate, context: Context) -> list[float]:
    """1 for one whose query differs only in its constants."""
    form = _form(candidate.sql)
    return [Levenshtein.normalized_similarity(form, _form(one.sql or "")) for one in context.examples]


def _form(sql: str) -> list[str]:
    found = (token[0].lower().strip('"`') for token in tokens(sql) if token[0].strip(" ;"))
    return ["?" if re.match(r"['\d]", text) else text for text in found]
