"""Words in questions, answers and names."""

import re
import unicodedata

WORD = re.compile(r"[^\W_]+")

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


def fold(text: str) -> str:
    """Text as it is compared: one letter case, one Unicode form, straight apostrophes."""
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("‘", "'")


def words(text: str) -> list[str]:
    return WORD.findall(fold(text))


def name_words(name: str) -> list[str]:
    """The words of a name such as `creatorDescription` or `min_age`."""
    return words(re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name))


def singular(word: str) -> str:
    """A rough singular: enough to match "cities" with `city`, not to be shown."""
    return re.sub(r"(?<=ss|ch|sh)es$|(?<=[^s])s$", "", re.sub(r"ies?$", "y", word))


def as_text(given: str) -> str:
    """Arguments and file names can hold bytes that are not text, which neither SQLite nor JSON can store."""
    return given.encode(errors="replace").decode()


def one_line(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
