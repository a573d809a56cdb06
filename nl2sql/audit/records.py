"""The records behind a figure: the query's joins and filters, without what it makes of them.

They are handed over only if working the figure out from them gives the rows that were shown.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from sqlglot import exp

from nl2sql.audit.verification import verify
from nl2sql.catalog.database import Database
from nl2sql.engines.base import Cell, Digest, Row
from nl2sql.errors import InputError, QueryError
from nl2sql.runlog.audit_results import Records
from nl2sql.runlog.record import Run
from nl2sql.sql.clauses import Clauses, all_of, group_keys, sort_keys, standalone
from nl2sql.sql.measures import Measure, is_summary, measures
from nl2sql.sql.parsed import ParsedQuery, within
from nl2sql.sql.text import quote_name, quote_string
from nl2sql.words import one_line, shorten

_TIED = "nothing says which rows its LIMIT keeps. Add to its ORDER BY"


def records_behind(run: Run, database: Database, stale_sources: Sequence[str] = ()) -> Records:
    assert run.sql
    now = verify(run, database)
    if now.error:
        raise _cannot(f"it no longer runs. {now.error.rstrip('.')}")
    if not now.holds:
        raise _cannot(
            "it gives other rows now, or that cannot be ruled out. Ask again, and audit the new run"
        )
    parsed = database.schema().parse(run.written_sql or run.sql)
    select = _single_select(parsed)
    warnings = list(stale_sources)
    if now.data_changed:
        warnings.append(
            "The database has changed since the run. These are today's records; the result is the same."
        )
    if not all(map(parsed.table, parsed.sources(select))):
        warnings.append("The query reads a subquery. These are its rows, which may be summaries themselves.")
    try:
        finder = _Finder(run, database, parsed, select, Clauses.of(parsed, select))
        records = finder.records()
        if marks := finder.marks(records):
            warnings.append('Not every record counts in every figure. The columns "counts in" say which do.')
        sql = str(records.plus(*marks))
        found = database.query(sql, run.settings["max_rows"])
    except QueryError as error:
        raise _cannot(f"it fails when it is taken apart. {str(error).rstrip('.')}") from error
    return Records(warnings=warnings, **found.model_dump())


def _cannot(reason: str) -> InputError:
    return InputError(f"The records behind this query cannot be given: {reason}.")


def _single_select(parsed: ParsedQuery) -> exp.Select:
    select, apart = parsed.tree, "Run each part with `nl2sql db query`, and audit that"
    if isinstance(select, exp.SetOperation):
        raise _cannot(f"it combines several queries with {select.key.upper()}. {apart}")
    if not isinstance(select, exp.Select) or not select.expressions:
        raise _cannot("nl2sql cannot read its syntax")
    if any(item.find(exp.Select) for item in select.expressions):
        raise _cannot(f"its figures come from subqueries, each with records of its own. {apart}")
    if not parsed.sources(select):
        raise _cannot("it reads no table")
    if within(select, exp.Window):
        raise _cannot("a window function (OVER) works each row out from a different set of records")
    if select.args.get("distinct") and select.args.get("group") and select.args.get("limit"):
        raise _cannot("DISTINCT merges its groups before LIMIT chooses among them")
    chooses = any(map(select.args.get, ("having", "limit", "offset")))
    if select.find(exp.Rollup, exp.Cube, exp.GroupingSets) and chooses:
        raise _cannot("it chooses among groups that overlap")
    return select


@dataclass
class _Finder:
    run: Run
    database: Database
    parsed: ParsedQuery
    select: exp.Select
    query: Clauses

    def records(self) -> Clauses:
        query, select, columns = self.query, self.select, self._every_column()
        keys = [standalone(self.parsed, key) for key in group_keys(select)]
        # DISTINCT ON picks whole rows, which are the records.
        if query.distinct == "DISTINCT" and not (is_summary(select) or select.is_star):
            keys = [self.parsed.text(item.unalias()) for item in select.expressions]
        if not (keys or is_summary(select)):
            records = replace(query, items=columns)
            if query.limit:
                self._check_rows(records)
            return records
        if keys and query.limit:
            query = replace(query, limit="").where(self._is_among(keys, self._groups_shown(keys)))
        elif keys and query.having:
            query = self._in_groups_kept(keys)
        if self._digest(str(query)) != self._digest(self.parsed.sql):
            raise _cannot("working its figures out from them does not give the rows that were shown")
        return query.over_rows(*columns)

    def marks(self, records: Clauses) -> list[str]:
        """A column for each aggregate that passes over some of the records."""
        marks = {}
        for measure in measures(self.select):
            test = all_of(self._counts_in(measure))
            passed_over = replace(records, items=["1"], limit="LIMIT 1").where(f"({test}) IS NOT TRUE")
            if self.database.query(str(passed_over), 1).rows:
                call = measure.call
                name = call.parent.alias if isinstance(call.parent, exp.Alias) else self.parsed.text(call)
                heading = quote_name(f"counts in {shorten(one_line(name), 45)}")
                marks[test, heading] = f"CASE WHEN {test} THEN 'yes' ELSE 'no' END AS {heading}"
        return list(marks.values())

    def _counts_in(self, measure: Measure) -> list[str]:
        tests = [standalone(self.parsed, condition) for condition in measure.conditions]
        if measure.value is None:
            return tests
        value = standalone(self.parsed, measure.value)
        if measure.is_sum and isinstance(measure.value.unnest(), exp.Predicate | exp.Connector | exp.Not):
            return [*tests, value]
        picks_rows = measure.is_sum and measure.value.find(exp.Case, exp.If)
        return [*tests, f"({value}) <> 0" if picks_rows else f"({value}) IS NOT NULL"]

    def _digest(self, sql: str) -> Digest:
        return self.database.digest(sql, ordered=False)

    def _rows(self, query: Clauses) -> list[Row]:
        result = self.database.query(str(query), self.run.settings["max_rows"])
        if result.truncated or self.run.truncated:
            raise _cannot("its LIMIT keeps more rows than were recorded")
        return result.rows

    def _check_rows(self, records: Clauses) -> None:
        """With other columns to fetch, the engine may meet tied rows in another order."""
        own = self._rows(records)
        both, width = self._rows(records.plus(*self.query.items)), len(self.run.columns)
        if _bag([row[-width:] for row in both]) != _bag(self.run.rows) or own != [
            row[:-width] for row in both
        ]:
            raise _cannot(_TIED)

    def _groups_shown(self, keys: list[str]) -> list[Row]:
        """The keys of the groups that read as the result's rows, and sort where those do.

        The query is not simply asked again, as it may break a tie in another way.
        """
        width, sorting = (
            len(self.run.columns),
            [standalone(self.parsed, key) for key in sort_keys(self.select)],
        )
        wider, first_sort_key = self.query.plus(*keys, *sorting), width + len(keys)
        shown, places = _bag(self.run.rows), _bag([row[first_sort_key:] for row in self._rows(wider)])
        with closing(self.database.execute(str(replace(wider, limit=""))).rows) as groups:
            found = [
                row for row in groups if tuple(row[:width]) in shown and tuple(row[first_sort_key:]) in places
            ]
        if _bag([row[:width] for row in found]) != shown:
            raise _cannot(_TIED)
        return [row[width:first_sort_key] for row in found]

    def _is_among(self, keys: list[str], groups: list[Row]) -> str:
        def constant(cell: Cell) -> str:
            is_quoted = isinstance(cell, str) or self.parsed.dialect.has_strict_types
            return quote_string(str(cell)) if is_quoted else repr(cell)

        def together(texts: list[str]) -> str:
            return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"

        keys = [f"({key})" if " " in key else key for key in keys]
        filled = ", ".join(together(list(map(constant, group))) for group in groups if None not in group)
        tests = [f"{together(keys)} IN ({filled})"] if filled else []
        for group in (group for group in groups if None in group):
            pairs = zip(keys, group, strict=True)
            tests.append(
                all_of(
                    [f"{key} IS NULL" if cell is None else f"{key} = {constant(cell)}" for key, cell in pairs]
                )
            )
        return " OR ".join(tests) or "1 = 0"

    def _in_groups_kept(self, keys: list[str]) -> Clauses:
        """HAVING keeps the same groups every time, so the query itself is asked for them."""
        query, equal = self.query, self.parsed.dialect.null_safe_equality  # NULL is a group too.
        named = {f"nl2sql_key{number}": key for number, key in enumerate(keys)}
        kept = replace(
            query, with_="", distinct="", items=[f"{key} AS {name}" for name, key in named.items()], order=""
        )
        same = all_of([f"({key}) {equal} {name}" for name, key in named.items()])
        opening = f"{query.with_}," if query.with_ else "WITH"
        with_kept = replace(query, with_=f"{opening} nl2sql_kept AS MATERIALIZED ({kept})")
        return with_kept.where(f"EXISTS (SELECT 1 FROM nl2sql_kept WHERE {same})")

    def _every_column(self) -> list[str]:
        """Joined tables share column names, so there each is headed by its table's."""
        parsed, sources = self.parsed, self.parsed.sources(self.select)
        tables = [table for source in sources if (table := parsed.table(source))]
        if len(sources) == 1 or len(tables) < len(sources):
            return ["*"]
        return [
            f"{parsed.qualifier(source)}{quote_name(column.name)} AS {quote_name(f'{label}.{column.name}')}"
            for source, table in zip(sources, tables, strict=True)
            for label in [source.name if tables.count(table) == 1 else source.alias_or_name]
            for column in table.columns
        ]


def _bag(rows: list[Row]) -> Counter[tuple[Cell, ...]]:
    return Counter(map(tuple, rows))
