"""The English words by which people ask for a change. Other words are left to the model."""

import re

from nl2sql.words import LEAVING_OUT

FILLER = frozenset(
    re.findall(
        r"\w+",
        """a about actually again an and are as at be but can could d did do does figure figures for get give
        he her his how i in instead is it its just ll me mean meant need now of ok okay on one ones only
        please really result results row rows s same see she should show so thanks that the their them then
        there these they thing this those to try use want wanted was we were what whats with would you""",
    )
)
"""They make no difference to what is asked."""
FUNCTIONS = {
    "average": "average",
    "median": "median",
    "total": "total",
    "sum": "total",
    "altogether": "total",
    "maximum": "highest",
    "minimum": "lowest",
}
SHARES = frozenset(("percentage", "percentages", "percent", "share", "shares", "proportion"))
ONCE = frozenset(("once", "twice", "distinct", "different", "unique", "duplicate", "duplicates", "repeats"))
BREAKDOWN = frozenset(("break", "broken", "down", "breakdown", "split", "group", "grouped", "separately"))
AS_WELL = frozenset(("also", "too", "well", "include", "including"))
SAME_ROWS = frozenset(("those", "these", "them", "they", "their"))
WIDENING = frozenset(
    re.findall(
        r"\w+", "about all any anywhere else ever every everyone everything other others overall rest whole"
    )
)
SIDE_BY_SIDE = frozenset(("separate", "separately", "versus", "vs"))
SORTING = frozenset(("sort", "sorted", "order", "ordered", "rank", "ranked"))
ENDS = dict.fromkeys(("top", "highest", "biggest", "largest", "most", "descending"), "highest first")
ENDS |= dict.fromkeys(("bottom", "lowest", "smallest", "fewest", "least", "ascending"), "lowest first")
UNITS = ("decade", "year", "month")
DENIAL = re.compile(
    rf"\b(?:{LEAVING_OUT}|take out|without|ignore|omit|drop|remove|skip|not|no longer)\b",
    re.IGNORECASE,
)
STEERING = frozenset(
    {*FILLER, *FUNCTIONS, *SHARES, *ONCE, *BREAKDOWN, *SIDE_BY_SIDE, *SORTING, *ENDS}
    | {"count", "number", "first", "last", "three", "five", "ten", "name", "names", "overall"}
)
"""Words that say what to do with an answer, and name no subject."""
