"""The SQL that has words. A node of another kind, or with another part, is shown as SQL."""

from string import Formatter

from sqlglot import exp

# The functions that need no more than a wording for each set of arguments.
FUNCTIONS: dict[type[exp.Expr], tuple[str, ...]] = {
    exp.Abs: ("{this} without its sign",),
    exp.Ceil: ("{this} rounded up to a whole number",),
    exp.Floor: ("{this} rounded down to a whole number",),
    exp.Round: ("{this}, rounded to a whole number", "{this}, rounded to {decimals} decimal places"),
    exp.Sqrt: ("the square root of {this}",),
    exp.Pow: ("{this} to the power of {expression}",),
    exp.Ln: ("the natural logarithm of {this}",),
    exp.Mod: ("the remainder of {this} divided by {expression}",),
    exp.IntDiv: ("{this} divided by {expression}, dropping any fraction",),
    exp.Lower: ("{this} in small letters",),
    exp.Upper: ("{this} in capitals",),
    exp.Length: ("the length of {this}",),
    exp.Left: ("the first {expression} characters of {this}",),
    exp.Right: ("the last {expression} characters of {this}",),
    exp.Substring: (
        "{this} from its character {start} on",
        "{length} characters of {this} from its character {start} on",
    ),
    exp.StrPosition: ("the position of {substr} in {this}",),
    exp.Replace: ("{this} with {replacement} in place of {expression}",),
    exp.Nullif: ("{this}, taken as empty if it is {expression}",),
    exp.Typeof: ("the kind of value in {this}",),
    exp.Date: ("the day of {this}",),
    exp.Year: ("the year of {this}",),
    exp.Quarter: ("the quarter (1 to 4) of {this}",),
    exp.Month: ("the month of {this}",),
    exp.Day: ("the day of the month of {this}",),
    exp.Dayname: ("the day of the week of {this}",),
    exp.CurrentDate: ("today",),
    exp.CurrentTimestamp: ("now",),
    exp.RowNumber: ("the position",),
    exp.Rank: ("the rank (ties share one, and leave a gap)",),
    exp.DenseRank: ("the rank (ties share one, and leave no gap)",),
    exp.PercentRank: ("the rank, from 0 to 1",),
    exp.Ntile: ("the number of its group, out of {this} of equal size",),
    exp.Lag: ("{this} of the line before", "{this} of the line that is {offset} before"),
    exp.Lead: ("{this} of the line after", "{this} of the line that is {offset} after"),
}
AGGREGATES: dict[type[exp.Expr], str] = {
    exp.Count: "number",
    exp.Sum: "total",
    exp.Avg: "average",
    exp.Median: "median",
    exp.Min: "lowest",
    exp.Max: "highest",
    exp.Stddev: "standard deviation",
    exp.Variance: "variance",
}
_ENDING = ("order", "limit", "offset", "with_")
_OTHERS: dict[tuple[type[exp.Expr], ...], tuple[str, ...]] = {
    (*AGGREGATES, exp.Paren, exp.Neg, exp.Not, exp.Exists, exp.Any, exp.All, exp.Where): ("this",),
    (exp.From, exp.Having, exp.Var, exp.Boolean, exp.TsOrDsToTimestamp, exp.DataTypeParam): ("this",),
    (exp.CountIf,): ("this",),
    (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.And, exp.Or, exp.DPipe, exp.Collate): ("this", "expression"),
    (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Glob, exp.RegexpLike): ("this", "expression"),
    (exp.NullSafeEQ, exp.NullSafeNEQ, exp.Filter, exp.Extract, exp.Escape): ("this", "expression"),
    (exp.WithinGroup, exp.PercentileCont): ("this", "expression"),
    (exp.Like, exp.ILike, exp.Is): ("this", "expression", "negate"),
    (exp.Coalesce, exp.Greatest, exp.Least, exp.Anonymous, exp.Order, exp.DataType): ("this", "expressions"),
    (exp.Concat, exp.Group, exp.Distinct, exp.Tuple): ("expressions",),
    (exp.Limit, exp.Offset): ("expression",),
    (exp.Star, exp.Null): (),
    (exp.Literal,): ("this", "is_string"),
    (exp.Identifier,): ("this", "quoted"),
    (exp.Column,): ("this", "table", "db"),
    (exp.Alias,): ("this", "alias"),
    (exp.Subquery,): ("this", "alias", *_ENDING),
    (exp.Table,): ("this", "alias", "db"),
    (exp.TableAlias,): ("this", "columns"),
    (exp.In,): ("this", "expressions", "query"),
    (exp.Between,): ("this", "low", "high"),
    (exp.Case,): ("this", "ifs", "default"),
    (exp.If,): ("this", "true", "false"),
    (exp.Cast, exp.TryCast): ("this", "to"),
    (exp.Trim,): ("this", "expression", "position"),
    (exp.TimeToStr,): ("this", "format"),
    (exp.AtTimeZone,): ("this", "zone"),
    (exp.TimestampTrunc, exp.Interval): ("this", "unit"),
    (exp.GroupConcat,): ("this", "separator"),
    (exp.Window,): ("this", "partition_by", "order", "spec", "over"),
    (exp.WindowSpec,): ("kind", "start", "start_side", "end", "end_side"),
    (exp.Ordered,): ("this", "desc", "nulls_first"),
    (exp.Join,): ("this", "on", "using", "side", "kind", "method"),
    (exp.With,): ("expressions", "recursive"),
    (exp.CTE,): ("this", "alias", "materialized"),
    (exp.Union, exp.Intersect, exp.Except): ("this", "expression", "distinct", *_ENDING),
    (exp.Select,): ("expressions", "distinct", "from_", "joins", "where", "group", "having", *_ENDING),
}
# With these sqlglot notes how the engine behaves. The query's author has no say in them.
_ENGINES_WAYS = {
    *("safe", "typed", "big_int", "coalesce", "ignore_nulls", "date_part", "null_terminated"),
    *("negative_decimals_are_zero", "null_separator_is_empty"),
}


def blanks(wording: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(wording) if name}


def given(node: exp.Expr) -> set[str]:
    """The names of the parts that it has."""
    return {name for name, part in node.args.items() if part and name not in _ENGINES_WAYS}


_PARTS = {kind: set(parts) for kinds, parts in _OTHERS.items() for kind in kinds} | {
    kind: set().union(*map(blanks, wordings)) for kind, wordings in FUNCTIONS.items()
}


def is_known(node: exp.Expr) -> bool:
    return type(node) in _PARTS and given(node) <= _PARTS[type(node)]
