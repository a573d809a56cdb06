"""A column beside an aggregate that is not grouped. SQLite takes it from any one row."""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.sql.clauses import group_keys
from nl2sql.sql.measures import is_summary, measures
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import around
from nl2sql.traps.rewrite import Rewrite


def ungrouped_columns(select: exp.Select, parsed: ParsedQuery) -> list[exp.Column]:
    if not (parsed.dialect.allows_ungrouped_columns and is_summary(select)):
        return []
    if sum(measure.name in ("min", "max") for measure in measures(select)) == 1:
        return []  # SQLite promises the row of that minimum or maximum.
    keys = [parsed.spelt_out(key, select) for key in group_keys(select)]
    # In `GROUP BY lower(name)`, any one spelling will do.
    grouped = {parsed.bind(column) for key in keys for column in key.find_all(exp.Column)}
    columns = (item.unalias() for item in select.expressions)
    return [
        c for c in columns if isinstance(c, exp.Column) and not c.is_star and parsed.bind(c) not in grouped
    ]


def group_by_what_is_shown(parsed: ParsedQuery, probes: Probes) -> Iterator[Rewrite]:
    select = parsed.tree
    columns = ungrouped_columns(select, parsed) if isinstance(select, exp.Select) else []
    if columns and not select.args.get("group") and select.args.get("from_"):
        names = ", ".join(map(parsed.text, columns))
        last = select.args.get("where") or [select.args["from_"], *select.args.get("joins", [])][-1]
        problem = f"The query has no GROUP BY, so it shows one row's {names} beside a figure for all rows."
        yield Rewrite(problem, around(last, "", f" GROUP BY {names}"))
