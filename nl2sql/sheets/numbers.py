"""Numbers as spreadsheets write them: `2,192,098`, `1.204,50`, `$56.7M`, `-24%`, `(12)`."""

import math
import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

# A float keeps 15 digits, so a spreadsheet cannot have calculated a longer whole number.
MAX_PLAIN_DIGITS = 15
_LONG_DIGITS = 9

_CURRENCY = r"(?:US|[ACRS]|AU|CA|HK|MX|NZ)?\$|[€£¥₹₩₽₺₦₪₱]|USD|EUR|GBP|CHF|CAD|AUD|JPY|CNY|INR|BRL|kr\.?|zł"
_MEASURE = r"[mk]?g|lbs?|oz|[kcm]m|mi|ft|mph|km/h|ml|ha|kWh|°[CF]"
_UNIT_NAMES = {"$": "dollars", "€": "euros", "£": "pounds", "%": "percent", "lbs": "lb"}
_UNIT_NAMES |= {"US$": "dollars", "USD": "dollars", "EUR": "euros", "GBP": "pounds"}
_POWERS = {"k": 3, "m": 6, "b": 9, "t": 12, "mn": 6, "bn": 9, "tn": 12}
_POWERS |= {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SIGNS = str.maketrans("−–’", "--'")
_SHORT_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,7}")


class NumberForm(NamedTuple):
    """How a number was written. A column has few forms, however long it is."""

    unit: str = ""
    scale: str = ""
    grouping: str = ""
    sign: str = ""
    has_mark: bool = False
    is_whole: bool = True
    is_zero: bool = False
    is_long: bool = False
    code: str = ""
    """Why it is more likely a code than a quantity."""


_PLAIN, _ZERO = NumberForm(), NumberForm(is_zero=True)


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?P<sign>[-+(]?)\ ?(?:(?P<before>{_CURRENCY})\ ?(?P<inner_sign>[-+(]?)\ ?)?
        (?=[{mark}]?[0-9])
        (?P<whole>[0-9]*
          | [1-9][0-9]{{0,2}}(?P<grouping>[{grouping}\ '])[0-9]{{3}}(?:(?P=grouping)[0-9]{{3}})*
          | [1-9][0-9]?(?:(?P<lakhs>[{grouping}])[0-9]{{2}})+,[0-9]{{3}}(?!,))
        (?:[{mark}](?P<fraction>[0-9]+))?
        (?:[eE](?P<exponent>[-+]?[0-9]{{1,3}}))?
        (?:\ ?(?P<scale>(?i:{"|".join(_POWERS)})))??
        (?:\ ?(?P<after>%|{_MEASURE}|{_CURRENCY}))?
        \ ?(?P<end>[-)]?)""",
        re.VERBOSE,
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def read_number(mark: str, text: str) -> tuple[int | float, NumberForm] | None:
    """The number in a cell, given its decimal mark."""
    if _SHORT_INTEGER.fullmatch(text):
        return int(text), _ZERO if text == "0" else _PLAIN
    if not text.isascii():
        if any(unicodedata.category(letter) == "No" for letter in text):
            return None  # The footnote in 12² would become a digit.
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    if len(text) > 100 or not (found := _PATTERNS[mark].fullmatch(text)):
        return None
    sign, before, inner_sign, whole, grouping, lakhs, fraction, exponent, scale, after, end = found.groups("")
    sign, grouping, unit = sign + inner_sign + end, grouping or lakhs, before or after
    if sign not in ("", "+", "-", "()") or (before and after):
        return None
    if scale == "m" and not unit:
        return None  # Metres, minutes or millions.

    digits = whole.replace(grouping, "") if grouping else whole
    written = f"{'-' if sign in ('-', '()') else ''}{digits}.{fraction}0"
    exact = Decimal(f"{written}e{int(exponent or 0) + _POWERS.get(scale.lower(), 0)}")
    value: int | float = float(exact)
    if math.isinf(value):
        return None
    is_whole = abs(value) < 2**63 and exact == int(exact)

    code = ""
    if len(whole) > 1 and whole[0] == "0":
        code = "leading zeros"
    elif exponent.isdigit() and not fraction:
        code = "letters among digits"
    elif not (grouping or fraction or unit) and len(whole) > (
        _LONG_DIGITS if sign == "+" else MAX_PLAIN_DIGITS
    ):
        code = "long identifiers"
    form = NumberForm(
        _UNIT_NAMES.get(unit, unit),
        scale,
        grouping,
        "x-" if end == "-" else sign,
        bool(fraction),
        is_whole,
        not value,
        len(digits) >= _LONG_DIGITS and not (fraction or unit or grouping == ","),
        code,
    )
    return int(exact) if is_whole else value, form
