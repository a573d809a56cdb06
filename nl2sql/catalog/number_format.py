"""How a column writes its numbers as text, and the SQL that reads them."""

import re
from collections.abc import Collection
from dataclasses import dataclass

_SCALES = {"K": 1000, "M": 1_000_000, "B": 1_000_000_000}
_SIGNS = "$€£¥%+ "


@dataclass(frozen=True)
class NumberFormat:
    group: str
    point: str
    used: frozenset[str]
    """The characters of its texts."""

    @property
    def has_several_units(self) -> bool:
        return len(self.used & set("$€£¥%")) > 1

    @property
    def pattern(self) -> re.Pattern[str]:
        """With a leading zero or over 15 digits, a text is a code."""
        whole = rf"0|[1-9]\d{{0,2}}([{self.group}]\d{{3}})+|[1-9]\d{{0,14}}"
        return re.compile(rf" *[-+]?[$€£¥]? ?-?({whole})([{self.point}]\d+)?[KMB]? ?[%€]? *")

    def read(self, text: str) -> float:
        if not self.pattern.fullmatch(text):
            raise ValueError(text)
        digits = re.sub(r"[^\d.-]", "", text.replace(self.group, "").replace(self.point, "."))
        return float(digits) * next((size for letter, size in _SCALES.items() if letter in text), 1)

    def expression(self, column: str, number_type: str) -> str:
        cleaned = column
        for mark in (mark for mark in (self.group, *_SIGNS, *_SCALES) if mark in self.used):
            cleaned = f"REPLACE({cleaned}, '{mark}', '')"
        if self.point == "," and self.point in self.used:
            cleaned = f"REPLACE({cleaned}, ',', '.')"
        scales = [f"WHEN {column} LIKE '%{k}%' THEN {size}" for k, size in _SCALES.items() if k in self.used]
        return f"CAST({cleaned} AS {number_type})" + (
            f" * CASE {' '.join(scales)} ELSE 1 END" if scales else ""
        )


def number_format(texts: Collection[str]) -> NumberFormat | None:
    """The one that all the texts are in."""
    used = frozenset("".join(texts))
    if used & _SCALES.keys() and not used & set("$€£¥.,"):
        return None  # 2B may be a flat.
    formats = (NumberFormat(group, point, used) for group, point in (",.", ".,"))
    return next((one for one in formats if all(map(one.pattern.fullmatch, texts))), None)
