"""Whether a question is about this database at all.

Asked about a table that does not exist, a small model counts the rows of one that does. The query runs and
the figure is real, so only the question's own words can show that it answers something else.

A word that the database does not go by may still be a synonym, so the embedder is asked how near it is to
what the query reads.
"""

import calendar
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import takewhile

from rapidfuzz.distance import OSA

from nl2sql.catalog.schema import Schema
from nl2sql.errors import QueryError, UnknownColumnError, UnknownTableError, closest
from nl2sql.findings import Finding
from nl2sql.linking.meaning import Meanings
from nl2sql.linking.mentions import Mention
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.syntax import table_names
from nl2sql.sql.text import strings
from nl2sql.words import (
    FUNCTION_WORDS,
    MEASURE_WORDS,
    is_english,
    listed,
    name_words,
    numbers_in,
    singular,
    singular_to_show,
    words,
)

# Cosines between two words. With "customer", "clients" reaches the first and "suppliers" the second.
_SAME, _RELATED = 0.6, 0.4
_WORDS_IN_A_NAME = 3

# How near a word must be to what the query reads, by what the question does with it.
_ENOUGH = {"counts": _SAME, "lists": _SAME, "measures": _RELATED}
_ASKS = re.compile(
    r"\b(?:(?P<counts>how many|number of)|(?P<lists>which|each)"
    r"|(?P<measures>the (?:most|worst|best|highest|lowest)|average|median|the(?= \w+ rate\b)))"
    r" (?=(?P<words>(?:[\w-]+ ?){1,2}))",
    re.IGNORECASE,
)
_OF_NO_SUBJECT = {
    "rate",
    "common",
    "often",
    "frequent",
    "popular",
    "likely",
    "recent",
    "kind",
    "type",
    "group",
}
_NAMED_TABLE = re.compile(
    r"""\b(?:in|from|of|does) the ["'`]?(\w+)["'`]? table\b(?! [a-z]+ (?:is|are)\b)"""
    r"""|\b(?:in|from|of) (?:the )?table (?:called |named )?["'`]?(\w+)""",
    re.IGNORECASE,
)


def _topics(text: str) -> set[str]:
    """A text's words that could name something, in the singular."""
    found = (word for word in name_words(text) if word not in FUNCTION_WORDS and not _is_number(word))
    return {
        singular(word) for word in found if word not in MEASURE_WORDS and singular(word) not in MEASURE_WORDS
    }


def _is_number(word: str) -> bool:
    return word.isdigit() or (word.isalpha() and bool(numbers_in(singular(word))))


def _is_akin(word: str, known: str) -> bool:
    """As "populous" is to `population`, "singer" to `singername`, and a slip of one letter to its word."""
    if min(len(word), len(known)) < 4:
        return word == known
    if word in (f"un{known}", f"non{known}"):
        return False
    return word[:5] in known or known in word or (len(word) > 4 and OSA.distance(word, known) <= 1)


