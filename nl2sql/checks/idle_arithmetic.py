"""A figure that is divided by itself or taken from itself, and so is the same whatever the data."""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.findings import Finding
from nl2sql.sql.parsed import ParsedQuery


def idle_arithmetic(parsed: ParsedQuery) -> Iterator[Finding]:
    for node in parsed.tree.find_all(exp.Div, exp.Sub):
        first, second = (
            _without_factor(side) if isinstance(node, exp.Div) else side.unnest()
            for side in (node.this, node.expression)
        )
        if first == second and first.find(exp.Column, exp.Star):
            done = "divides a figure by" if isinstance(node, exp.Div) else "takes a figure from"
            yield Finding.error(
                "idle_arithmetic", f"The query {done} itself, which says nothing about the data."
            )


def _without_factor(node: exp.Expr) -> exp.Expr:
    node = node.unnest()
    if isinstance(node, exp.Mul) and (node.this.is_number or node.expression.is_number):
        return _without_factor(node.expression if node.this.is_number else node.this)
    return node
