"""The records behind a figure: the query's joins and filters, without what it makes of them."""

import re

from sqlglot import exp

from nl2sql.audit.verification import same_result, verify
from nl2sql.databases.base import Database, query
from nl2sql.databases.reading import Reading, sources, within
from nl2sql.errors import InputError, QueryError
from nl2sql.runlog.findings import Records
from nl2sql.runlog.record import Run
from nl2sql.sqltext import POSTGRES

_KEPT = "nl2sql_kept"
_CHOOSES_GROUPS = ("having", "limit", "offset")
# sqlglot does not know these to be aggregates.
_OTHER_AGGREGATES = {"total", "json_group_array", "json_group_object"}
_POSTGRES_AGGREGATES = re.compile(r"\w+_agg|xmlagg|every|regr_\w+")


def records_behind(run: Run, database: Database) -> Records:
    assert run.sql
    now, max_rows = verify(run, database), run.settings["max_rows"]
    if now.error:
        raise _cannot(f"it no longer runs. {now.error.rstrip('.')}")
    reading = Reading(run.written_sql or run.sql, database.tables())
    select = _single_select(reading)
    try:
        # The query is rebuilt from a syntax tree, which must not have changed its meaning.
        if not same_result(run.sql, now.rows, query(database, reading.write(select), max_rows).rows):
            raise _cannot("it gives other rows when it is taken apart and run again")
        warnings = _warnings(select, reading, holds=now.holds, data_changed=now.data_changed)
        records = _without_summary(select, reading)
        if records.args.get("limit"):
            # With more columns to fetch, the engine may meet the rows in another order.
            both = query(database, reading.write(records.select(*select.expressions)), max_rows)
            if not same_result(run.sql, now.rows, [row[-len(now.columns) :] for row in both.rows]):
                raise _cannot("nothing says which rows its LIMIT keeps. Add to its ORDER BY")
        sql = reading.write(records)
        found = query(database, sql, max_rows)
    except QueryError as error:
        raise _cannot(f"it fails when it is taken apart. {str(error).rstrip('.')}") from error
    return Records(warnings=warnings, **found.model_dump(exclude={"tables"}))


def _cannot(reason: str) -> InputError:
    return InputError(f"The records behind this query cannot be given: {reason}.")


def _single_select(reading: Reading) -> exp.Select:
    select, apart = reading.tree, "Run each part with `nl2sql db query`, and audit that"
    if isinstance(select, exp.SetOperation):
        raise _cannot(f"it combines several queries with {select.key.upper()}. {apart}")
    if not isinstance(select, exp.Select) or not select.expressions:
        raise _cannot("nl2sql cannot read its syntax")
    if any(item.find(exp.Select) for item in select.expressions):
        raise _cannot(f"its figures come from subqueries, each with records of its own. {apart}")
    if not sources(select):
        raise _cannot("it reads no table")
    if within(select, exp.Window):
        raise _cannot("a window function (OVER) works each row out from a different set of records")
    if select.args.get("distinct") and select.args.get("group") and select.args.get("limit"):
        raise _cannot("DISTINCT merges its groups before LIMIT chooses among them")
    if select.find(exp.Rollup, exp.Cube, exp.GroupingSets) and any(map(select.args.get, _CHOOSES_GROUPS)):
        raise _cannot("it chooses among groups that overlap")
    return select


def _warnings(select: exp.Select, reading: Reading, *, holds: bool, data_changed: bool | None) -> list[str]:
    found = []
    if not holds:
        found.append("The query no longer gives the recorded result, so these are not that result's records.")
    elif data_changed:
        found.append(
            "The database has changed since the run. These are today's records; the result is the same."
        )
    if not all(map(reading.table, sources(select))):
        found.append("The query reads a subquery. These are its rows, which may be summaries themselves.")
    return found


def _without_summary(select: exp.Select, reading: Reading) -> exp.Select:
    group = select.args.get("group")
    keys = [_written_out(key, select, reading) for key in group.expressions] if group else []
    is_summary = bool(group) or _aggregates(select)
    distinct = select.args.get("distinct")
    # DISTINCT ON picks whole rows, which are the records.
    if distinct and not distinct.args.get("on") and not is_summary and not select.is_star:
        keys, is_summary = [item.unalias().copy() for item in select.expressions], True

    records = select.copy()
    for clause in [records.args.get("where"), *records.args.get("joins", [])]:
        if clause:
            _write_out_aliases(clause, records, reading)
    if is_summary:
        for name in ("distinct", "group", "order", *_CHOOSES_GROUPS):
            records.set(name, None)
    elif order := records.args.get("order"):
        for term in order.expressions:
            term.set("this", _written_out(term.this, records, reading, aliases_first=True))
    if keys and any(map(select.args.get, _CHOOSES_GROUPS)):
        records = _only_kept_groups(records, select, keys, reading.dialect)
    return records.select(*_every_column(select, reading), append=False)


