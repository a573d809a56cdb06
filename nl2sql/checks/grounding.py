"""Whether the figures and names in a worded answer come from the rows or the question."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby

from nl2sql.engines.base import Result
from nl2sql.linking.values import value_key
from nl2sql.words import FUNCTION_WORDS, SPELT_NUMBERS, name_words, singular, words

_NUMBER = re.compile(r"(?:(?<![\w.,-])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[+-]?\d+)?")
_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "%": 0.01, "percent": 0.01}
_FIGURE = re.compile(rf"({_NUMBER.pattern})(?: ?({'|'.join(_SCALES)}))?")
_LIST_MARK = re.compile(r"^\s*\d+[.)] ", re.MULTILINE)
# Words that take a capital because they open a sentence.
_OPENERS = frozenset(
    re.findall(
        r"\w+",
        """according altogether answer approximately around average based combined currently final first here
        highest looking lowest note nobody nothing overall result results roughly second several sorry third
        together top total unfortunately""",
    )
)


def unsupported(
    answer: str, question: str, result: Result, values: Sequence[str], names: Sequence[str]
) -> list[str]:
    """The answer's numbers and names that have no source.

    `values` are the database's values that the answer mentions; `names` are its tables and columns.
    """
    cells = [str(cell) for row in result.rows for cell in row if cell is not None]
    sources = "\n".join([question, *cells])
    answer = _LIST_MARK.sub("", answer)
    found = _numbers(answer, sources, len(result.rows)) + _names(answer, sources, [*names, *result.columns])
    searchable = f" {value_key(sources)} "
    found += [value for value in values if f" {value_key(value)} " not in searchable]
    return list(dict.fromkeys(found))


def _numbers(answer: str, sources: str, row_count: int) -> list[str]:
    written = [float(number.replace(",", "")) for number in _NUMBER.findall(sources)]
    spelt = [float(SPELT_NUMBERS[word]) for word in words(sources) if word in SPELT_NUMBERS]
    # "85 below sea level" words -85.
    known = sorted({*written, *map(abs, written), *spelt, float(row_count)})

    def is_known(number: float, tolerance: float) -> bool:
        position = bisect_left(known, number - tolerance)
        return position < len(known) and known[position] <= number + tolerance

    missing = []
    for figure in _FIGURE.finditer(answer):
        number = float(figure[1].replace(",", ""))
        rounding = 0.500001 * 10 ** -len(figure[1].partition(".")[2])
        if not any(is_known(number * scale, rounding * scale) for scale in (1, _SCALES.get(figure[2], 1))):
            missing.append(figure[0])
    return missing + [
        word for word in words(answer) if word in SPELT_NUMBERS and not is_known(SPELT_NUMBERS[word], 0)
    ]


def _names(answer: str, sources: str, names: Sequence[str]) -> list[str]:
    known = {singular(word) for word in words(sources)}
    known |= {singular(word) for name in names for word in (*name_words(name), *words(name))}
    plain = FUNCTION_WORDS | _OPENERS | set(SPELT_NUMBERS)

    def lacks_source(word: str) -> bool:
        return singular(word) not in known

    runs = groupby(re.findall(r"[^\W_]+|\S", answer), lambda word: word[0].isupper())
    capitalised = [" ".join(w for w in run if w.lower() not in plain) for is_name, run in runs if is_name]
    return [name for name in capitalised if any(map(lacks_source, words(name)))]
