"""Text that is compared with a number, or used as a flag. Where types are strict, the query fails instead."""

import re
from collections.abc import Iterator

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.engines.base import Cell
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import around, span
from nl2sql.sql.text import quote_string
from nl2sql.traps.rewrite import ARITHMETIC, Rewrite, compared_with, definition, is_number

_GIVES_TEXT = exp.TimeToStr | exp.Substring | exp.Replace | exp.Trim | exp.DPipe
_TRUE, _FALSE = {"true", "t", "yes", "y"}, {"false", "f", "no", "n"}


def compare_as_numbers(parsed: ParsedQuery, probes: Probes) -> Iterator[Rewrite]:
    """To SQLite, '2023' is not 2023, and any text is greater than any number."""
    for node in [] if parsed.dialect.has_strict_types else parsed.tree.walk():
        others = [definition(other, parsed) for other in compared_with(node)]
        value = definition(node, parsed) if others else None
        if isinstance(value, _GIVES_TEXT) and _wants_number(value, others):
            problem = f"{parsed.text(node)} is text, which the database does not compare as a number."
            # Only a whole cast makes SQLite read the other side as a number too.
            yield Rewrite(problem, around(node, "CAST(", " AS NUMERIC)"))
        elif node.is_string and re.fullmatch(r"-?\d+(\.\d+)?", node.name) and others and is_number(others[0]):
            problem = f"{parsed.text(node)} is text, which the database does not compare as a number."
            yield Rewrite(problem, [(*span(node), node.name)])


def _wants_number(text: exp.Expr, others: list[exp.Expr]) -> bool:
    if isinstance(text, exp.TimeToStr):
        are_numbers = all(is_number(other) or (other.is_string and other.name.isdigit()) for other in others)
        is_unlike = any(is_number(other) or len(other.name) == 1 for other in others)  # March is '03'.
        return are_numbers and is_unlike and re.fullmatch("%[a-zA-Z]", text.text("format")) is not None
    # Words would be cast to 0.
    has_zero = any(one.name == "0" and isinstance(one.parent, exp.EQ | exp.NEQ | exp.In) for one in others)
    return all(map(is_number, others)) and not has_zero


def read_flags(parsed: ParsedQuery, probes: Probes) -> Iterator[Rewrite]:
    for column in [] if parsed.dialect.has_strict_types else parsed.tree.find_all(exp.Column):
        ref = parsed.resolve(column) if _is_used_as_flag(column) else None
        if ref and _are_flags(probes.first_values(ref)) and _are_flags(texts := probes.every_text(ref)):
            true = [quote_string(text) for text in texts if text.strip().lower() in _TRUE] or ["'true'"]
            problem = f"{ref} holds words such as {quote_string(max(texts))}, "
            problem += "which the database takes for neither true nor 1."
            before, after = ("(NULLIF(", ", '')") if "" in texts else ("(", "")
            yield Rewrite(problem, around(column, before, f"{after} IN ({', '.join(true)}))"))


def _are_flags(values: list[Cell] | list[str]) -> bool:
    written = {str(value).strip().lower() for value in values} - {""}
    return bool(written) and written <= _TRUE | _FALSE


def _is_used_as_flag(column: exp.Column) -> bool:
    parent, others = column.parent, compared_with(column)
    if isinstance(parent, exp.Is):
        return isinstance(parent.expression, exp.Boolean)
    if others:
        return all(isinstance(o, exp.Boolean) or (o.is_number and o.name in ("0", "1")) for o in others)
    is_tested = isinstance(parent, exp.If) and column.arg_key == "this"
    return is_tested or isinstance(parent, ARITHMETIC | exp.Where | exp.Connector | exp.Not)
