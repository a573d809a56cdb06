"""An ORDER BY in words, and the windows that have one."""

import re

from sqlglot import exp

from nl2sql.explaining.kinds import sort_of
from nl2sql.explaining.teller import Teller, series
from nl2sql.explaining.vocabulary import FUNCTIONS, is_known

# What comes first: going up, and going down.
_FIRST = {"number": ("lowest", "highest"), "time": ("earliest", "latest"), "text": ("A to Z", "Z to A")}


def sorted_by(teller: Teller, order: exp.Expr) -> str:
    return ", then by ".join(sort_key(teller, key) for key in order.expressions)


def sort_key(teller: Teller, key: exp.Expr) -> str:
    name, first, remark = _read(teller, key)
    return f"{name}, {first}{' first' * (first not in _FIRST['text'])}{remark}"


def top_few(teller: Teller, key: exp.Expr) -> str | None:
    """What the rows that a key puts first have, as in "the highest total of pay"."""
    name, first, remark = _read(teller, key)
    is_awkward = first in _FIRST["text"] or re.match("the (low|high|earli|lat)est ", name)
    return None if is_awkward else f"the {first} {name.removeprefix('the ')}{remark}"


def _read(teller: Teller, key: exp.Expr) -> tuple[str, str, str]:
    """What is sorted, which end comes first, and where the empty values go if that is not as usual."""
    query, is_down = key.parent and key.parent.parent, bool(key.args.get("desc"))
    value = teller.parsed.spelt_out(key.this, query) if isinstance(query, exp.Select) else key.this
    name = f"column {value.name}" if value is key.this and value.is_int else teller.part(value)
    are_empty_first = bool(key.args.get("nulls_first"))
    is_usual = are_empty_first == teller.parsed.dialect.sorts_missing_first(descending=is_down)
    remark = "" if is_usual else f" (empty values {'first' if are_empty_first else 'last'})"
    return name, _FIRST[sort_of(teller, value)][is_down], remark


def window(teller: Teller, node: exp.Expr) -> str | None:
    if not isinstance(node, exp.Window):
        return None
    keys, order, frame = (node.args.get(name) for name in ("partition_by", "order", "spec"))
    lines = f"the lines with the same {series([teller.part(key) for key in keys])}" if keys else "all lines"
    text = f"{teller.value(node.this)}, among {lines}"
    text += f", going by {sorted_by(teller, order)}" if order else ""
    if frame:
        return f"{text}, from {_edge(frame, 'start')} to {_edge(frame, 'end')}" if _is_plain(frame) else None
    is_running = order and type(node.this) not in FUNCTIONS
    return f"{text}, up to this line and any that tie with it" if is_running else text


def _is_plain(frame: exp.Expr) -> bool:
    edges = [edge for name in ("start", "end") if isinstance(edge := frame.args.get(name), exp.Expr)]
    return is_known(frame) and str(frame.args["kind"]).lower() == "rows" and all(one.is_int for one in edges)


def _edge(frame: exp.Expr, name: str) -> str:
    edge, is_before = frame.args.get(name), str(frame.args.get(f"{name}_side")).lower() == "preceding"
    if isinstance(edge, exp.Expr):
        return f"the line that is {edge.name} {'before' if is_before else 'after'}"
    if str(edge).lower() == "unbounded":
        return f"the {'first' if is_before else 'last'} line"
    return "this line"
