"""PostgreSQL sorts missing values as the highest, so its "top three" may be three rows with no value."""

from sqlglot import exp

from nl2sql.databases.holdings import Holdings
from nl2sql.databases.reading import Reading
from nl2sql.sqltext import POSTGRES, tokens


def with_nulls_last(reading: Reading, holdings: Holdings) -> str | None:
    """The query with NULLS LAST, if that changes which rows a LIMIT keeps."""
    if reading.dialect != POSTGRES or any(token[0].upper() == "NULLS" for token in tokens(reading.sql)):
        return None
    tree = reading.tree.copy()
    orders = [order for order in tree.find_all(exp.Order) if order.parent and order.parent.args.get("limit")]
    keys = [key for order in orders for key in order.expressions if key.args.get("desc")]
    keys = [key for key in keys if not isinstance(key.this, exp.Count)]  # A count is never missing.
    for key in keys:
        key.set("nulls_first", False)
    mended = reading.write(tree)
    before = holdings.probe(reading.sql) if keys else None
    return mended if before is not None and holdings.probe(mended) not in (None, before) else None
