"""Finding the values that a question means, however it spells them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import OSA

from nl2sql.catalog.schema import Schema
from nl2sql.catalog.spellings import Spellings
from nl2sql.help import Help
from nl2sql.linking.index import ValueIndex
from nl2sql.linking.mentions import MONTH, How, Mention, capitals_tell, opens_sentence
from nl2sql.linking.places import other_names
from nl2sql.linking.values import Value, link_values, value_key, word_spans
from nl2sql.sql.tables import Table
from nl2sql.words import FUNCTION_WORDS, MEASURE_WORDS, WORD, name_words, singular, words

# Among more values than this, some are bound to be everyday words, or one slip away from them.
MANY_VALUES = 300
_MONTH_IN_DATE = re.compile(rf"\b{MONTH},? \d+|\d(?:st|nd|rd|th)? {MONTH}", re.IGNORECASE)
_ENDINGS = ("s", "es", "ed", "ful")
# These make "Asian" of Asia, but "median" is not made from media, nor "musician" from music.
_PLACE_ENDINGS = ("n", "an", "ian")
_PLACE = re.compile("area|city|continent|country|land|location|nation|origin|place|province|region|state")
_BEFORE_A_NAME = re.compile(r"\b(?:at|called|from|in|named|near|through) \Z", re.IGNORECASE)
_BEFORE_A_PART = re.compile(
    r"\b(?:contain|mention|includ|involv|relat)\w* (?:the word |to )?\Z", re.IGNORECASE
)
_AFTER_A_PART = re.compile(r" in (?:the|their|its) (?:name|title|description)", re.IGNORECASE)


def find_mentions(question: str, index: ValueIndex, schema: Schema) -> list[Mention]:
    """Left to right. Where two overlap, a guess gives way, and else the shorter."""
    finder = _Finder(question, index, schema.tables)
    found = [*finder.exact(), *finder.codes(schema.notes), *finder.places(), *finder.loose()]
    # The month of a date is no start of a name, and no slip of the keyboard.
    dates = [match.span() for match in _MONTH_IN_DATE.finditer(question)]
    found = [m for m in found if not (m.is_guess and any(a <= m.start and m.end <= b for a, b in dates))]
    found = [*finder.inside([mention for mention in found if mention.how != "typo"]), *found]

    def standing(mention: Mention) -> tuple[bool, int]:
        return mention.is_guess and not finder.is_sought(
            mention.start, mention.end
        ), mention.start - mention.end

    kept: list[Mention] = []
    for mention in sorted(found, key=standing):
        if all(mention.end <= other.start or other.end <= mention.start for other in kept):
            kept.append(mention)
    kept.sort(key=lambda mention: mention.start)
    split = [one for pair in pairwise(kept) if _is_split_name(question, *pair) for one in pair]
    return [finder.with_lists(mention) for mention in kept if mention not in split]


def _is_split_name(question: str, first: Mention, second: Mention) -> bool:
    """The name "Chess Club" means neither 'Chess night' nor 'Country Club', which each hold a word of it."""
    are_parts = {first.how, second.how} <= {"inside", "part"}
    is_one_name = question[first.end : second.start] in (" ", "_")
    return are_parts and is_one_name and not any(value in second.values for value in first.values)


def _forms(key: str, endings: Sequence[str] = _ENDINGS + _PLACE_ENDINGS) -> list[str]:
    """The key itself, its plural, and what it may be made from: "asian" from "asia", "cities" from "city"."""
    stems = [key.removesuffix(end) for end in endings if len(key) - len(end) > (2 if end == "s" else 3)]
    others = [key + "s", key + "es", re.sub("y$", "ies", key), re.sub("ies$", "y", key)]
    return list(dict.fromkeys([key, *others, *stems])) if len(key) > 2 else [key]


def _is_a_place(value: Value) -> bool:
    return any(_PLACE.fullmatch(singular(word)) for word in name_words(f"{value.table} {value.column}"))


class _Finder:
    def __init__(self, question: str, index: ValueIndex, tables: Sequence[Table]) -> None:
        self._question, self._index, self._tables = question, index, tables
        self._counts = index.value_counts()
        names = [name for table in tables for name in (table.name, *(c.name for c in table.columns))]
        self._schema_words = {singular(word) for name in names for word in name_words(name)}
        self._asked_words = {singular(word) for word in words(question)}
        self._spans = word_spans(question)

    def exact(self) -> Iterator[Mention]:
        for link in link_values(self._question, self._index.look_up):
            yield from self._mention(link.start, link.end, link.values, "exact")

    def codes(self, notes: Help) -> Iterator[Mention]:
        meanings: dict[str, list[Value]] = {}
        for table in self._tables:
            for column in table.columns:
                for code, meaning in notes.table(table.name).column(column.name).values.items():
                    meanings.setdefault(value_key(meaning), []).append(Value(table.name, column.name, code))
        for start, end in self._spans:
            written = self._question[start:end]
            for values in filter(None, map(meanings.get, _forms(value_key(written)))):
                yield Mention(start, end, written, values, "code", is_marked=True)

    def places(self) -> Iterator[Mention]:
        """By another name or a code, in a column that is mostly of such places."""
        for start, end in self._spans:
            written = self._question[start:end]
            key = value_key(written)
            if self._is_plain(key) or not (
                written.isupper() or (len(key) > 3 and self._may_be_a_name(start, end))
            ):
                continue
            for names, of_its_kind in other_names(key):
                if values := self._look_up(names):
                    held = Counter(value.ref for value in self._look_up(of_its_kind))
                    values = [v for v in values if held[v.ref] > max(1, self._counts[v.ref] / 2)]
                    yield from (
                        [Mention(start, end, written, values, "code", is_marked=True)] if values else []
                    )

    def inside(self, found: Sequence[Mention]) -> Iterator[Mention]:
        """Words that are no value, but stand in some: "Midway" in 'Chicago Midway'."""
        question = self._question
        for start, end in self._spans:
            written, own = question[start:end], WORD.findall(question[start:end])
            if any(start < other.end and other.start < end for other in found) and not self.is_sought(
                start, end
            ):
                continue
            if not re.fullmatch(r"[^\W\d][\w'’ -]{2,}", written) or re.fullmatch(MONTH, written, re.I):
                continue
            if question[start - 1 : start] in ("'", "’") and not self._is_quoted(start, end):
                continue
            if self._is_plain(value_key(own[0])) or self._is_plain(value_key(own[-1])):
                continue
            is_name = own[0][0].isupper() and own[-1][0].isupper() and not opens_sentence(question, start)
            is_marked = self._is_quoted(start, end) or (is_name and capitals_tell(question))
            if (is_marked or self.is_sought(start, end)) and (
                values := self._index.holding(value_key(written))
            ):
                yield Mention(start, end, written, values, "inside", is_marked)

    def is_sought(self, start: int, end: int) -> bool:
        """Whether the question says that a text holds these words."""
        return bool(
            _BEFORE_A_PART.search(self._question, 0, start) or _AFTER_A_PART.match(self._question, end)
        )

    def with_lists(self, mention: Mention) -> Mention:
        """With the cells that list its value among others, as 'NBA, NFL' does."""
        if mention.how not in ("exact", "form"):
            return mention
        lists = []
        for value in filter(self._is_few, mention.values):
            texts = [one.text for one in self._index.holding(value_key(value.text), value.ref)]
            lists += [replace(value, text=text) for text in Spellings(texts).lists_with(value.text)]
        return replace(mention, values=[*mention.values, *lists])

    def _may_be_a_name(self, start: int, end: int) -> bool:
        return self._question[start].isupper() or self._question.islower()

    def loose(self) -> Iterator[Mention]:
        """Plurals, initials, the first words of a name, and slips of the keyboard."""
        by_letter: dict[str, list[str]] = {}
        for start, end in self._spans:
            written = self._question[start:end]
            key = value_key(written)
            own = key.split()
            if not own or self._is_plain(key) or own[0] in FUNCTION_WORDS or own[-1] in FUNCTION_WORDS:
                continue
            if key[0] not in by_letter:
                by_letter[key[0]] = self._index.keys_starting(key[0])
            near = by_letter[key[0]]
            if key in near:
                continue
            is_name = self._is_marked(start, end)
            forms = self._look_up(_forms(key))
            if not is_name:
                plain = _forms(key, _ENDINGS)
                forms = [v for v in forms if value_key(v.text) in plain or _is_a_place(v)]
            yield from self._mention(start, end, forms, "form")

            if re.fullmatch(r"[A-Z][a-z]+( (of )?[A-Z][a-z]+)+", written):
                initials = "".join(word[0] for word in own if word != "of")
                codes = [v for v in self._look_up([initials]) if v.text.isupper() and self._is_few(v)]
                yield from self._mention(start, end, codes, "initials")
            if is_name and len(own) == 2:  # "Ada Lovelace" may be 'A. Lovelace', or 'Lovelace, Ada'.
                first, last = own
                others = [f"{first[0]} {last}", f"{last} {first}", f"{last} {first[0]}"]
                yield from self._mention(start, end, self._look_up(others), "initials")
            longer = [held for held in near if held.startswith(key + " ")] if is_name else []
            if len(longer) == 1 and not re.fullmatch(r"\d{4}", key):  # A year is no start of a name.
                values = self._look_up(longer)
                # "Harbour" starts 'Harbour Street', but may as well mean 'Old Harbour'.
                if len(own) > 1 or all(len(self._index.holding(key, v.ref)) == 1 for v in values):
                    yield from self._mention(start, end, values, "part")
            if len(key) >= 5 and not any(character.isdigit() for character in key):
                slips = 1 if len(key) < 10 else 2
                found = process.extract(key, near, scorer=OSA.distance, score_cutoff=slips, limit=2)
                close = [match[0] for match in found]
                if len(close) == 1 and self._is_a_slip(start, end, close[0]):
                    yield from self._mention(start, end, self._look_up(close), "typo")

    def _is_a_slip(self, start: int, end: int, held: str) -> bool:
        """Many everyday words are one letter from some value, so it takes a further sign."""
        question, key = self._question, value_key(self._question[start:end])
        if self._is_quoted(start, end) or (self._is_marked(start, end) and capitals_tell(question)):
            return True
        if len(key) <= 7 and not question.islower():
            return False
        if " " in key:
            return True
        # Another ending makes another word, as in "writes" and "writer".
        shared = min(len(key), len(held)) - 1
        if key[:shared] == held[:shared] and key[-1] != held[-1]:
            return False
        has_same_letters = len(key) > 7 and set(key) == set(held)
        return has_same_letters or _BEFORE_A_NAME.search(question, 0, start) is not None

    def _look_up(self, keys: list[str]) -> list[Value]:
        return [value for values in self._index.look_up(keys).values() for value in values]

    def _mention(self, start: int, end: int, values: Sequence[Value], how: How) -> Iterator[Mention]:
        written = self._question[start:end]
        is_quoted = self._is_quoted(start, end)
        if self._is_plain(value_key(written)) and not is_quoted:
            values = [
                value for value in values if self._is_few(value) and how == "exact" and len(written) > 2
            ]
            if len(words(written)) == 1 and not self._is_marked(start, end):
                return
        is_marked = self._is_marked(start, end)
        is_marked &= how != "typo" or len(written) > 5
        likely = [value for value in values if is_marked or self._is_few(value) or self._fits(value, written)]
        if likely:
            yield Mention(start, end, written, likely, how, is_marked)

    def _is_plain(self, key: str) -> bool:
        """Whether all its words say what to compute, or name a table or column."""
        everyday = FUNCTION_WORDS | MEASURE_WORDS
        return (len(key) > 2 or key not in FUNCTION_WORDS) and all(
            word in everyday or singular(word) in everyday or singular(word) in self._schema_words
            for word in key.split()
        )

    def _is_quoted(self, start: int, end: int) -> bool:
        around = self._question[start - 1 : start] + self._question[end : end + 1]
        return bool(re.fullmatch("['\"‘“]['\"’”]", around))

    def _is_marked(self, start: int, end: int) -> bool:
        written = self._question[start:end]
        is_first = opens_sentence(self._question, start)
        has_capital = not written[1:].islower() if is_first else not written.islower()
        return self._is_quoted(start, end) or has_capital or any(c.isdigit() for c in written)

    def _is_few(self, value: Value) -> bool:
        return self._counts.get(value.ref, 0) <= MANY_VALUES

    def _fits(self, value: Value, written: str) -> bool:
        """An unmarked word is one of many values only with some further sign that it is."""
        table = next((table for table in self._tables if table.name == value.table), None)
        names = [value.table, *(column.name for column in table.columns)] if table else []
        is_topic = any(
            singular(word) in self._asked_words for name in names for word in name_words(name)[-1:]
        )
        return value.text == written or " " in written or is_topic or self._question.islower()
