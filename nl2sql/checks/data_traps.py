"""Queries that run and mislead. Each check asks the data, so that it warns only where the fault bites."""

import math
import re
from collections.abc import Iterator
from itertools import chain

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.engines.base import Cell, Result, Row
from nl2sql.findings import Finding
from nl2sql.repair.nulls import with_nulls_last
from nl2sql.sql.parsed import ParsedQuery, sources, spelt_out
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_name, quote_string
from nl2sql.words import counted

MANY_MISSING = 0.2
_MAX_TIED = 100


def data_traps(parsed: ParsedQuery, result: Result, probes: Probes) -> Iterator[Finding]:
    yield from _integer_division(parsed, result, probes)
    yield from _other_spellings(parsed, probes)
    yield from _lost_last_day(parsed, probes)
    yield from _aggregates(parsed, probes)
    yield from _tie(parsed, probes)
    if with_nulls_last(parsed, probes):
        problem = f"{parsed.dialect.name} sorts missing values as the highest, so LIMIT kept those."
        yield Finding.warning("nulls_first", f"{problem} Add NULLS LAST.")


def _integer_division(parsed: ParsedQuery, result: Result, probes: Probes) -> Iterator[Finding]:
    tree = parsed.tree.copy()
    # `year / 10 * 10` drops the remainder on purpose.
    divisions = [
        division
        for division in tree.find_all(exp.Div)
        if not ((product := division.find_ancestor(exp.Mul)) and product.expression == division.expression)
    ]
    for division in divisions:
        division.set(
            "this", exp.Mul(this=exp.paren(division.this, copy=False), expression=exp.Literal.number("1.0"))
        )
    wanted = len(result.rows) if result.truncated else len(result.rows) + 1
    exact = probes.rows(parsed.write(tree), wanted) if divisions else None
    if exact is not None and not _agree(result.rows, exact, parsed.dialect.division_tolerance):
        message = "The query divides whole numbers, which drops the fraction: 7 / 2 gives 3, not 3.5."
        yield Finding.warning("integer_division", message)


def _agree(rows: list[Row], others: list[Row], tolerance: float) -> bool:
    def is_same(cell: Cell, other: Cell) -> bool:
        if isinstance(cell, float) and isinstance(other, float):
            return math.isclose(cell, other, rel_tol=tolerance)
        return cell == other

    return len(rows) == len(others) and all(map(is_same, chain(*rows), chain(*others)))


def _other_spellings(parsed: ParsedQuery, probes: Probes) -> Iterator[Finding]:
    conditions = [c for c in parsed.conditions() if c.literal.is_string and c.is_direct]
    for condition in conditions:
        ref, text = condition.ref, condition.text
        if not ref or condition.operator not in ("eq", "neq") or probes.lacks(ref, text):
            continue
        named = {other.text for other in conditions if other.ref == ref}
        others = [v for v in probes.spellings(ref, text) + probes.listings(ref, text) if v not in named]
        if others:
            listed = ", ".join(map(quote_string, others[:5]))
            message = f"{ref} also holds {listed}, which the query does not count as {quote_string(text)}."
            yield Finding.warning("other_spellings", message)


def _lost_last_day(parsed: ParsedQuery, probes: Probes) -> Iterator[Finding]:
    for condition in parsed.conditions():
        ref, day = condition.ref, condition.text
        is_bound = condition.is_direct and condition.operator in ("lte", "eq")
        if ref and is_bound and re.fullmatch(r"\d{4}-\d\d-\d\d", day):
            table, column = quote_name(ref.table), quote_name(ref.column)
            later = f"{column} > '{day}' AND CAST({column} AS TEXT) LIKE '{day}_%'"
            if probes.rows(f"SELECT 1 FROM {table} WHERE {later} LIMIT 1"):
                yield Finding.warning(
                    "last_day_lost",
                    f"{ref} holds times of day, so the rows on {day} itself are left out. "
                    f"Compare date({ref}) instead.",
                )


