"""The figures in a sentence, held against those in its sources."""

import re
from bisect import bisect_left

from nl2sql.words import SPELT_NUMBERS, words

_NUMBER = re.compile(r"(?:(?<![\w.,-])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[+-]?\d+)?")
_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "%": 0.01, "percent": 0.01}
_FIGURE = re.compile(rf"({_NUMBER.pattern})(?: ?({'|'.join(_SCALES)}))?")
_LIST_MARK = re.compile(r"^\s*\d+[.)] ", re.MULTILINE)


def unsourced_figures(sentence: str, sources: str) -> list[str]:
    """Those that are no figure of the sources, however rounded."""
    written = [float(number.replace(",", "")) for number in _NUMBER.findall(sources)]
    spelt = [float(SPELT_NUMBERS[word]) for word in words(sources) if word in SPELT_NUMBERS]
    # "85 below sea level" words -85.
    known = sorted({*written, *map(abs, written), *spelt})

    def is_known(number: float, tolerance: float) -> bool:
        position = bisect_left(known, number - tolerance)
        return position < len(known) and known[position] <= number + tolerance

    missing = []
    for figure in _FIGURE.finditer(_LIST_MARK.sub("", sentence)):
        number = float(figure[1].replace(",", ""))
        rounding = 0.500001 * 10 ** -len(figure[1].partition(".")[2])
        if not any(is_known(number * scale, rounding * scale) for scale in (1, _SCALES.get(figure[2], 1))):
            missing.append(figure[0])
    return missing + [
        word for word in words(sentence) if word in SPELT_NUMBERS and not is_known(SPELT_NUMBERS[word], 0)
    ]
