"""Why a signal lowers the confidence, in words for someone who cannot read the query."""

from contextlib import suppress

from nl2sql.agent.transcript import Candidate
from nl2sql.answering.signals import telling_tokens, unused_words
from nl2sql.catalog.glossary import quoted
from nl2sql.context import Context
from nl2sql.explaining.explanation import explain
from nl2sql.explaining.teller import series
from nl2sql.sql.positions import span

_NOTHING_CONFIRMS = "No example and no second query confirms this reading of the question."
_WORDS_SHOWN = 4


def reason_for(signal: str | None, chosen: Candidate, context: Context) -> str:
    match signal:
        case "hesitation" if chosen.step.source == "starter":
            return "The model wrote another query. nl2sql preferred this standard one, by its wording."
        case "hesitation":
            clause = _least_sure_clause(chosen, context)
            return (
                f"The model was unsure of this part: {clause}."
                if clause
                else "The model was unsure of this query."
            )
        case "empty":
            return "The result is empty or zero, as it often is when a condition is wrong."
        case "mended":
            return "The model's query had a fault, which nl2sql had to mend."
        case "hints" | "errors":
            [found, *_] = (one for one in chosen.findings if one.severity == signal[:-1])
            return f"It may not fit the question. {found.message}"
        case "unused_words":
            words = series(list(map(quoted, unused_words(chosen, context)[:_WORDS_SHOWN])), "or")
            return f"Nothing in the query plainly stands for {words} in the question."
        case "guessed_value":
            guess = next(mention for mention in context.mentions if mention.is_guess)
            return f"The data has no {quoted(guess.written)} spelt just so, and nl2sql guessed what is meant."
    return _NOTHING_CONFIRMS


def _least_sure_clause(chosen: Candidate, context: Context) -> str | None:
    """The shortest around the least likely token. A word such as WHERE belongs to the clause after it."""
    writing = chosen.writing
    if not writing or context.schema.as_meant(writing.sql) != chosen.sql:
        return None
    _, end, _ = min(telling_tokens(writing), key=lambda token: token[2], default=(0, 0, 0))
    told, around = explain(context.schema.parse(chosen.sql), context.glossary), []
    for clause in told.clauses:
        with suppress(ValueError):  # DISTINCT has no place of its own.
            first, last = span(told.nodes[clause.id])
            around += [(max(first - end + 1, 0), last - first, clause.text)] if end <= last else []
    return min(around)[2] if around else None