def _over_same_rows(parsed: ParsedQuery, select: exp.Select, figures: str, *, grouped: bool = False) -> str:
    """A query for other figures over the rows that `select` reads."""
    clauses = [parsed.tree.args.get("with_"), f"SELECT {figures}", select.args.get("from_")]
    clauses += [*select.args.get("joins", []), select.args.get("where")]
    text = " ".join(c if isinstance(c, str) else parsed.write(c) for c in clauses if c)
    if grouped and (group := select.args.get("group")):
        text += f" GROUP BY {', '.join(parsed.write(spelt_out(key, select)) for key in group.expressions)}"
    return text


def _aggregates(parsed: ParsedQuery, probes: Probes) -> Iterator[Finding]:
    for total in parsed.tree.find_all(exp.Sum, exp.Avg):
        select, columns = total.parent_select, list(total.find_all(exp.Column))
        refs = {parsed.resolve(column) for column in columns}
        ref = refs.pop() if len(refs) == 1 else None
        if select and ref and not total.find(exp.Case, exp.If, exp.Predicate, exp.Distinct):
            word = "sum" if isinstance(total, exp.Sum) else "average"
            yield from _repeated_rows(parsed, select, columns[0], word, probes)
            if not total.find(exp.Coalesce):
                yield from _missing_values(parsed, select, columns[0], ref, word, probes)


def _repeated_rows(
    parsed: ParsedQuery, select: exp.Select, column: exp.Column, word: str, probes: Probes
) -> Iterator[Finding]:
    source = parsed.source_of(column)
    if source is None or len(sources(select)) < 2:
        return
    row = parsed.dialect.row_identity(quote_name(source.alias_or_name))
    groups = _over_same_rows(parsed, select, f"COUNT({row}) AS n, COUNT(DISTINCT {row}) AS own", grouped=True)
    for counted_rows, own_rows in probes.rows(f"SELECT SUM(n), SUM(own) FROM ({groups}) AS counts") or []:
        if counted_rows != own_rows:
            yield Finding.warning(
                "repeated_rows",
                f"A join repeats rows of {source.name}, so the {word} of {column.name} "
                f"counts {own_rows:,} rows as {counted_rows:,}.",
            )


def _missing_values(
    parsed: ParsedQuery, select: exp.Select, column: exp.Column, ref: ColumnRef, word: str, probes: Probes
) -> Iterator[Finding]:
    name = parsed.write(column)
    # Where types are strict, text is never taken for 0: the query would have failed.
    is_wordy = "FALSE" if parsed.dialect.has_strict_types else f"NOT {parsed.dialect.has_digit(name)}"
    figures = f"COUNT(*), COUNT({name}), COUNT(CASE WHEN {is_wordy} THEN 1 END)"
    for row in probes.rows(_over_same_rows(parsed, select, figures)) or []:
        rows, filled, wordy = (int(figure or 0) for figure in row)
        known = filled - wordy
        if wordy and (word == "average" or not known):
            yield Finding.warning(
                "text_as_zero",
                f"{ref} holds no number in {wordy:,} of {counted(rows, 'row')}, "
                f"and the {word} takes that text for 0.",
            )
        elif known and rows - known >= MANY_MISSING * rows:
            message = f"{ref} is missing in {rows - known:,} of {rows:,} rows. The {word} covers {known:,}."
            yield Finding.warning("missing_values", message)


def _tie(parsed: ParsedQuery, probes: Probes) -> Iterator[Finding]:
    select = parsed.tree
    limit, order = select.args.get("limit"), select.args.get("order")
    count = limit and (limit.args.get("expression") or limit.args.get("count"))  # Or FETCH FIRST's.
    if not (isinstance(select, exp.Select) and order and count and count.is_int):
        return
    offset = select.args.get("offset")
    last = int(count.name) + (int(offset.expression.name) if offset and offset.expression.is_int else 0)
    keys = [spelt_out(key.this, select).copy() for key in order.expressions]
    wider = select.select(*keys).limit(_MAX_TIED + 1).offset(max(last - 1, 0))
    rows = probes.rows(parsed.write(wider), _MAX_TIED + 1) or []
    # A tie among rows that read the same hides nothing.
    tied = [row for row in rows[1:] if row[-len(keys) :] == rows[0][-len(keys) :] and row != rows[0]]
    if tied and last:
        others = (
            f"at least {_MAX_TIED} more rows" if len(tied) == _MAX_TIED else counted(len(tied), "more row")
        )
        yield Finding.warning("tie", f"There is a tie for the last place shown. LIMIT left out {others}.")
