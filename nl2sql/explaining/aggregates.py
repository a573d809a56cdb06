"""Counts, totals, averages and their like in words. Each says whether it takes rows or different values."""

from dataclasses import dataclass, replace

from sqlglot import exp

from nl2sql.explaining.functions import only_keeps_fractions
from nl2sql.explaining.kinds import is_number, is_test, outcomes, sort_of
from nl2sql.explaining.sorting import sorted_by
from nl2sql.explaining.teller import Teller
from nl2sql.explaining.vocabulary import AGGREGATES, is_known
from nl2sql.sql.measures import only_branch
from nl2sql.traps.rewrite import is_call

_OF_TIMES = {"lowest": "earliest", "highest": "latest"}


@dataclass(frozen=True)
class Tally:
    """An aggregate, whichever way the query picks its rows."""

    word: str
    value: exp.Expr | None
    """With none, it takes the rows themselves."""
    conditions: tuple[exp.Expr, ...] = ()
    is_distinct: bool = False
    remark: str = ""

    def is_part_of(self, whole: "Tally") -> bool:
        """Whether it is the same count or total, over some of the same rows."""
        adds_up = self.word in ("number", "total") and set(whole.conditions) < set(self.conditions)
        return adds_up and replace(self, conditions=whole.conditions, remark=whole.remark) == whole


def tally(teller: Teller, call: exp.Expr) -> Tally | None:
    conditions = []
    if isinstance(call, exp.Filter):
        conditions, call = [call.expression.this], call.this
    if isinstance(call, exp.CountIf):
        return Tally("number", None, (*conditions, call.this))
    is_total = is_call(call, "total") and len(call.expressions) == 1
    if not (is_total or (type(call) in AGGREGATES and is_known(call))):
        return None
    word, value = ("total", call.expressions[0]) if is_total else (AGGREGATES[type(call)], call.this)
    if is_distinct := isinstance(value, exp.Distinct) and len(value.expressions) == 1:
        value = value.expressions[0]
    value = value and _plain(teller, value)
    branch, otherwise = only_branch(value)
    adds_zero = word == "total" and is_number(otherwise, 0)
    if branch and (otherwise is None or isinstance(otherwise, exp.Null) or adds_zero):
        conditions, value = [*conditions, branch.this], _plain(teller, branch.args["true"])

    found = Tally(word, value, tuple(conditions), is_distinct, "0 if there are none" * is_total)
    if is_distinct:
        return found
    if word == "number" and (value is None or isinstance(value, exp.Star | exp.Literal)):
        return replace(found, value=None)
    if word == "total" and value and is_test(value):
        return replace(found, word="number", value=None, conditions=(*conditions, value))
    if word == "total" and conditions and is_number(value, 1):
        remark = found.remark or "empty if there are none" * (not adds_zero)
        return replace(found, word="number", value=None, remark=remark)
    return found


def _plain(teller: Teller, node: exp.Expr) -> exp.Expr:
    node = teller.bare(node)
    return _plain(teller, node.this) if only_keeps_fractions(teller, node) else node


def aggregate(teller: Teller, node: exp.Expr) -> str | None:
    if (found := tally(teller, node)) is None:
        return _list(teller, node) or _percentile(teller, node)
    remark = f" ({found.remark})" if found.remark else ""
    return share_of_rows(teller, found, scale=1) or tally_text(teller, found) + remark


def tally_text(teller: Teller, found: Tally) -> str:
    where = f" where {conditions_text(teller, found.conditions)}" if found.conditions else ""
    if found.value is None:
        return f"the number of rows{where}"
    value, where = teller.part(found.value), where and f" in the rows{where}"
    if found.is_distinct:
        return f"the {found.word} of {'the ' * (found.word != 'number')}different values of {value}{where}"
    if found.word == "number":
        return f"the number of rows that have a value for {value} (repeats count){where}"
    if found.word in _OF_TIMES:
        end = _OF_TIMES[found.word] if sort_of(teller, found.value) == "time" else found.word
        return f"the {end} {value.removeprefix('the ')}{where}"
    return f"the {found.word} of {value}{where}"


def conditions_text(teller: Teller, conditions: tuple[exp.Expr, ...]) -> str:
    texts = [teller.condition(one) for one in conditions]
    return " and ".join(f"({text})" if texts[1:] else text for text in texts)


def share_of_rows(teller: Teller, found: Tally, scale: float) -> str | None:
    """The average of a condition, or of ones and zeros."""
    if found.word != "average" or found.is_distinct or found.value is None:
        return None
    branch, otherwise = only_branch(found.value)
    if is_test(found.value):
        test, remark = found.value, " (rows where that is not known are left out)"
    elif branch and is_number(otherwise, 0) and is_number(outcomes(found.value)[0], 1, 100):
        test, remark, scale = branch.this, "", scale * float(outcomes(found.value)[0].unnest().to_py())
    else:
        return None
    among = out_of(teller, found)
    text = f"{share_word(scale)} of rows where {teller.condition(test)}{remark}{among}"
    return text if scale in (1, 100) else None


def out_of(teller: Teller, whole: Tally) -> str:
    """What a share is of, if not of all rows."""
    return f", out of those where {conditions_text(teller, whole.conditions)}" if whole.conditions else ""


def share_word(scale: float) -> str:
    return "the percentage" if scale == 100 else "the share (from 0 to 1)"


def _list(teller: Teller, node: exp.Expr) -> str | None:
    if isinstance(node, exp.Filter):
        return f"{teller.part(node.this)} in the rows where {teller.condition(node.expression.this)}"
    if not isinstance(node, exp.GroupConcat):
        return None
    order = node.this if isinstance(node.this, exp.Order) else None
    value = order.this if order else node.this
    if is_distinct := isinstance(value, exp.Distinct) and len(value.expressions) == 1:
        value = value.expressions[0]
    text = f"a list of {'the different values of' if is_distinct else 'every'} {teller.part(value)}"
    text += f", parted by {teller.part(node.args['separator'])}" if node.args.get("separator") else ""
    return f"{text}, sorted by {sorted_by(teller, order)}" if order else text


def _percentile(teller: Teller, node: exp.Expr) -> str | None:
    if is_call(node, "percentile") and len(node.expressions) == 2:
        (value, place), scale = node.expressions, 1
    elif isinstance(node, exp.PercentileCont) and node.expression:
        value, place, scale = node.this, node.expression, 100
    elif isinstance(node, exp.WithinGroup) and isinstance(node.this, exp.PercentileCont):
        [key] = node.expression.expressions
        value, place, scale = key.this, node.this.this, 100
        if key.args.get("desc"):
            return None
    else:
        return None
    if not place.is_number:
        return None
    percent = place.to_py() * scale
    name = "the median" if percent == 50 else f"percentile {float(percent):.15g}"
    return f"{name} of {teller.part(value)}"