def _aggregates(select: exp.Select) -> bool:
    # With several arguments, MAX and MIN compare values within one row.
    known = [
        f for f in within(select, exp.AggFunc) if not (isinstance(f, exp.Max | exp.Min) and f.expressions)
    ]
    others = [f.name.lower() for f in within(select, exp.Anonymous)]
    return bool(known) or any(
        name in _OTHER_AGGREGATES or _POSTGRES_AGGREGATES.fullmatch(name) for name in others
    )


def _only_kept_groups(
    records: exp.Select, select: exp.Select, keys: list[exp.Expr], dialect: str
) -> exp.Select:
    """`HAVING` and `LIMIT` choose among groups, so the query itself is asked which it kept."""
    names = [f"nl2sql_key{number}" for number in range(len(keys))]
    kept = select.select(*(exp.alias_(key, name) for key, name in zip(keys, names, strict=True)))
    kept.set("with_", None)
    # Its other columns would shadow the records' own.
    kept = exp.select(*names).from_(kept.subquery("nl2sql_groups" if dialect == POSTGRES else None))
    equal = exp.NullSafeEQ if dialect == POSTGRES else exp.Is  # NULL is a group too.
    same = [
        equal(this=exp.paren(key), expression=exp.column(name, _KEPT))
        for key, name in zip(keys, names, strict=True)
    ]
    in_kept = exp.Exists(this=exp.select("1").from_(_KEPT).where(*same))
    return records.with_(_KEPT, as_=kept, materialized=True).where(in_kept)


def _written_out(
    term: exp.Expr, select: exp.Select, reading: Reading, *, aliases_first: bool = False
) -> exp.Expr:
    """A term of GROUP BY or ORDER BY, made to stand without the SELECT list that it may point into."""
    if isinstance(term, exp.Collate):
        inner = _written_out(term.this, select, reading, aliases_first=aliases_first)
        return exp.Collate(this=exp.paren(inner), expression=term.expression.copy())
    if term.is_int:
        if select.is_star:
            raise _cannot("it uses * and names a column by its number")
        return select.expressions[int(term.name) - 1].unalias().copy()  # type: ignore[no-any-return]
    if aliases_first and isinstance(term, exp.Column) and not term.table:
        return _aliases(select).get(term.name.lower(), term).copy()
    holder = exp.paren(term)
    _write_out_aliases(holder, select, reading)
    return holder.this  # type: ignore[no-any-return]


def _aliases(select: exp.Select) -> dict[str, exp.Expr]:
    return {item.alias.lower(): item.this for item in reversed(select.expressions) if item.alias}


def _write_out_aliases(clause: exp.Expr, select: exp.Select, reading: Reading) -> None:
    """SQLite lets any clause use a result column's alias, unless a source has a column of that name."""
    real = {name.lower() for source in sources(select) for name in _column_names(source, reading)}
    aliases = _aliases(select)
    for column in list(clause.find_all(exp.Column)):
        name = column.name.lower()
        is_own = column.parent_select in (None, clause.parent_select)
        if is_own and not column.table and name in aliases and name not in real:
            column.replace(exp.paren(aliases[name]))


def _column_names(source: exp.Expr, reading: Reading) -> list[str]:
    if table := reading.table(source):
        return [column.name for column in table.columns]
    ctes = (cte for cte in reading.tree.find_all(exp.CTE) if cte.alias.lower() == source.name.lower())
    named = next(ctes, source)
    return named.alias_column_names or getattr(named.this, "named_selects", [])


def _every_column(select: exp.Select, reading: Reading) -> list[exp.Expr]:
    """Joined tables share column names, so there each is headed by its table's."""
    read = sources(select)
    if len(read) == 1 or not all(map(reading.table, read)):
        return [exp.Star()]
    return [
        exp.alias_(exp.column(name, source.alias_or_name, quoted=True), f"{label}.{name}", quoted=True)
        for source in read
        for label in [source.name if [s.name for s in read].count(source.name) == 1 else source.alias_or_name]
        for name in _column_names(source, reading)
    ]
