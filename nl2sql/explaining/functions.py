"""Functions, choices and conversions in words."""

from sqlglot import exp

from nl2sql.catalog.glossary import quoted
from nl2sql.explaining.kinds import is_number, is_numeric, sort_of
from nl2sql.explaining.teller import Teller, series
from nl2sql.explaining.vocabulary import FUNCTIONS, blanks, given
from nl2sql.traps.rewrite import is_call

_PARTS_OF_A_DATE = {
    "%Y": "year",
    "%m": "month (1 to 12)",
    "%d": "day of the month",
    "%H": "hour",
    "%Y-%m": "year and month",
    "%Y-%m-%d": "date",
    "%w": "day of the week (0 is Sunday)",
    "%W": "week of the year (from Monday)",
    "%j": "day of the year",
    "%s": "seconds since 1970",
}
_TRIMMED = {"": "both ends", "BOTH": "both ends", "LEADING": "its start", "TRAILING": "its end"}
_TYPES = exp.DataType


def function(teller: Teller, node: exp.Expr) -> str | None:
    wording = next((one for one in FUNCTIONS.get(type(node), ()) if blanks(one) == given(node)), None)
    if wording is None:
        return None
    # What is done to the whole of a phrase may follow it after a comma.
    say = teller.value if wording.startswith("{this}, rounded") else teller.part
    text = wording.format_map({name: say(node.args[name]) for name in sorted(given(node), reverse=True)})
    return text.replace(" 1 decimal places", " 1 decimal place") if text.endswith("places") else text


def text(teller: Teller, node: exp.Expr) -> str | None:
    if isinstance(node, exp.DPipe | exp.Concat):
        return " followed by ".join(map(teller.part, node.expressions or node.flatten()))
    if isinstance(node, exp.Trim):
        what = f"the characters {teller.part(node.expression)}" if node.expression else "spaces"
        where = _TRIMMED[str(node.args.get("position") or "").upper()]
        return f"{teller.part(node.this)} without {what} at {where}"
    if isinstance(node, exp.Collate) and node.expression.name.lower() == "nocase":
        return f"{teller.part(node.this)} in any letter case"
    if isinstance(node, exp.Substring) and is_number(node.args.get("start"), 1) and node.args.get("length"):
        if is_number(node.args["length"], 4) and sort_of(teller, node.this) == "time":
            return f"the year of {teller.part(node.this)}"
        return f"the first {teller.part(node.args['length'])} characters of {teller.part(node.this)}"
    if isinstance(node, exp.Substring) and (label := _label_before(node)):
        return f"the text after {teller.part(label)} in {teller.part(node.this)}"
    cleaned, marks = without_marks(node)
    return f"{teller.part(cleaned)} without {series(list(map(teller.part, marks)), 'or')}" if marks else None


def without_marks(node: exp.Expr) -> tuple[exp.Expr, list[exp.Expr]]:
    """What REPLACE takes marks out of, and those marks."""
    marks: list[exp.Expr] = []
    while isinstance(node, exp.Replace) and node.args.get("replacement") == exp.Literal.string(""):
        node, marks = node.this, [node.expression, *marks]
    return node, marks


def _label_before(node: exp.Substring) -> exp.Expr | None:
    """The 'Age: ' of `SUBSTR(x, INSTR(x, 'Age: ') + 5)`."""
    start = node.args.get("start")
    if (
        node.args.get("length")
        or not isinstance(start, exp.Add)
        or not isinstance(start.this, exp.StrPosition)
    ):
        return None
    label: exp.Expr = start.this.args["substr"]
    skipped = start.expression
    is_past_it = is_number(skipped, len(label.name)) or (
        isinstance(skipped, exp.Length) and skipped.this == label
    )
    return label if label.is_string and start.this.this == node.this and is_past_it else None


