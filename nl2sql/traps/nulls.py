"""Missing values, which sort first, equal nothing, and make `NOT IN` false."""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.sql.measures import is_summary
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import around, span
from nl2sql.sql.text import tokens
from nl2sql.traps.rewrite import Rewrite


def sort_missing_last(parsed: ParsedQuery, probes: Probes) -> Iterator[Rewrite]:
    """Only where the order picks rows."""
    for order in parsed.tree.find_all(exp.Order):
        owner = order.parent
        is_ranking = isinstance(owner, exp.Window) and isinstance(
            owner.this, exp.RowNumber | exp.Rank | exp.DenseRank
        )
        if owner is None or not (owner.args.get("limit") or is_ranking):
            continue
        for key in order.expressions:
            is_settled = "NULLS" in (token[0].upper() for token in tokens(parsed.text(key)))
            comes_first = parsed.dialect.sorts_missing_first(descending=bool(key.args.get("desc")))
            if (
                comes_first
                and not is_settled
                and not isinstance(parsed.spelt_out(key.this, owner), exp.Count)
            ):
                end = "highest" if key.args.get("desc") else "lowest"
                problem = f"{parsed.dialect.name} sorts missing values as the {end} without NULLS LAST, "
                problem += "so rows with no value were picked."
                yield Rewrite(problem, around(key, "", " NULLS LAST"))


def ignore_missing_in_lists(parsed: ParsedQuery, probes: Probes) -> Iterator[Rewrite]:
    problem = "NOT IN meets a missing value in its list, and then holds for no row."
    for negation in parsed.tree.find_all(exp.Not, exp.NEQ):
        test = negation.this.unnest() if isinstance(negation, exp.Not) else negation
        if isinstance(test, exp.In):
            listed = test.args.get("query") or next(
                filter(lambda one: one == exp.null(), test.expressions), None
            )
        else:
            listed = (
                test.expression.this if test is negation and isinstance(test.expression, exp.All) else None
            )
        if listed is None or isinstance(test.this, exp.Tuple):
            continue
        select = listed.unnest()
        is_plain = isinstance(select, exp.Select) and not (is_summary(select) or select.args.get("limit"))
        value = select.expressions[0].unalias() if is_plain else None
        if not (isinstance(value, exp.Column) and not value.is_star and select.args.get("from_")):
            yield Rewrite(problem, around(negation, "COALESCE(", f", {parsed.text(test.this)} IS NOT NULL)"))
        elif where := select.args.get("where"):
            yield Rewrite(problem, around(where.this, "(", f") AND {parsed.text(value)} IS NOT NULL"))
        else:
            last = [select.args["from_"], *select.args.get("joins", [])][-1]
            yield Rewrite(problem, around(last, "", f" WHERE {parsed.text(value)} IS NOT NULL"))


def ask_is_null(parsed: ParsedQuery, probes: Probes) -> Iterator[Rewrite]:
    for test in parsed.tree.find_all(exp.EQ, exp.NEQ):
        if isinstance(test.expression, exp.Null):
            operator = " IS " if isinstance(test, exp.EQ) else " IS NOT "
            edit = span(test.this)[1], span(test.expression)[0], operator
            yield Rewrite("The query compares with NULL, which holds for no row.", [edit])
