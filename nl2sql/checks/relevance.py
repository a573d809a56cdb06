"""Whether a question is about this database at all.

Asked about a table that does not exist, a small model counts the rows of one that does. The query runs and
the figure is real, so only the question's own words can show that it answers something else.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from rapidfuzz.distance import OSA

from nl2sql.catalog.schema import Schema
from nl2sql.errors import closest
from nl2sql.findings import Finding
from nl2sql.linking.mentions import Mention
from nl2sql.words import FUNCTION_WORDS, MEASURE_WORDS, name_words, singular, words

_NAMED_TABLE = re.compile(
    r"""\b(?:in|from|of|does) the ["'`]?(\w+)["'`]? table\b(?! [a-z]+ (?:is|are)\b)"""
    r"""|\b(?:in|from|of) (?:the )?table (?:called |named )?["'`]?(\w+)""",
    re.IGNORECASE,
)


def _topics(text: str) -> set[str]:
    """A text's words that could name something, in the singular."""
    found = (word for word in name_words(text) if word not in FUNCTION_WORDS and not word.isdigit())
    return {
        singular(word) for word in found if word not in MEASURE_WORDS and singular(word) not in MEASURE_WORDS
    }


def _is_akin(word: str, known: str) -> bool:
    """As "populous" is to `population`, "singer" to `singername`, and a slip of one letter to its word."""
    if min(len(word), len(known)) < 4:
        return word == known
    return word[:5] in known or known in word or (len(word) > 4 and OSA.distance(word, known) <= 1)


class Vocabulary:
    """The words that this database is known by: its names, `help.yaml` and the examples shown."""

    def __init__(self, schema: Schema, other_texts: Iterable[str]) -> None:
        tables, notes = schema.tables, schema.notes
        self._tables = [table.name for table in tables]
        texts = [*self._tables, *(column.name for table in tables for column in table.columns)]
        texts += [notes.about, *other_texts]
        for table in notes.tables.values():
            texts.append(table.about)
            for column in table.columns.values():
                texts += [column.about, column.name, *column.values.values()]
        self._words = _topics(" ".join(texts))

    def knows(self, word: str) -> bool:
        return any(_is_akin(word, known) for known in self._words)

    def refusal(self, question: str, mentions: Sequence[Mention], tried: Iterable[str] = ()) -> str | None:
        """Why there can be no answer, if the question is about something that is not here."""
        return self._missing_table(question, tried) or self._unknown_subject(question, mentions)

    def _missing_table(self, question: str, tried: Iterable[str]) -> str | None:
        """The question may say "the invoices table", or the model may have `tried` one of its words."""
        named = [match[1] or match[2] for match in _NAMED_TABLE.finditer(question)]
        for name in [*named, *tried]:
            asked = _topics(name) & _topics(question)
            if any(not self.knows(word) for word in asked):
                near = closest(name, self._tables)
                return f"The database has no table {name}." + (
                    f" Closest: {', '.join(near)}." if near else ""
                )
        return None

    def _unknown_subject(self, question: str, mentions: Sequence[Mention]) -> str | None:
        topics = _topics(question)
        in_english = (
            len(FUNCTION_WORDS.intersection(words(question)) - {"a", "in", "no", "me", "s", "t"}) >= 2
        )
        if mentions or not in_english or not topics or any(map(self.knows, topics)):
            return None
        unknown = ", ".join(dict.fromkeys(word for word in name_words(question) if singular(word) in topics))
        return (
            f"Nothing in the database goes by these words: {unknown}. "
            "If it holds them under another name, say so in help.yaml, or add an example."
        )

    def unknown_count(self, question: str, mentions: Sequence[Mention]) -> list[Finding]:
        """A warning if the question counts something that is not known here. It may be a synonym."""
        counted = re.search(r"\b(?:how many|number of) ((?:\w+ ?){1,2})", question, re.IGNORECASE)
        subject = (
            list(takewhile(lambda word: word not in FUNCTION_WORDS, words(counted[1]))) if counted else []
        )
        topics = _topics(" ".join(subject))
        values = _topics(" ".join(mention.written for mention in mentions))
        # In "how many people live", the second word is a verb, not the thing that is counted.
        if not topics or subject[0] == "people" or topics & values or any(map(self.knows, topics)):
            return []
        unknown = next(word for word in subject if _topics(word))
        message = f"Nothing in the database is called {unknown!r}. Check what the query counts."
        return [Finding.warning("unknown_count", message)]
