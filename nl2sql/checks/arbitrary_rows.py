"""Where the engine chose among rows, and the query did not say how."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.findings import Finding
from nl2sql.sql.clauses import Clauses, sort_keys, standalone
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.traps.grouping import ungrouped_columns
from nl2sql.words import counted

_MAX_TIED = 100


def arbitrary_rows(parsed: ParsedQuery, probes: Probes) -> Iterator[Finding]:
    if isinstance(select := parsed.tree, exp.Select):
        yield from _tie(select, parsed, probes)
        yield from _one_of_a_group(select, parsed, probes)


def _tie(select: exp.Select, parsed: ParsedQuery, probes: Probes) -> Iterator[Finding]:
    limit, offset = select.args.get("limit"), select.args.get("offset")
    count = limit and (limit.args.get("expression") or limit.args.get("count"))  # Or FETCH FIRST's.
    keys = [standalone(parsed, key) for key in sort_keys(select)]
    if not (keys and count and count.is_int) or (offset and not offset.expression.is_int):
        return
    last = int(count.name) + (int(offset.expression.name) if offset else 0)
    wider = replace(
        Clauses.of(parsed, select).plus(*keys), limit=f"LIMIT {_MAX_TIED + 1} OFFSET {max(last - 1, 0)}"
    )
    rows = probes.rows(str(wider), _MAX_TIED + 1) or []
    # A tie among rows that read the same hides nothing.
    tied = [row for row in rows[1:] if row[-len(keys) :] == rows[0][-len(keys) :] and row != rows[0]]
    if tied and last:
        others = (
            f"at least {_MAX_TIED} more rows" if len(tied) == _MAX_TIED else counted(len(tied), "more row")
        )
        yield Finding.warning("tie", f"There is a tie for the last place shown. LIMIT left out {others}.")


def _one_of_a_group(select: exp.Select, parsed: ParsedQuery, probes: Probes) -> Iterator[Finding]:
    for name in map(parsed.text, ungrouped_columns(select, parsed) if select.args.get("group") else []):
        rows = probes.all_rows(str(Clauses.of(parsed, select).plus(f"COUNT(DISTINCT {name})"))) or []
        if any(row[-1] not in (0, 1) for row in rows):
            message = f"{name} is not grouped by, so the query shows just one of a group's several values."
            yield Finding.warning("ungrouped_column", message)
