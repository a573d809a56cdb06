"""The constants of a query, and where each may have been read: in a question, a cell or an observation."""

import json
import re
from typing import Any

from sqlglot import exp

from nl2sql.engines.base import Cell
from nl2sql.linking.values import value_key
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.words import leading_number, numbers_in

# In arithmetic these make a fraction or a percentage, whatever the data.
_UNITS = (0, 1, 100)


def constants(parsed: ParsedQuery) -> list[exp.Literal]:
    """Those that say something about the data, unlike a LIMIT, a format or a number of decimals."""
    compared = [condition.literal for condition in parsed.conditions()]

    def is_figure(literal: exp.Literal) -> bool:
        node: exp.Expr = literal
        while isinstance(node.parent, exp.Paren | exp.Cast | exp.Neg | exp.Alias):
            node = node.parent
        if isinstance(node.parent, exp.Select):
            return node.arg_key == "expressions"
        is_operand = isinstance(node.parent, exp.Add | exp.Sub | exp.Mul | exp.Div)
        return is_operand and literal.is_number and leading_number(literal.name) not in _UNITS

    others = (one for one in parsed.tree.find_all(exp.Literal) if not any(one is c for c in compared))
    return [*compared, *filter(is_figure, others)]


def is_said(constant: str, question: str) -> bool:
    if (number := leading_number(constant)) is not None:
        return number in numbers_in(question)
    wanted = value_key(constant)
    return bool(wanted) and re.search(rf"\b{re.escape(wanted)}", value_key(question)) is not None


def is_cell(constant: str, cell: Cell) -> bool:
    """A number may have been rounded as it was copied."""
    if isinstance(cell, int | float) and re.fullmatch(r"-?\d+(\.\d+)?", constant):
        return abs(float(constant)) == round(abs(cell), len(constant.partition(".")[2]))
    return cell is not None and constant.strip("%") == str(cell)


def is_observed(constant: str, observation: str) -> bool:
    """Remarks after a query's rows do not count: they may quote a constant only to object to it."""
    if (rows := written_rows(observation)) is not None:
        return any(is_cell(constant, cell) for row in rows for cell in row)
    whole = rf"(?<![\w.]){re.escape(constant.strip('%'))}(?!\w|\.\d)"
    return re.search(whole, re.sub(r"(?<=\d),(?=\d{3})", "", observation).replace("''", "'")) is not None


def written_rows(observation: str, parse_float: type = float) -> list[list[Any]] | None:
    """The rows of an observation that begins with them, as JSON."""
    try:
        rows, _ = json.JSONDecoder(parse_float=parse_float).raw_decode(observation.strip("` \n"))
    except (ValueError, RecursionError):
        return None
    if not isinstance(rows, list):
        return None
    return [
        list(row.values()) if isinstance(row, dict) else row if isinstance(row, list) else [row]
        for row in rows
    ]
