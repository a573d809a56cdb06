"""Where missing values sort as the highest, the "top three" may be three rows with no value."""

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.sql.parsed import ParsedQuery, spelt_out
from nl2sql.sql.text import tokens


def with_nulls_last(parsed: ParsedQuery, probes: Probes) -> str | None:
    """The query with NULLS LAST, if a LIMIT keeps a row because its value is missing."""
    is_settled = any(token[0].upper() == "NULLS" for token in tokens(parsed.sql))
    if is_settled or not parsed.dialect.sorts_missing_highest:
        return None
    tree, is_changed = parsed.tree.copy(), False
    for select in list(tree.find_all(exp.Select)):
        order = select.args.get("limit") and select.args.get("order")
        for key in order.expressions if order else []:
            if key.args.get("desc") and _keeps_missing(select, spelt_out(key.this, select), parsed, probes):
                key.set("nulls_first", False)
                is_changed = True
    return parsed.write(tree) if is_changed else None


def _keeps_missing(select: exp.Select, value: exp.Expr, parsed: ParsedQuery, probes: Probes) -> bool:
    if isinstance(value, exp.Count):
        return False
    wider = select.select(value.copy())
    if not wider.args.get("with_") and (shared := parsed.tree.args.get("with_")):
        wider.set("with_", shared.copy())
    return any(row[-1] is None for row in probes.rows(parsed.write(wider)) or [])
