"""Whether the figures and names in a worded answer come from the rows or the question."""

import re
from collections.abc import Sequence
from itertools import groupby

from nl2sql.engines.base import Result
from nl2sql.linking.figures import unsourced_figures
from nl2sql.linking.values import value_key
from nl2sql.words import FUNCTION_WORDS, SPELT_NUMBERS, name_words, singular, words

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
    answer: str, known: str, result: Result, values: Sequence[str], names: Sequence[str]
) -> list[str]:
    """The answer's numbers and names that are neither in the rows nor `known`, as the question's are.

    `values` are the database's values that the answer mentions; `names` are its tables and columns.
    """
    cells = [str(cell) for row in result.rows for cell in row if cell is not None]
    sources = "\n".join([known, *cells])
    # That a count or a total comes in one row is no source for "1".
    is_one_figure = len(result.rows) == 1 and all(isinstance(cell, int | float) for cell in result.rows[0])
    found = unsourced_figures(answer, sources if is_one_figure else f"{sources}\n{len(result.rows)}")
    found += _names(answer, sources, [*names, *result.columns])
    searchable = f" {value_key(sources)} "
    found += [value for value in values if f" {value_key(value)} " not in searchable]
    return list(dict.fromkeys(found))


def _names(answer: str, sources: str, names: Sequence[str]) -> list[str]:
    known = {singular(word) for word in words(sources)}
    known |= {singular(word) for name in names for word in (*name_words(name), *words(name))}
    plain = FUNCTION_WORDS | _OPENERS | set(SPELT_NUMBERS)

    def lacks_source(word: str) -> bool:
        return singular(word) not in known

    runs = groupby(re.findall(r"[^\W_]+|\S", answer), lambda word: word[0].isupper())
    capitalised = [" ".join(w for w in run if w.lower() not in plain) for is_name, run in runs if is_name]
    return [name for name in capitalised if any(map(lacks_source, words(name)))]