class Vocabulary:
    """The words that this database is known by: its names, `help.yaml` and the examples shown."""

    def __init__(self, schema: Schema, other_texts: Iterable[str], meanings: Meanings) -> None:
        self._schema, self._meanings = schema, meanings
        tables, notes = schema.tables, schema.notes
        self._tables = [table.name for table in tables]
        self._names = [*self._tables, *(column.name for table in tables for column in table.columns)]
        texts = [*self._names, notes.about, *other_texts]
        if any(column.kind in ("date", "year") for columns in schema.profile.values() for column in columns):
            # `coverage.py` sees to these.
            texts += ["date time year quarter month week day", *calendar.month_name]
        for table in notes.tables.values():
            texts.append(table.about)
            for column in table.columns.values():
                texts += [column.about, column.name, *column.values.values()]
        self._words = _topics(" ".join(texts))

    def knows(self, word: str) -> bool:
        return any(_is_akin(word, known) for known in self._words)

    def doubt(
        self, question: str, mentions: Sequence[Mention], sql: str, errors: Sequence[QueryError] = ()
    ) -> Finding | None:
        """Whether `sql` may answer another question. The finding is fatal if that is all but sure.

        `errors` are those of the model's queries. A name that it invented shows what it looked for.
        """
        parsed = self._schema.parse_as_meant(sql)
        refs = parsed.columns()
        names = [*table_names(sql).values(), *(ref.column for ref in refs)]
        # With no query, the words may stand for anything that the database holds.
        read = _words_of(names if sql else self._names)
        # A text that the query searches for is known to the data, or else the query finds no rows.
        sought = _topics(" ".join(strings(parsed.sql)))

        def unknown(topics: set[str]) -> list[str]:
            return [] if topics & sought or any(map(self.knows, topics)) else _spelt(question, topics)

        named = [match[1] or match[2] for match in _NAMED_TABLE.finditer(question)]
        tried = [error.table for error in errors if isinstance(error, UnknownTableError)]
        # A model may write a whole sentence where a table's name belongs.
        for name in [*named, *(name for name in tried if len(name.split()) <= _WORDS_IN_A_NAME)]:
            asked = _spelt(question, [word for word in _topics(name) if not self.knows(word)])
            if asked and (near := max(self._nearness(asked, read))) < _SAME:
                return self._missing_table(name, is_sure=near < _RELATED)

        asked = unknown(_topics(question)) if is_english(question, 2) and not mentions else []
        if asked and min(self._nearness(_plurals(asked) or asked, read)) < _SAME:
            # "Amount" and "people" name no subject, but they may be all that the question needs.
            general = {"people"} | {word for ref in refs for word in name_words(ref.column)} - {"id", "name"}
            is_sure = _has_a_noun(question, asked) and general.isdisjoint(words(question))
            return _unknown_subject(asked, is_sure=is_sure and max(self._nearness(asked, read)) < _RELATED)

        invented = [
            _spelt(question, _topics(error.column))
            for error in errors
            if isinstance(error, UnknownColumnError)
        ]
        wanted = [(_SAME, words) for words in invented]
        wanted += [(_ENOUGH[kind], words) for kind, words in _asked_for(question, mentions)]
        for enough, own in wanted:
            if (asked := unknown(_topics(" ".join(own)))) and self._is_far(asked[0], read, enough):
                return self._lacks(asked[0], parsed)
        return None

    def _is_far(self, word: str, names: Collection[str], enough: float) -> bool:
        """An opposite is near in meaning, as "unemployment" is to `employment`."""
        is_opposite = any(word in (f"un{name}", f"non{name}") for name in names)
        return is_opposite or self._nearness([word], names)[0] < enough

    def _lacks(self, word: str, parsed: ParsedQuery) -> Finding:
        tables = parsed.tables_read()
        held = listed(
            [column.name for table in tables or self._schema.tables for column in table.columns], 12
        )
        risk = ", so this may answer another question" if parsed.sql else ""
        message = f"The data has nothing called {word!r}{risk}. It has: {held}."
        return Finding.warning("unknown_count", message)

    def _nearness(self, asked: Sequence[str], names: Collection[str]) -> list[float]:
        """For each of the question's words, its highest cosine with one of the names."""
        known = [form for name in sorted(names) for form in (name, singular_to_show(name))]
        forms = [[word, singular_to_show(word)] for word in asked]
        return [
            max((c for row in self._meanings.cosines(both, known) for c in row), default=0) for both in forms
        ]

    def _missing_table(self, name: str, *, is_sure: bool) -> Finding:
        message = f"The database has no table {name}."
        if not is_sure:
            return Finding.warning("unknown_subject", f"{message} Check that the query reads what you mean.")
        near = closest(name, self._tables)
        return Finding.fatal("unknown_subject", f"{message} Closest: {', '.join(near)}." if near else message)


def _spelt(text: str, topics: Collection[str]) -> list[str]:
    """The topics as the text writes them."""
    return list(dict.fromkeys(word for word in name_words(text) if singular(word) in topics))


def _words_of(names: Iterable[str]) -> set[str]:
    return {word for name in names for word in _spelt(name, _topics(name))}


def _plurals(asked: Sequence[str]) -> list[str]:
    """They are the likeliest to name the things that are asked about."""
    return [word for word in asked if singular_to_show(word) != word]


def _has_a_noun(question: str, asked: Sequence[str]) -> bool:
    """A verb alone, as in "How much was spent?", names nothing that could be missing."""
    nouns = re.findall(r"\b(?:the|an?|each|every|many|which|of) (?=(\w+))", question.lower())
    return bool(_plurals(asked)) or not set(nouns).isdisjoint(asked)


def _unknown_subject(unknown: Sequence[str], *, is_sure: bool) -> Finding:
    message = f"Nothing in the database goes by these words: {', '.join(unknown)}."
    if not is_sure:
        return Finding.warning("unknown_subject", f"{message} Check that the query reads what you mean.")
    advice = "If it holds them under another name, say so in help.yaml, or add an example."
    return Finding.fatal("unknown_subject", f"{message} {advice}")


def _asked_for(question: str, mentions: Sequence[Mention]) -> Iterator[tuple[str, list[str]]]:
    """What the question counts, lists or measures: each kind with its words, unless one is a value."""
    values = _topics(" ".join(mention.written for mention in mentions))
    for found in _ASKS.finditer(question):
        own = list(takewhile(lambda word: word not in FUNCTION_WORDS, words(found["words"])))
        # In "how many people live", "how many times more" and "how many involved a fine", no thing is named.
        if not re.fullmatch(r"(people|times|ones?)\b.*|\w{2,}[^e ]ed\b.*", " ".join(own)):
            own = [word for word in own if singular(word) not in _OF_NO_SUBJECT]
            if values.isdisjoint(_topics(" ".join(own))):
                yield next(kind for kind in _ENOUGH if found[kind] is not None), own