def time(teller: Teller, node: exp.Expr) -> str | None:
    if isinstance(node, exp.TsOrDsToTimestamp):
        return _moment(teller, node.this)
    if isinstance(node, exp.AtTimeZone):
        return f"{teller.part(node.this)} in the time zone {teller.part(node.args['zone'])}"
    if isinstance(node, exp.Interval) and isinstance(node.this, exp.Literal):
        return f"{node.name} {node.text('unit').lower()}" if node.unit else f"the span {quoted(node.name)}"
    if isinstance(node, exp.TimeToStr):
        layout = node.args["format"]
        if layout.is_string and layout.name in _PARTS_OF_A_DATE:
            return f"the {_PARTS_OF_A_DATE[layout.name]} of {teller.part(node.this)}"
        return f"{teller.part(node.this)} written as {teller.part(layout)}"
    if isinstance(node, exp.Extract):
        return f"the {node.name.lower()} of {teller.part(node.expression)}"
    if isinstance(node, exp.TimestampTrunc):
        return f"the start of the {node.text('unit').lower()} of {teller.part(node.this)}"
    if not (is_call(node, "date", "datetime", "julianday") and node.expressions):
        return None
    what = {"date": "day", "datetime": "time", "julianday": "day number"}[node.name.lower()]
    moment, *changes = node.expressions
    changed = f", changed by {', then '.join(map(teller.part, changes))}" if changes else ""
    is_today = what == "day" and moment == exp.Literal.string("now")
    return ("today" if is_today else f"the {what} of {_moment(teller, moment)}") + changed


def _moment(teller: Teller, node: exp.Expr) -> str:
    return "now" if node == exp.Literal.string("now") else teller.part(node)


def choice(teller: Teller, node: exp.Expr) -> str | None:
    if isinstance(node, exp.Coalesce):
        return ", or if that is empty, ".join(map(teller.part, [node.this, *node.expressions]))
    if isinstance(node, exp.Greatest | exp.Least):
        values = series([teller.part(one) for one in (node.this, *node.expressions)])
        return f"whichever is {'higher' if isinstance(node, exp.Greatest) else 'lower'} of {values}"
    if isinstance(node, exp.Tuple):
        return f"the combination of {series([teller.part(one) for one in node.expressions])}"
    if not isinstance(node, exp.Case | exp.If):
        return None
    subject = f"{teller.part(node.this)} is " if isinstance(node, exp.Case) and node.this else ""
    branches = [
        f"{teller.part(branch.args['true'])} where "
        + (subject + teller.part(branch.this) if subject else teller.condition(branch.this))
        for branch in node.args.get("ifs") or [node]
    ]
    otherwise = node.args.get("default") or node.args.get("false")
    return ", otherwise ".join([*branches, teller.part(otherwise) if otherwise else "nothing"])


def conversion(teller: Teller, node: exp.Expr) -> str | None:
    if not isinstance(node, exp.Cast):
        return None
    if only_keeps_fractions(teller, node):
        return teller.value(node.this)
    converted = _converted(teller, node)
    return converted and converted + ", or empty where that fails" * isinstance(node, exp.TryCast)


def _converted(teller: Teller, node: exp.Cast) -> str | None:
    kind, sizes = node.to.this, [size.name for size in node.to.expressions]
    if kind in _TYPES.NUMERIC_TYPES:
        value, marks = without_marks(node.this)
        how = "read as a whole number" if kind in _TYPES.INTEGER_TYPES else "read as a number"
        how += f" with {[*sizes, 0][1]} decimal places" if sizes and kind == _TYPES.Type.DECIMAL else ""
        how += f", ignoring {series(list(map(teller.part, marks)))}" if marks else ""
        return f"{teller.part(value)} ({how})"
    if sizes:
        return None
    if kind in _TYPES.TEXT_TYPES:
        return f"{teller.part(node.this)} as text"
    if kind in _TYPES.TEMPORAL_TYPES and teller.parsed.dialect.has_strict_types:
        return (
            f"{teller.part(node.this)} as a {'date' if kind == _TYPES.Type.DATE else node.to.sql().lower()}"
        )
    return None


def only_keeps_fractions(teller: Teller, node: exp.Expr) -> bool:
    """A reader never doubted that a number may have one."""
    is_to_fraction = (
        isinstance(node, exp.Cast) and node.to.this in _TYPES.REAL_TYPES and not node.to.expressions
    )
    return is_to_fraction and is_numeric(teller, node.this)
