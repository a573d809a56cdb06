"""Counting the rows behind a query's figure, and those that it leaves out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from nl2sql.basis import empty, joins, spellings
from nl2sql.basis.rows import Rows, count_if
from nl2sql.basis.tally import Basis, LeftOut
from nl2sql.catalog.glossary import Glossary
from nl2sql.catalog.probes import Probes
from nl2sql.engines.base import Result
from nl2sql.findings import Finding
from nl2sql.sql.clauses import all_of
from nl2sql.sql.names import lineage
from nl2sql.sql.parsed import Condition, ParsedQuery
from nl2sql.sql.positions import span
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_name
from nl2sql.words import counted

_MAX_TOLD = 10


def count_basis(
    parsed: ParsedQuery, result: Result, glossary: Glossary, probes: Probes, *, is_limit_asked: bool
) -> tuple[Basis, list[Finding]]:
    """The counts are those of the main SELECT. The words and the warnings cover the others too."""
    main, conditions = _main_select(parsed.tree, parsed), parsed.conditions()
    basis, parts, every = Basis(), list[str](), list[LeftOut]()
    others = (select for select in parsed.tree.find_all(exp.Select, bfs=False) if select is not main)
    for select in filter(None, [main, *others]):
        if probes.ran_out_of_time or not parsed.sources(select) or _is_correlated(select, parsed):
            continue
        rows = Rows(select, parsed, probes, glossary)
        if select is main:
            basis, parts[:] = _rests_on(rows)
        elif main is None and len(parts) < _MAX_TOLD and any(map(parsed.table, rows.sources)):
            parts += _rests_on(rows)[1]
        unjudged, by_filter = empty.under_filters(rows)
        found = [*empty.under_measures(rows), *by_filter]
        found += (
            [*joins.repeated(rows), *joins.unmatched(rows, glossary.schema.keys)] if rows.is_joined else []
        )
        found += [*spellings.under_filters(rows, conditions), *spellings.among_groups(rows)]
        if select is main and basis.missing is not None:
            basis.missing += unjudged
            for kind in ("unmatched", "repeated", "split_off"):
                setattr(basis, kind, max((one.rows for one in found if one.kind == kind), default=0))
        every += found
    every += (cut := _cut(parsed, result, probes, is_limit_asked))
    basis.cut = sum(one.rows for one in cut)
    if probes.ran_out_of_time:  # A count of 0 may only be one that was never made.
        basis = Basis(rows=basis.rows, of=basis.of)

    texts = list(dict.fromkeys(one.text for one in every))
    opening = f"{'Based' if main else 'Its parts are based'} on {'; '.join(dict.fromkeys(parts))}."
    basis.text = " ".join(
        [opening if parts else "The rows behind this were not counted.", *texts[:_MAX_TOLD]]
    )
    warnings = [Finding.warning(one.code, one.text) for one in every if one.is_large]
    if main and basis.rows == 0 and not result.is_empty:
        warnings += _hopeless(Rows(main, parsed, probes, glossary), conditions)
    return basis, warnings


def _hopeless(rows: Rows, conditions: list[Condition]) -> Iterator[Finding]:
    """A count of 0 is often the truth. It is in doubt if a column's conditions by themselves fit no row."""
    by_column: dict[ColumnRef, list[exp.Expr]] = defaultdict(list)
    for part in rows.filters:
        own = [one for one in conditions if one.subject.parent is part and one.is_direct]
        if own and own[0].ref and own[0].operator in ("eq", "like", "glob"):
            by_column[own[0].ref].append(part)
    joins = [rows.text(part) for part in rows.filters if len(rows.read_by(part)) > 1]
    for ref, parts in by_column.items():
        # One plain text that the column lacks has a warning of its own. 3 may be missed for '03'.
        is_mixed = not any(literal.is_string for literal in parts[0].find_all(exp.Literal)) and any(
            isinstance(value, str) for value in rows.probes.first_values(ref)
        )
        if len(parts) > 1 or is_mixed or not isinstance(parts[0], exp.EQ | exp.In):
            alone = replace(
                rows.clauses.over_rows("1"), conditions=[*joins, *map(rows.text, parts)], limit="LIMIT 1"
            )
            if rows.probes.rows(str(alone)) == []:
                message = (
                    f"No value of {rows.column_name(ref)} fits the query. "
                    "That may be the truth, or a condition may be wrong."
                )
                yield Finding.warning("no_rows", message)


def _main_select(query: exp.Expr, parsed: ParsedQuery) -> exp.Select | None:
    """The outermost one that reads a table, if those around it take all its rows."""
    for _ in parsed.tree.find_all(exp.Select):
        sources = parsed.sources(query) if isinstance(query, exp.Select) else []
        if isinstance(query, exp.Select) and any(map(parsed.table, sources)):
            return query
        if len(sources) != 1 or query.args.get("where"):
            break
        query = (parsed.cte(sources[0]) or sources[0]).this
    return None


def _is_correlated(select: exp.Select, parsed: ParsedQuery) -> bool:
    sources = filter(None, map(parsed.source_of, select.find_all(exp.Column) if select.parent else []))
    return any(not any(node is select for node in lineage(source)) for source in sources)


def _rests_on(rows: Rows) -> tuple[Basis, list[str]]:
    """In a join, the rows are those of the table that is measured, or else of the one that gives the most."""
    measures = empty.measured(rows)
    gaps = [all_of(tests) for measure in measures if (tests := empty.is_lacking(measure, rows))]
    is_used = f"({all_of(gaps)}) IS NOT TRUE" if measures and len(gaps) == len(measures) else "1 = 1"
    tables = [source for source in rows.sources if rows.parsed.table(source)]
    read = [one for one in tables if any(one is s for m in measures for s in rows.read_by(m.call))] or tables
    figures = [
        f"COUNT(DISTINCT CASE WHEN {is_used} THEN {rows.identity(source)} END)"
        if rows.is_joined
        else count_if(is_used)
        for source in read
    ]
    if gaps or rows.is_joined:
        counts = rows.count([count_if(" OR ".join(f"({gap})" for gap in gaps) or "1 = 0"), *figures])
    else:  # An engine is far quicker at a plain count.
        counts = (passing := rows.count(["COUNT(*)"])) and [0, *passing]
    if counts is None:
        return Basis(), []
    missing, *used = counts
    table = rows.parsed.table(read[used.index(max(used))])
    assert table
    total = next(iter(rows.probes.counts(f"SELECT COUNT(*) FROM {quote_name(table.name)}") or []), None)
    amount = counted(max(used), "row") if total is None else f"{max(used):,} of {counted(total, 'row')}"
    return Basis(rows=max(used), of=total, missing=missing), [
        f"{amount} in {rows.glossary.table(table.name)}"
    ]


def _cut(parsed: ParsedQuery, result: Result, probes: Probes, is_asked: bool) -> list[LeftOut]:
    ends = [
        end
        for name in ("limit", "offset")
        if parsed.tree.args.get(name)
        for end in span(parsed.tree.args[name])
    ]
    if not ends or result.truncated:
        return []
    [total] = probes.counts(f"SELECT COUNT(*) FROM ({parsed.sql[: min(ends)]}\n) AS whole") or [0]
    kept = len(result.rows)
    text = f"The query keeps {kept:,} of its {counted(total, 'result')}"
    text += "." if is_asked else ", though the question sets no limit."
    return [LeftOut("cut", total - kept, text, "limit_cut", is_large=not is_asked)] if total > kept else []
