"""Conditions in words."""

import re

from sqlglot import exp

from nl2sql.catalog.glossary import quoted
from nl2sql.explaining.kinds import is_test, sort_of
from nl2sql.explaining.naming import inner
from nl2sql.explaining.teller import Teller, series
from nl2sql.explaining.vocabulary import is_known

# For each operator: its words with an amount, and with a time.
_ORDERINGS = {
    exp.GT: ("is more than {}", "is after {}"),
    exp.GTE: ("is at least {}", "is {} or later"),
    exp.LT: ("is less than {}", "is before {}"),
    exp.LTE: ("is at most {}", "is {} or earlier"),
}
# For where a pattern has its % signs: its words, and their opposite.
_SEARCHES = {
    (True, True): ("contains", "does not contain"),
    (False, True): ("starts with", "does not start with"),
    (True, False): ("ends with", "does not end with"),
    (False, False): ("is", "is not"),
}
_CAN_BE_NEGATED = exp.In | exp.Between | exp.Like | exp.ILike | exp.Glob | exp.Is | exp.Exists | exp.Escape


def condition(teller: Teller, node: exp.Expr) -> str:
    if isinstance(node, exp.And | exp.Or):
        parts = [_operand(teller, one) for one in node.flatten()]
        return " and ".join(parts) if isinstance(node, exp.And) else f"either {' or '.join(parts)}"
    if isinstance(node, exp.Not):
        negated = teller.bare(node.this)
        if isinstance(negated, _CAN_BE_NEGATED) and is_known(negated):
            return _test(teller, negated, is_negated=True)
        return f"it is not true that ({teller.condition(negated)})"
    return _test(teller, node, is_negated=False) if is_test(node) else f"{teller.part(node)} is true"


def whether(teller: Teller, node: exp.Expr) -> str | None:
    """A condition that is used as a value."""
    return f"whether {teller.condition(node)}" if is_test(node) else None


def _operand(teller: Teller, node: exp.Expr) -> str:
    text = teller.condition(node)
    return f"({text})" if isinstance(teller.bare(node), exp.Connector) else text


def _test(teller: Teller, node: exp.Expr, *, is_negated: bool) -> str:
    if isinstance(node, exp.Escape) and is_known(node.this):
        is_negated ^= bool(node.this.args.get("negate"))
        return f"{teller.part(node.this.this)} {_search(teller, node.this, is_negated, node.expression)}"
    is_negated ^= bool(node.args.get("negate"))
    if isinstance(node, exp.Exists):
        return f"{teller.step(inner(node.this))} finds {'nothing' if is_negated else 'something'}"
    subject = teller.part(node.this)
    said = _predicate(teller, node, is_negated)
    return f"{subject} {said}" if said else f"{teller.sql(node)} {'does not hold' if is_negated else 'holds'}"


def _predicate(teller: Teller, node: exp.Expr, is_negated: bool) -> str | None:
    is_, other = "is not" if is_negated else "is", node.expression
    if isinstance(node, exp.In):
        if query := node.args.get("query"):
            return f"{is_} among the results of {teller.step(inner(query))}"
        values = [_compared(teller, node, one) for one in node.expressions] or ["in an empty list"]
        return f"{is_} {'one of ' * (len(values) > 1)}{series(values, 'or')}"
    if isinstance(node, exp.Between):
        low, high = (_compared(teller, node, node.args[end]) for end in ("low", "high"))
        return f"{is_} between {low} and {high} (both included)"
    if isinstance(node, exp.Is):
        return f"{is_} {'empty' if isinstance(other, exp.Null) else teller.part(other)}"
    if isinstance(node, exp.Like | exp.ILike):
        return _search(teller, node, is_negated)
    if isinstance(node, exp.Glob) and other.is_string and other.name == "*[0-9]*":
        return "has no digit" if is_negated else "has a digit"
    if isinstance(node, exp.Glob | exp.RegexpLike):
        kind = "pattern" if isinstance(node, exp.Glob) else "regular expression"
        return f"{'does not fit' if is_negated else 'fits'} the {kind} {teller.part(other)}"
    return _comparison(teller, node)


def _comparison(teller: Teller, node: exp.Expr) -> str | None:
    if not node.expression:
        return None
    other = _compared(teller, node, node.expression)
    if wordings := _ORDERINGS.get(type(node)):  # type: ignore[arg-type]
        is_time = "time" in (sort_of(teller, node.this), sort_of(teller, node.expression))
        return wordings[is_time].format(other)
    if isinstance(node, exp.NullSafeEQ | exp.NullSafeNEQ):
        verb = "is the same as" if isinstance(node, exp.NullSafeEQ) else "differs from"
        return f"{verb} {other} (an empty value counts as a value)"
    if not isinstance(node, exp.EQ | exp.NEQ):
        return None
    is_ = "is" if isinstance(node, exp.EQ) else "is not"
    if isinstance(node.expression, exp.Null):
        return f"{is_} the same as an empty value (which never holds)"
    return f"{is_} the same as {other}" if isinstance(node.expression, exp.Column) else f"{is_} {other}"


def _compared(teller: Teller, test: exp.Expr, other: exp.Expr) -> str:
    if isinstance(other, exp.Any | exp.All) and isinstance(inner(other.this), exp.Query):
        return (
            f"{'any' if isinstance(other, exp.Any) else 'every'} result of {teller.step(inner(other.this))}"
        )
    text, ref = teller.part(other), teller.parsed.resolve(test.this)
    if not isinstance(other, exp.Literal):
        return text
    # What is matched exactly may be a code, which separators would spoil.
    if not isinstance(test, exp.EQ | exp.NEQ | exp.In) and re.fullmatch(r"[1-9]\d{4,17}", text):
        return f"{int(text):,}"
    meaning = teller.glossary.meaning(ref, other.name) if ref else ""
    return f"{text} (meaning {quoted(meaning)})" if meaning else text


def _search(teller: Teller, node: exp.Expr, is_negated: bool, escape: exp.Expr | None = None) -> str:
    pattern = node.expression
    ignores_case = isinstance(node, exp.ILike) or teller.parsed.dialect.like_ignores_case
    case = "in any letter case" if ignores_case else "in this letter case"
    letter = "[^%_!]|![%_!]" if escape else r"[^%_\\]"
    is_readable = pattern.is_string and (not escape or escape.name == "!")
    if simple := re.fullmatch(f"(%?)((?:{letter})+)(%?)", pattern.name) if is_readable else None:
        verb = _SEARCHES[bool(simple[1]), bool(simple[3])][is_negated]
        text = re.sub("!(.)", r"\1", simple[2]) if escape else simple[2]
        return f"{verb} {quoted(text)}" + (f" ({case})" if text.lower() != text.upper() else "")
    signs = "% is any text and _ any one character" + (
        f", except after {teller.part(escape)}" if escape else ""
    )
    return f"{'does not fit' if is_negated else 'fits'} the pattern {teller.part(pattern)} ({signs}; {case})"
