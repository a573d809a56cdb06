"""PostgreSQL sorts missing values as the highest, so its "top three" may be three rows with no value."""

from sqlglot import exp

from nl2sql.databases.holdings import Holdings
from nl2sql.databases.reading import Reading, spelt_out
from nl2sql.sqltext import POSTGRES, tokens


def with_nulls_last(reading: Reading, holdings: Holdings) -> str | None:
    """The query with NULLS LAST, if a LIMIT keeps a row because its value is missing."""
    if reading.dialect != POSTGRES or any(token[0].upper() == "NULLS" for token in tokens(reading.sql)):
        return None
    tree, is_changed = reading.tree.copy(), False
    for select in list(tree.find_all(exp.Select)):
        order = select.args.get("limit") and select.args.get("order")
        for key in order.expressions if order else []:
            if key.args.get("desc") and _keeps_missing(
                select, spelt_out(key.this, select), reading, holdings
            ):
                key.set("nulls_first", False)
                is_changed = True
    return reading.write(tree) if is_changed else None


def _keeps_missing(select: exp.Select, value: exp.Expr, reading: Reading, holdings: Holdings) -> bool:
    if isinstance(value, exp.Count):
        return False
    wider = select.select(value.copy())
    if not wider.args.get("with_") and (shared := reading.tree.args.get("with_")):
        wider.set("with_", shared.copy())
    return any(row[-1] is None for row in holdings.probe(reading.write(wider)) or [])
