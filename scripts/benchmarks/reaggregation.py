"""Working a query's result out again from the records that were handed over for it."""

from collections import Counter

from sqlglot import exp

from nl2sql.runlog.audit_results import Records
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import span
from nl2sql.sql.text import quote_name


def from_records(parsed: ParsedQuery, records: Records) -> str:
    """The query's items and groups over the records alone: no join, filter, HAVING or LIMIT."""
    select, sources = parsed.tree, parsed.sources(parsed.tree)
    headings = {name.lower(): name for name in reversed(records.columns)}
    edits = []
    for source in sources:
        for column in parsed.uses(source):
            ref = parsed.resolve(column) if parsed.table(source) else None
            name = ref.column if ref else column.name
            tried = (f"{source.alias_or_name}.{name}", f"{source.name}.{name}", name)
            heading = next((headings[one.lower()] for one in tried if one.lower() in headings), None)
            edits.append((*span(column), f"records.{quote_name(heading)}" if heading else "*"))
    items = ", ".join(parsed.text(item, edits) for item in select.expressions)
    group = parsed.text(select.args["group"], edits) if select.args.get("group") else ""
    distinct = "DISTINCT " if isinstance(select.args.get("distinct"), exp.Distinct) else ""
    return f"SELECT {distinct}{items} FROM ({records.sql}) AS records {group}"


def bag(rows: list[list]) -> Counter:
    """Fractions are compared to nine digits, as their last ones depend on the order of a sum."""
    return Counter(tuple(float(f"{c:.9g}") if isinstance(c, float) else c for c in row) for row in rows)
