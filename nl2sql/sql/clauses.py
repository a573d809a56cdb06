"""A SELECT as the text of its clauses, from which a query about the same rows can be put together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from sqlglot import exp

from nl2sql.sql.names import lineage
from nl2sql.sql.parsed import ParsedQuery, conjuncts
from nl2sql.sql.positions import Edit, span


@dataclass(frozen=True)
class Clauses:
    """Aliases and positions are spelt out, so each clause stands without the items."""

    with_: str
    distinct: str
    items: Sequence[str]
    source: str
    """FROM and its joins."""
    conditions: Sequence[str]
    group: str = ""
    having: str = ""
    windows: str = ""
    order: str = ""
    limit: str = ""

    @classmethod
    def of(cls, parsed: ParsedQuery, select: exp.Select, edits: Sequence[Edit] = ()) -> Self:
        """The `edits` apply to its sources."""

        def clause(name: str) -> str:
            return standalone(parsed, select.args[name]) if select.args.get(name) else ""

        sources = filter(None, [select.args.get("from_"), *select.args.get("joins", [])])
        windows = ", ".join(map(parsed.text, select.args.get("windows") or []))
        ends = [
            mark for name in ("limit", "offset") if select.args.get(name) for mark in span(select.args[name])
        ]
        return cls(
            with_=_with(parsed, select),
            distinct=_distinct(parsed, select),
            items=list(map(parsed.text, select.expressions)),
            source=" ".join(standalone(parsed, source, edits) for source in sources),
            conditions=[standalone(parsed, part) for part in conjuncts(select.args.get("where"))],
            group=clause("group"),
            having=clause("having"),
            windows=windows and f"WINDOW {windows}",
            order=clause("order"),
            limit=parsed.sql[min(ends) : max(ends)] if ends else "",
        )

    def over_rows(self, *items: str) -> Self:
        """Other items over the rows that pass its joins and filters, neither grouped nor limited."""
        return replace(self, distinct="", items=items, group="", having="", order="", limit="")

    def where(self, *conditions: str) -> Self:
        return replace(self, conditions=[*self.conditions, *conditions])

    def plus(self, *items: str) -> Self:
        return replace(self, items=[*self.items, *items])

    def __str__(self) -> str:
        where = f"WHERE {all_of(self.conditions)}" if self.conditions else ""
        parts = [self.with_, "SELECT", self.distinct, ", ".join(self.items), self.source, where]
        return " ".join(filter(None, [*parts, self.group, self.having, self.windows, self.order, self.limit]))


def all_of(conditions: Sequence[str]) -> str:
    return " AND ".join(f"({one})" if len(conditions) > 1 else one for one in conditions) or "1 = 1"


def standalone(parsed: ParsedQuery, node: exp.Expr, edits: Sequence[Edit] = ()) -> str:
    """A part of a SELECT, with the expression in place of each of its items' aliases and positions."""
    return parsed.text(node, [*edits, *_spellings_out(parsed, node)])


def _spellings_out(parsed: ParsedQuery, node: exp.Expr) -> Iterator[Edit]:
    select = node.parent_select
    for key in node.find_all(exp.Column, exp.Literal) if select else []:
        holder = next(one for one in lineage(key) if one is not key and not isinstance(one, _AROUND_A_KEY))
        is_position = isinstance(holder, exp.Group | exp.Order | exp.Distinct) and holder.parent is select
        if select and (is_position or isinstance(key, exp.Column)):
            meant = parsed.spelt_out(key, select)
            if meant is not key and meant.parent_select is select:
                text = parsed.text(meant)
                yield *span(key), text if isinstance(meant, exp.Column) else f"({text})"


_AROUND_A_KEY = exp.Ordered | exp.Collate | exp.Tuple | exp.Rollup | exp.Cube | exp.Paren


def group_keys(select: exp.Select) -> list[exp.Expr]:
    group = select.args.get("group")
    keys = group.expressions if group else []
    # PostgreSQL takes `GROUP BY (a, b)` for two keys.
    return [one for key in keys for one in (key.expressions if isinstance(key, exp.Tuple) else [key])]


def sort_keys(query: exp.Expr) -> list[exp.Expr]:
    order = query.args.get("order")
    return [ordered.this for ordered in order.expressions] if order else []


def _distinct(parsed: ParsedQuery, select: exp.Select) -> str:
    distinct = select.args.get("distinct")
    if on := distinct and distinct.args.get("on"):
        return f"DISTINCT ON ({', '.join(standalone(parsed, key) for key in on.expressions)})"
    return "DISTINCT" if distinct else ""


def _with(parsed: ParsedQuery, select: exp.Select) -> str:
    """The parts of any WITH around it that it needs."""
    needed: dict[int, exp.CTE] = {}
    waiting: list[exp.Expr] = [select]
    while waiting:
        for table in waiting.pop().find_all(exp.Table):
            if (cte := parsed.cte(table)) and id(cte) not in needed:
                needed[id(cte)] = cte
                waiting.append(cte)
    around = set(map(id, lineage(select)))
    ctes = [cte for cte in needed.values() if cte.parent and id(cte.parent.parent) in around]
    recursive = "RECURSIVE " * any(cte.parent and cte.parent.args.get("recursive") for cte in ctes)
    return f"WITH {recursive}{', '.join(map(parsed.text, sorted(ctes, key=span)))}" if ctes else ""
