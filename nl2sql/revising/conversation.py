"""Whether some words follow up an answer or start a new subject, and the whole request that they make."""

import re
from collections.abc import Sequence

from nl2sql.linking.mentions import Mention
from nl2sql.linking.periods import Period, find_periods
from nl2sql.revising.cues import STEERING
from nl2sql.words import FUNCTION_WORDS, WORD, fold

_GOES_ON = re.compile(
    r"(and|but|now|also|only|just|same|then|instead|(what|how) about|what if"
    r"|make (it|that)|forget|add|drop|remove|leave|exclude|ignore|split|narrow)\b"
)
# These may also open a whole question, as in "In 2020, how many ...?".
_MAY_GO_ON = re.compile(
    r"(includ\w+|as|by|per|in|for|from|since|before|after|with|without|except|\w+cluding|no|not)\b"
)
_ASKS = re.compile(r"\b(how|what|whats|which|who|whose|when|where|list|show|give|find|count|tell)\b")
_ASKS_OF_A_VALUE = re.compile(r"(who|what|where|when)\W+(is|was|s) (the )? *0")
# For each word that points back: how many words of a subject may come before it. More, and it points to them.
_POINTERS = dict.fromkeys(("that", "it", "its", "their", "also"), 0)
_POINTERS |= dict.fromkeys(("he", "she", "his", "her", "they", "them", "those", "these", "ones", "this"), 1)
_SHORT = 4
_POINTS_BACK = re.compile(
    r"\b(that|this|those|these|above|before|too)\W*\Z"
    r"|\b(instead|which one|(do|did|are|were|have) they)\b|\b(in|of|for) those (?!who|that|with)\w"
)
_NAMES_THE_ANSWER = re.compile(r"\b(above|those|these|that) (results?|list|answer)\b")
_NOT_BACK = re.compile(
    r"\bthis (year|month|week|quarter|file|data\w*|table|sheet|spreadsheet|survey|list)\b|\bis it\b"
    r"|\b(of|among) those (who|that|with|without)\b|\ball these\b|(?<=names) that\b"
)


def is_follow_up(said: str, mentions: Sequence[Mention]) -> bool:
    """Only words that cannot stand alone are. To take a new subject for one would keep the old filters."""
    for part in reversed(values_in(said, mentions)):
        said = f"{said[: part.start]} 0 {said[part.end :]}"
    text = re.sub(r"\A(\W|ok\b|okay\b|so\b|please\b|thanks\b)+", "", fold(said))
    subject = [word.start() for word in WORD.finditer(text) if _names_something(word[0])]
    if (
        _GOES_ON.match(text)
        or _NAMES_THE_ANSWER.search(text)
        or not (subject or _ASKS_OF_A_VALUE.match(text))
    ):
        return True
    opens_so = _MAY_GO_ON.match(text) and not _ASKS.search(text)
    if len(subject) <= _SHORT and opens_so:
        return True
    if (back := _POINTS_BACK.search(text)) and sum(start < back.start() for start in subject) <= _SHORT:
        # In "Who applied, and what did they get?", it points to the first part.
        has_first_part = re.search(r"[?.,] | and (how|what|who|which|where|when) ", text[: back.start()])
        return back.end() == len(text) or not has_first_part
    for word in WORD.finditer(_NOT_BACK.sub(lambda match: " " * len(match[0]), text)):
        before = sum(start < word.start() for start in subject)
        # "Of the grants, how many of them ..." has named its subject, as has "Did Oslo say when it ...".
        is_named = before and re.search("[,0]", text[subject[0] : word.start()])
        if before <= _POINTERS.get(word[0], -1) and not is_named:
            return len(subject) <= 2 * _SHORT
    return False


def values_in(text: str, mentions: Sequence[Mention]) -> list[Mention | Period]:
    """Left to right."""
    periods = {period.start: period for period in find_periods(text, mentions)}
    found: list[Mention | Period] = [*mentions, *periods.values()]
    return sorted(found, key=lambda part: part.start)


def _names_something(word: str) -> bool:
    return not (word.isdigit() or word in FUNCTION_WORDS or word in STEERING)


def joined(question: str, said: str) -> str:
    """The whole request, which means the same to a reader who saw neither answer."""
    return f"{question}{'' if question.endswith(('.', '?', '!')) else '.'} Then: {said}"


def with_value(question: str, mentions: Sequence[Mention], old: str, new: str) -> str | None:
    """The earlier question with another value in it, if it names the old one just once."""
    places = [(one.start, one.end) for one in mentions if one.is_written_as(old)]
    for period in find_periods(question, mentions):
        if old.startswith(period.iso) and period.side == "=":
            # A year alone leaves the month or the day as it was.
            year = period.written.find(period.iso[:4]) + period.start
            places.append((year, year + 4) if len(new) == 4 else (period.start, period.end))
    if len(places) != 1:
        return None
    [(start, end)] = places
    return question[:start] + new + question[end:]
