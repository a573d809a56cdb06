"""A question, with what is known about it before any query is written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from nl2sql.databases.base import column_names
from nl2sql.databases.holdings import Holdings
from nl2sql.databases.mentions import Mention
from nl2sql.databases.reading import Condition, Reading
from nl2sql.databases.values import value_key
from nl2sql.examples.example import Match
from nl2sql.sql import single_quote_strings
from nl2sql.words import bare, leading_number, numbers_in

RELATIVE = re.compile(
    r"\b(today|yesterday|tomorrow|year to date|so far this|ago|(this|last|past|previous|next|current) "
    r"(\w+ )?(day|week|month|quarter|year)s?)\b(?! of\b)",
    re.IGNORECASE,
)


@dataclass
class Asked:
    question: str
    mentions: Sequence[Mention]
    examples: Sequence[Match]
    holdings: Holdings

    def read(self, sql: str) -> Reading:
        database = self.holdings.database
        return Reading(single_quote_strings(sql, column_names(database)), database.tables())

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
