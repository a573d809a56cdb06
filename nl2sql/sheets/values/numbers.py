"""Numbers as spreadsheets write them: `2,192,098`, `1.204,50`, `$56.7M`, `-24%`, `(12)`."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from nl2sql.sheets.grid import BETWEEN

# A float keeps 15 digits, so a spreadsheet cannot have calculated a longer whole number.
MAX_PLAIN_DIGITS = 15
MAX_LENGTH = 100
_LONG_DIGITS = 9

# Not any three capitals, as AAA 123 is more likely a plate than an amount.
_CODES = "USD EUR GBP CHF CAD AUD JPY CNY INR BRL NZD MXN SEK NOK DKK PLN CZK HUF RON ZAR SGD HKD KRW RUB TRY"
_CODES += " ILS AED SAR NGN KES EGP IDR MYR THB VND PKR ARS CLP COP UAH TWD"
_CURRENCY = rf"(?:US|[ACRS]|AU|CA|HK|MX|NZ)?\$|[£¤¥฿\u20a0-\u20c0]|{'|'.join(_CODES.split())}|kr\.?|zł|Kč"
_MEASURE = r"[mk]?g|lbs?|oz|[kcm]m|mi|ft|mph|km/h|ml|ha|kWh|°[CF]"
_UNIT_NAMES = {"$": "dollars", "€": "euros", "£": "pounds", "%": "percent", "lbs": "lb"}
_UNIT_NAMES |= {"US$": "dollars", "USD": "dollars", "EUR": "euros", "GBP": "pounds"}
_POWERS = {"k": 3, "m": 6, "b": 9, "t": 12, "mn": 6, "bn": 9, "tn": 12}
_POWERS |= {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SIGNS = str.maketrans("−–’", "--'")
_SHAPE = str.maketrans("23456789", "11111111")
_EXPONENT = re.compile(r"[eE](?<=\d.)[-+]?\d")
_DRESSING = " '+)$€£%"
_SIMPLE = re.compile(rf"[-(0-9eE.,{_DRESSING}]+(?<!-)")
_UNDRESS = {
    ".": str.maketrans("(", "-", _DRESSING + ","),
    ",": str.maketrans("(,", "-.", _DRESSING + "."),
}


class NumberForm(NamedTuple):
    """How a number was written. A column has few forms, however long it is."""

    unit: str = ""
    scale: str = ""
    grouping: str = ""
    sign: str = ""
    decimals: int = 0
    is_whole: bool = True
    is_zero: bool = False
    is_long: bool = False
    code: str = ""
    """Why it is more likely a code than a quantity."""
    is_simple: bool = False
    """Whether `undressed` leaves a plain number of it."""
    is_odd: bool = False
    """Whether it is spelt in a way that the other fields do not show: .5, 5e0, ５."""
    is_rounded: bool = False
    """Whether it has more digits than a float is sure to keep."""
    ends_in_zero: bool = False
    """As 1.10 does, and 1.00 does not."""
    has_no_tenths: bool = False
    """As 1.05 and 1.0 have none."""

    @property
    def is_bare(self) -> bool:
        return not (self.unit or self.scale or self.grouping or self.sign)


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?P<sign>[-+(]?)\ ?(?:(?P<before>{_CURRENCY})\ ?(?P<inner_sign>[-+(]?)\ ?)?
        (?=[{mark}]?[0-9])
        (?P<whole>[0-9]*
          | [1-9][0-9]{{0,2}}(?P<grouping>[{grouping}\ '])[0-9]{{3}}(?:(?P=grouping)[0-9]{{3}})*
          | [1-9][0-9]?(?:(?P<lakhs>[{grouping}])[0-9]{{2}})+,[0-9]{{3}}(?!,))
        (?:[{mark}](?P<fraction>[0-9]+))?
        (?:[eE](?P<exponent>-[0-9]{{1,3}}|\+?0?[0-9]{{1,2}}))?
        (?:\ ?(?P<scale>(?i:{"|".join(_POWERS)})))??
        (?:\ ?(?P<after>%|{_MEASURE}|{_CURRENCY}))?
        \ ?(?P<end>[-)]?)""",
        re.VERBOSE,
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def read_number(mark: str, text: str) -> tuple[int | float, NumberForm] | None:
    """The number in a cell, given its decimal mark."""
    if len(text) > MAX_LENGTH:
        return None
    is_simple = bool(_SIMPLE.fullmatch(text))
    if is_respelt := not text.isascii():
        if any(unicodedata.category(letter) == "No" for letter in text):
            return None  # The footnote in 12² would become a digit.
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    if not (found := _PATTERNS[mark].fullmatch(text)):
        return None
    sign, before, inner_sign, whole, grouping, lakhs, fraction, exponent, scale, after, end = found.groups("")
    sign, grouping, unit = sign + inner_sign + end, grouping or lakhs, before or after
    if sign not in ("", "+", "-", "()") or (before and after):
        return None
    if scale in ("m", "b", "t") and not unit:
        return None  # Metres, minutes or millions; tonnes; a statistician's flag for a break in the series.

    digits = whole.replace(grouping, "") if grouping else whole
    written = f"{'-' if sign in ('-', '()') else ''}{digits}.{fraction}0"
    exact = Decimal(f"{written}e{int(exponent or 0) + _POWERS.get(scale.lower(), 0)}")
    is_whole = abs(exact) < 10**18 and exact == int(exact)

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
        unit=_UNIT_NAMES.get(unit, unit),
        scale=scale,
        grouping=grouping,
        sign="x-" if end == "-" else sign,
        decimals=len(fraction),
        is_whole=is_whole,
        is_zero=not exact,
        is_long=len(digits) >= _LONG_DIGITS and not (fraction or unit or grouping == ","),
        code=code,
        is_simple=is_simple and abs(exact) < 10**MAX_PLAIN_DIGITS,
        is_odd=bool(exponent or not whole or is_respelt),
        is_rounded=len((digits + fraction).strip("0")) > MAX_PLAIN_DIGITS,
        ends_in_zero=fraction.endswith("0") and bool(fraction.strip("0")),
        has_no_tenths=fraction.startswith("0"),
    )
    return int(exact) if is_whole else float(exact), form


def shapes_of(text: str) -> list[str]:
    """For cells joined by `BETWEEN`, each with its digits above 1 made 1.

    Numbers of one shape have one form, and a column has few shapes. Only an exponent's digits matter.
    """
    shapes = text.translate(_SHAPE).split(BETWEEN)
    if ("e" in text or "E" in text) and _EXPONENT.search(text):
        cells = zip(text.split(BETWEEN), shapes, strict=True)
        return [cell if _EXPONENT.search(cell) else shape for cell, shape in cells]
    return shapes


@lru_cache(maxsize=20_000)
def read_shape(mark: str, shape: str) -> tuple[int | float, NumberForm] | None:
    return read_number(mark, shape)


def undressed(mark: str, text: str) -> str:
    """Simple numbers as `int` and `float` take them. A whole column can be done at once."""
    return text.translate(_UNDRESS[mark])
