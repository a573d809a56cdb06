"""A SELECT's aggregates: what each takes from a row, and from which rows."""

from dataclasses import dataclass

from sqlglot import exp

from nl2sql.sql.parsed import aggregates

_SUMS = ("sum", "total")
_WORDS = {"avg": "average", "total": "sum", "min": "minimum", "max": "maximum", "groupconcat": "list"}


@dataclass
class Measure:
    call: exp.Expr
    """With its FILTER and WITHIN GROUP."""
    name: str
    value: exp.Expr | None
    """None for `COUNT(*)`."""
    conditions: list[exp.Expr]
    """Those of its FILTER, and of a CASE that only picks rows."""
    is_distinct: bool

    @property
    def is_sum(self) -> bool:
        return self.name in _SUMS

    @property
    def word(self) -> str:
        """What a reader calls it."""
        is_known = self.name in (*_WORDS, "sum", "count", "median", "ranking")
        return _WORDS.get(self.name, self.name) if is_known else "figure"

    @property
    def minds_repeats(self) -> bool:
        return not self.is_distinct and self.name not in ("min", "max", "groupconcat")


def measures(select: exp.Select) -> list[Measure]:
    """Without those of windows, which leave the rows as they are."""
    found = (_measure(call) for call in aggregates(select) if call.parent_select is select)
    return [
        one for one in found if not (isinstance(one.call.parent, exp.Window) and one.call.arg_key == "this")
    ]


def is_summary(select: exp.Select) -> bool:
    return bool(select.args.get("group") or measures(select))


def _measure(call: exp.Expr) -> Measure:
    name = call.name.lower() if isinstance(call, exp.Anonymous) else call.key
    value = next(iter(call.expressions), None) if isinstance(call, exp.Anonymous) else call.args.get("this")
    conditions = []
    while isinstance(call.parent, exp.WithinGroup | exp.Filter) and call.arg_key == "this":
        call = call.parent
        if isinstance(call, exp.Filter):
            conditions.append(call.expression.this)
        else:
            value = call.expression.expressions[0].this
    if isinstance(value, exp.Order):
        value = value.this
    if is_distinct := isinstance(value, exp.Distinct):
        value = value.expressions[0]
    branch, otherwise = only_branch(value)
    adds_nothing = isinstance(otherwise, exp.Literal) and otherwise.name in ("0", "0.0") and name in _SUMS
    if branch and (otherwise is None or isinstance(otherwise, exp.Null) or adds_nothing):
        conditions, value = [*conditions, branch.this], branch.args["true"]
    is_every_row = value is None or value.is_star or isinstance(value, exp.Literal)
    return Measure(call, name, None if is_every_row else value, conditions, is_distinct)


def only_branch(value: exp.Expr | None) -> tuple[exp.Expr | None, exp.Expr | None]:
    """Of a CASE or an IIF with one condition: that branch, and the value for all other rows."""
    if isinstance(value, exp.Case) and len(value.args["ifs"]) == 1 and not value.this:
        return value.args["ifs"][0], value.args.get("default")
    return (value, value.args.get("false")) if isinstance(value, exp.If) else (None, None)
