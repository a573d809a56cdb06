"""Rows that a join drops or repeats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from sqlglot import exp

from nl2sql.basis.rows import Rows
from nl2sql.basis.tally import LARGE, LeftOut
from nl2sql.catalog.keys import Key
from nl2sql.engines.base import Cell
from nl2sql.sql.clauses import Clauses, all_of
from nl2sql.sql.measures import measures
from nl2sql.sql.parsed import conjuncts
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_name, quote_string
from nl2sql.words import counted, listed, one_line, shorten

_MANY_STRAYS = 10


def repeated(rows: Rows) -> Iterator[LeftOut]:
    group = Clauses.of(rows.parsed, rows.select).group
    for measure in measures(rows.select):
        value = measure.value
        read = rows.read_by(value) if value and measure.minds_repeats else []
        if value is None or len(read) != 1 or value.find(exp.Case, exp.If, exp.Predicate):
            continue
        row = rows.identity(read[0])
        taken = rows.clauses.where(*map(rows.text, measure.conditions))
        groups = replace(taken.over_rows(f"COUNT({row}) AS n", f"COUNT(DISTINCT {row}) AS own"), group=group)
        counts = rows.probes.counts(f"SELECT SUM(n), SUM(own), MAX(own) FROM ({groups}) AS counts")
        taken_rows, own_rows, most = counts or (0, 0, 0)
        # With a group for each customer, COUNT(customer.id) is a way to count their orders.
        if taken_rows != own_rows and not (group and most == 1 and measure.name == "count"):
            text = f"A join repeats rows of {rows.source_name(read[0])}, so the {measure.word} of "
            text += f"{rows.name(value)} counts {counted(own_rows, 'row')} as {taken_rows:,}."
            yield LeftOut("repeated", taken_rows - own_rows, text, "repeated_rows", is_large=True)


@dataclass
class _Side:
    """One table of a join, with what is matched in it."""

    source: exp.Expr
    values: list[str]
    refs: list[ColumnRef | None]


def unmatched(rows: Rows, keys: Sequence[Key]) -> Iterator[LeftOut]:
    parsed, pairs = rows.parsed, {pair for key in keys for pair in key.pairs}
    on = [part for join in rows.select.args.get("joins", []) for part in conjuncts(join.args.get("on"))]
    for both in combinations(rows.sources, 2):
        tables = [parsed.table(source) for source in both]
        # A join to a subquery, or of a table to itself, is a way to pick rows.
        sides = _sides(both, [*on, *rows.filters], rows) if all(tables) and tables[0] is not tables[1] else []
        sides = _by_key_alone(sides, pairs)
        for own, other in (sides, sides[::-1]) if sides and sides[0].values else ():
            if _is_kept(own.source, other.source):
                continue
            refs = set(zip(own.refs, other.refs, strict=True))
            is_measured = any(own.source is s for m in measures(rows.select) for s in rows.read_by(m.call))
            if {(b, a) for a, b in refs} & pairs:
                is_looked_up, points_to_other = True, False
            else:
                points_to_other = bool(refs & pairs) or _is_unique(other, rows)
                is_looked_up = not points_to_other and _is_unique(own, rows)
            # Nobody expects every row of a table that is only looked things up in.
            if is_measured or not is_looked_up:
                narrowing = [
                    p for p in [*on, *rows.filters] if list(map(id, rows.read_by(p))) == [id(own.source)]
                ]
                yield from _without_partner(own, other, narrowing, rows, is_expected=points_to_other)


def _sides(both: Sequence[exp.Expr], conditions: list[exp.Expr], rows: Rows) -> list[_Side]:
    parsed, sides = rows.parsed, {id(source): _Side(source, [], []) for source in both}
    for equality in (part for part in conditions if isinstance(part, exp.EQ) and not part.find(exp.Select)):
        values = [equality.this, equality.expression]
        read = [list(map(id, rows.read_by(value))) for value in values]
        if sorted(read) == sorted([one] for one in sides):
            for value, [source] in zip(values, read, strict=True):
                sides[source].values.append(rows.text(value))
                sides[source].refs.append(parsed.resolve(value))
    join = both[1].parent
    shared = [name.name for name in join.args.get("using") or []] if isinstance(join, exp.Join) else []
    if isinstance(join, exp.Join) and join.method == "NATURAL":
        shared = [output.name for output in parsed.outputs(both[1])]
    for name in map(str.lower, shared):
        found = [next((o for o in parsed.outputs(one) if o.name.lower() == name), None) for one in both]
        for side, output in zip(sides.values(), filter(None, found), strict=True) if all(found) else ():
            side.values.append(parsed.qualifier(side.source) + quote_name(output.name))
            side.refs.append(output.ref)
    return list(sides.values())


def _by_key_alone(sides: list[_Side], keys: set[tuple[ColumnRef, ColumnRef]]) -> list[_Side]:
    """Beside a key, another equality is a filter."""
    pairs = zip(*(side.refs for side in sides), strict=True)
    kept = [number for number, pair in enumerate(pairs) if pair in keys or pair[::-1] in keys]
    narrowed = [_Side(s.source, [s.values[n] for n in kept], [s.refs[n] for n in kept]) for s in sides]
    return narrowed if kept else sides


def _is_kept(source: exp.Expr, other: exp.Expr) -> bool:
    """Whether an outer join keeps its rows."""
    own_side, others_side = (
        one.parent.side if isinstance(one.parent, exp.Join) else "" for one in (source, other)
    )
    return own_side in ("RIGHT", "FULL") or others_side in ("LEFT", "FULL")


def _is_unique(side: _Side, rows: Rows) -> bool:
    filled = all_of([f"{value} IS NOT NULL" for value in side.values])
    groups = f"FROM {rows.parsed.text(side.source)} WHERE {filled} GROUP BY {', '.join(side.values)}"
    return rows.probes.rows(f"SELECT 1 {groups} HAVING COUNT(*) > 1 LIMIT 1") == []


def _without_partner(
    own: _Side, other: _Side, narrowing: list[exp.Expr], rows: Rows, *, is_expected: bool
) -> Iterator[LeftOut]:
    """`is_expected` says whether each row should have one."""
    source, partner = (rows.parsed.text(side.source) for side in (own, other))
    on = all_of([f"{a} = {b}" for a, b in zip(own.values, other.values, strict=True)])
    wanted = replace(rows.clauses, source=f"FROM {source}", conditions=list(map(rows.text, narrowing)))
    lone = replace(wanted, source=f"FROM {source} LEFT JOIN {partner} ON {on}").where(
        f"{other.values[0]} IS NULL"
    )
    by_value = replace(
        lone.over_rows("COUNT(*)", *own.values),
        group=f"GROUP BY {', '.join(own.values)}",
        order="ORDER BY 1 DESC, 2",
    )
    found = rows.probes.all_rows(str(by_value))
    if found and (total := rows.probes.counts(str(wanted.over_rows("COUNT(*)")))):
        count = sum(int(row[0] or 0) for row in found)
        values = listed([" and ".join(map(_value, row[1:])) for row in found], 5)
        text = (
            f"The join leaves out {count:,} of {counted(total[0], 'row')} in {rows.source_name(own.source)}, "
        )
        text += f"as {rows.source_name(other.source)} has no match for {values}."
        # Values that match nothing are a fault in the data, even in a long table. An empty one is only a gap.
        strays = sum(int(row[0] or 0) for row in found if None not in row)
        is_large = is_expected and (count >= LARGE * total[0] or strays >= _MANY_STRAYS)
        yield LeftOut("unmatched", count, text, "unmatched_rows", is_large)


def _value(cell: Cell) -> str:
    if isinstance(cell, str):
        return quote_string(shorten(one_line(cell), 40))
    return "an empty value" if cell is None else str(cell)
