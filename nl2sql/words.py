"""Words in questions, answers and names."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from nl2sql.errors import InputError

MAX_QUESTION_LENGTH = 2000
WORD = re.compile(r"[^\W_]+")
# Every question goes through all the names of a schema, and a large one has thousands.
_REMEMBERED = 20_000

# English words that shape a question or a sentence without naming anything in a database.
FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about above across after again against all also am among an and any are as at be because been
        before being below between both but by can could did do does during each either else every except
        exist exists few fewer fewest find for from get give had has have having he her here his how however i
        if in including into is it its just least less list many may me more most much must my neither no none
        nor not of off on once one only or other others our out over per please return s same she should show
        since so some such t tell than that the their them then there therefore these they this those through
        to too under until up us very was we were what when where whether which while who whom whose why will
        with within without would yes you your""",
    )
)
# Words that say what to compute, not what about.
MEASURE_WORDS = frozenset(
    re.findall(
        r"\w+",
        """amount average best big biggest bottom column count data database different distinct entry first
        five four greatest highest id item large largest last latest long longest lowest max maximum mean
        median min minimum name newest number oldest overall people percentile person record row shortest
        smallest sum table ten three top total two unique value""",
    )
)
# What says to leave out the value after it. Linking, the checks and follow-ups must agree on this.
LEAVING_OUT = (
    r"(?:not|never|\w+n['’]t) (?:count(?:ing)?|includ(?:e|ing))|leav(?:e|ing) out|exclud(?:e|ing)"
    r"|ignoring|omitting|except|besides|other than|(?:apart|aside) from"
)
# "one" is left out: it is a pronoun more often than a count.
SPELT_NUMBERS = {
    word: n for n, word in enumerate(re.findall(r"\w+", "two three four five six seven eight nine ten"), 2)
}
_ROUND_NUMBERS = {"eleven": 11, "twelve": 12, "fifteen": 15, "thousand": 1000, "million": 1_000_000} | {
    word: 10 * n
    for n, word in enumerate(
        re.findall(r"\w+", "twenty thirty forty fifty sixty seventy eighty ninety hundred"), 2
    )
}


def fold(text: str) -> str:
    """Text as it is compared: one letter case, one Unicode form, straight apostrophes."""
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("‘", "'")


def words(text: str) -> list[str]:
    return WORD.findall(fold(text))


def is_english(text: str, signs: int = 1) -> bool:
    """Whether it has so many of the small words that other languages lack."""
    return len(FUNCTION_WORDS.intersection(words(text)) - {"a", "in", "no", "me", "s", "t"}) >= signs


def bare(text: str) -> str:
    """A value without its case, accents, spaces and punctuation. A sign that carries meaning stays."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", fold(text)) if not unicodedata.combining(c))
    # The hyphen of `A-`, and whatever parts two numbers, is no mere punctuation.
    parted = re.sub(r"(?<=\d)[\s_.-]+(?=\d)", ":", letters)
    return re.sub(r"""[\s_.'",]|(?<=\w)-(?=\w)""", "", parted) or letters


def overlap(first: str, second: str) -> bool:
    """Whether one value is part of the other, as a LIKE pattern is of a name."""
    shorter, longer = sorted((bare(text.replace("%", "")) for text in (first, second)), key=len)
    return len(shorter) > 2 and shorter in longer


def name_words(name: str) -> list[str]:
    """The words of a name such as `creatorDescription` or `min_age`."""
    return list(_name_words(name))


@lru_cache(_REMEMBERED)
def _name_words(name: str) -> list[str]:
    return words(re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name))


@lru_cache(_REMEMBERED)
def singular(word: str) -> str:
    """A rough singular: enough to match "cities" with `city`, not to be shown."""
    return re.sub(r"(?<=ss|ch|sh)es$|(?<=[^s])s$", "", re.sub(r"ies?$", "y", word))


def singular_to_show(noun: str) -> str:
    return re.sub(r"(?<=ss|ch|sh)es$|(?<=\w[^siu])s$", "", re.sub(r"(?<=\w{3})ies$", "y", noun))


def plural(noun: str) -> str:
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def numbers_in(text: str) -> list[float]:
    """The numbers in a text, without their signs. The small ones may be spelt out."""
    digits = re.findall(r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?", text)
    names = SPELT_NUMBERS | _ROUND_NUMBERS
    spelt = [float(names[word]) for word in words(text) if word in names]
    return [float(number.replace(",", "")) for number in digits] + spelt


def has_word(text: str, word: str) -> bool:
    return re.search(_whole(word), text, re.IGNORECASE) is not None


def replace_word(text: str, old: str, new: str) -> str:
    return re.sub(_whole(old), lambda _: new, text, flags=re.IGNORECASE)


def _whole(word: str) -> str:
    return rf"(?<!\w){re.escape(word)}(?!\w)"


def content_words(text: str) -> set[str]:
    return {singular(word) for word in words(text) if word not in FUNCTION_WORDS}


def leading_number(text: str) -> float | None:
    """The first number of a text that has no letters, such as `1,204` or `2023-03-31`."""
    return None if any(character.isalpha() for character in text) else next(iter(numbers_in(text)), None)


def as_text(given: str) -> str:
    """Arguments and file names can hold bytes that are not text, which neither SQLite nor JSON can store."""
    return given.encode(errors="replace").decode()


def one_line(text: str) -> str:
    return " ".join(text.split())


def tidy_question(question: str, called: str = "question") -> str:
    """One line of text, so that no part of a question can pass for a step."""
    if len(question) > MAX_QUESTION_LENGTH:
        raise InputError(f"The {called} is longer than the limit of {MAX_QUESTION_LENGTH:,} characters.")
    if not question.strip():
        raise InputError(f"The {called} is empty.")
    return one_line(as_text(question))


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def listed(items: Sequence[object], limit: int) -> str:
    first = ", ".join(map(str, items[:limit]))
    return f"{first} and {len(items) - limit:,} more" if len(items) > limit else first


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def counted_rows(rows: Sequence[object], is_truncated: bool) -> str:
    return f"more than {counted(len(rows), 'row')}" if is_truncated else counted(len(rows), "row")
