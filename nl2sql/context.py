"""A question, with what is known about it before any query is written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from nl2sql.catalog.probes import Probes
from nl2sql.catalog.schema import Schema
from nl2sql.examples.example import Match
from nl2sql.linking.mentions import Mention
from nl2sql.linking.values import value_key
from nl2sql.sql.parsed import Condition
from nl2sql.words import bare, leading_number, numbers_in

RELATIVE = re.compile(
    r"\b(today|yesterday|tomorrow|year to date|so far this|ago|(this|last|past|previous|next|current) "
    r"(\w+ )?(day|week|month|quarter|year)s?)\b(?! of\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Context:
    question: str
    mentions: Sequence[Mention]
    """The database's values that the question names."""
    schema: Schema
    probes: Probes
    examples: Sequence[Match] = ()
    """Those that the query in hand was written from."""

    def says(self, text: str) -> bool:
        """Whether the question holds this constant, in any spelling."""
        return _holds(self.question, text) or any(mention.is_written_as(text) for mention in self.mentions)

    def is_copied(self, condition: Condition) -> bool:
        """Whether the constant is from an example's question, and not from this one."""
        text = condition.text
        is_telling = len(bare(text)) > 1 and not self.says(text)
        return is_telling and any(_holds(e.question, text) and text in (e.sql or "") for e in self.examples)


def _holds(question: str, text: str) -> bool:
    if (number := leading_number(text)) is not None:
        return number in numbers_in(question)
    wanted = value_key(text)
    return bool(wanted) and re.search(rf"\b{re.escape(wanted)}", value_key(question)) is not None
