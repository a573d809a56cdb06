"""Whether a worded answer holds the expected names and figures."""

import re
from collections.abc import Sequence
from decimal import Decimal

from nl2sql.words import FUNCTION_WORDS, fold

_NUMBER = r"(?:(?<![\w-])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
# Chinese and Japanese put no spaces between words, so there each character stands alone.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_TERM = re.compile(rf"({_NUMBER})|[{_UNSPACED}]|[^\W\d_{_UNSPACED}][^\W_{_UNSPACED}]*(?:[+#]+(?!\w))?")
_SPELT = {
    word: Decimal(number)
    for number, word in enumerate(re.findall(r"\w+", "zero one two three four five six seven eight nine ten"))
}


def missing_keywords(keywords: Sequence[str], answer: str) -> list[str]:
    said = _terms(answer)

    def is_said(keyword: str) -> bool:
        wanted = _terms(keyword)
        if not wanted:
            return keyword in answer
        return any(said[start : start + len(wanted)] == wanted for start in range(len(said)))

    return [keyword for keyword in keywords if not is_said(keyword)]


def keywords_of(answer: str, question: str) -> list[str]:
    """The figures and capitalised words that a gold answer adds to its question, or else all of it."""
    found = [
        term[0]
        for term in _TERM.finditer(answer)
        if term[1] or (term[0][0].isupper() and term[0].lower() not in FUNCTION_WORDS)
    ]
    return missing_keywords(list(dict.fromkeys(found)), question) or [answer]


def _terms(text: str) -> list[str | Decimal]:
    """Whole words and whole numbers, so that neither is found inside a longer one."""
    return [
        Decimal(term[1].replace(",", "")) if term[1] else _SPELT.get(term[0], term[0])
        for term in _TERM.finditer(fold(text).replace("−", "-"))
    ]
