"""The records behind a figure: the query's joins and filters, without what it makes of them."""

import re

from sqlglot import exp

from nl2sql.audit.verification import same_result, verify
from nl2sql.catalog.database import Database
from nl2sql.errors import InputError, QueryError
from nl2sql.runlog.audit_results import Records
from nl2sql.runlog.record import Run
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.parsed import ParsedQuery, aggregates, sources, within

_KEPT = "nl2sql_kept"
_CHOOSES_GROUPS = ("having", "limit", "offset")
# sqlglot does not know these to be aggregates.
_OTHER_AGGREGATES = re.compile(r"total|json_group_(array|object)|\w+_agg|xmlagg|every|regr_\w+")


def records_behind(run: Run, database: Database) -> Records:
    assert run.sql
    now, max_rows = verify(run, database), run.settings["max_rows"]
    if now.error:
        raise _cannot(f"it no longer runs. {now.error.rstrip('.')}")
    parsed = database.schema().parse(run.written_sql or run.sql)
    select = _single_select(parsed)
    try:
        # The query is rebuilt from a syntax tree, which must not have changed its meaning.
        if not same_result(run.sql, now.rows, database.query(parsed.write(select), max_rows).rows):
            raise _cannot("it gives other rows when it is taken apart and run again")
        warnings = _warnings(select, parsed, holds=now.holds, data_changed=now.data_changed)
        records = _without_summary(select, parsed)
        if records.args.get("limit"):
            # With more columns to fetch, the engine may meet the rows in another order.
            both = database.query(parsed.write(records.select(*select.expressions)), max_rows)
            if not same_result(run.sql, now.rows, [row[-len(now.columns) :] for row in both.rows]):
                raise _cannot("nothing says which rows its LIMIT keeps. Add to its ORDER BY")
        sql = parsed.write(records)
        found = database.query(sql, max_rows)
    except QueryError as error:
        raise _cannot(f"it fails when it is taken apart. {str(error).rstrip('.')}") from error
    return Records(warnings=warnings, **found.model_dump(exclude={"tables"}))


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
    if not sources(select):
        raise _cannot("it reads no table")
    if within(select, exp.Window):
        raise _cannot("a window function (OVER) works each row out from a different set of records")
    if select.args.get("distinct") and select.args.get("group") and select.args.get("limit"):
        raise _cannot("DISTINCT merges its groups before LIMIT chooses among them")
    if select.find(exp.Rollup, exp.Cube, exp.GroupingSets) and any(map(select.args.get, _CHOOSES_GROUPS)):
        raise _cannot("it chooses among groups that overlap")
    return select


def _warnings(
    select: exp.Select, parsed: ParsedQuery, *, holds: bool, data_changed: bool | None
) -> list[str]:
    found = []
    if not holds:
        found.append("The query no longer gives the recorded result, so these are not that result's records.")
    elif data_changed:
        found.append(
            "The database has changed since the run. These are today's records; the result is the same."
        )
    if not all(map(parsed.table, sources(select))):
        found.append("The query reads a subquery. These are its rows, which may be summaries themselves.")
    return found


def _without_summary(select: exp.Select, parsed: ParsedQuery) -> exp.Select:
    group = select.args.get("group")
    keys = [_written_out(key, select, parsed) for key in group.expressions] if group else []
    is_summary = bool(group) or _aggregates(select)
    distinct = select.args.get("distinct")
    # DISTINCT ON picks whole rows, which are the records.
    if distinct and not distinct.args.get("on") and not is_summary and not select.is_star:
        keys, is_summary = [item.unalias().copy() for item in select.expressions], True

    records = select.copy()
    for clause in [records.args.get("where"), *records.args.get("joins", [])]:
        if clause:
            _write_out_aliases(clause, records, parsed)
    if is_summary:
        for name in ("distinct", "group", "order", *_CHOOSES_GROUPS):
            records.set(name, None)
    elif order := records.args.get("order"):
        for term in order.expressions:
            term.set("this", _written_out(term.this, records, parsed, aliases_first=True))
    if keys and any(map(select.args.get, _CHOOSES_GROUPS)):
        records = _only_kept_groups(records, select, keys, parsed.dialect)
    return records.select(*_every_column(select, parsed), append=False)


def _aggregates(select: exp.Select) -> bool:
    known = [call for call in aggregates(select) if call.parent_select is select]
    others = [f.name.lower() for f in within(select, exp.Anonymous)]
    return bool(known) or any(map(_OTHER_AGGREGATES.fullmatch, others))


def _only_kept_groups(
    records: exp.Select, select: exp.Select, keys: list[exp.Expr], dialect: Dialect
) -> exp.Select:
    """`HAVING` and `LIMIT` choose among groups, so the query itself is asked which it kept."""
    names = [f"nl2sql_key{number}" for number in range(len(keys))]
    kept = select.select(*(exp.alias_(key, name) for key, name in zip(keys, names, strict=True)))
    kept.set("with_", None)
    # Its other columns would shadow the records' own.
    kept = exp.select(*names).from_(kept.subquery("nl2sql_groups"))
    equal = dialect.null_safe_equality  # NULL is a group too.
    same = [
        equal(this=exp.paren(key), expression=exp.column(name, _KEPT))
        for key, name in zip(keys, names, strict=True)
    ]
    in_kept = exp.Exists(this=exp.select("1").from_(_KEPT).where(*same))
    return records.with_(_KEPT, as_=kept, materialized=True).where(in_kept)


def _written_out(
    term: exp.Expr, select: exp.Select, parsed: ParsedQuery, *, aliases_first: bool = False
) -> exp.Expr:
    """A term of GROUP BY or ORDER BY, made to stand without the SELECT list that it may point into."""
    if isinstance(term, exp.Collate):
        inner = _written_out(term.this, select, parsed, aliases_first=aliases_first)
        return exp.Collate(this=exp.paren(inner), expression=term.expression.copy())
    if term.is_int:
        if select.is_star:
            raise _cannot("it uses * and names a column by its number")
        return select.expressions[int(term.name) - 1].unalias().copy()  # type: ignore[no-any-return]
    if aliases_first and isinstance(term, exp.Column) and not term.table:
        return _aliases(select).get(term.name.lower(), term).copy()
    holder = exp.paren(term)
    _write_out_aliases(holder, select, parsed)
    return holder.this  # type: ignore[no-any-return]


def _aliases(select: exp.Select) -> dict[str, exp.Expr]:
    return {item.alias.lower(): item.this for item in reversed(select.expressions) if item.alias}


def _write_out_aliases(clause: exp.Expr, select: exp.Select, parsed: ParsedQuery) -> None:
    """SQLite lets any clause use a result column's alias, unless a source has a column of that name."""
    real = {name.lower() for source in sources(select) for name in _column_names(source, parsed)}
    aliases = _aliases(select)
    for column in list(clause.find_all(exp.Column)):
        name = column.name.lower()
        is_own = column.parent_select in (None, clause.parent_select)
        if is_own and not column.table and name in aliases and name not in real:
            column.replace(exp.paren(aliases[name]))


def _column_names(source: exp.Expr, parsed: ParsedQuery) -> list[str]:
    if table := parsed.table(source):
        return [column.name for column in table.columns]
    ctes = (cte for cte in parsed.tree.find_all(exp.CTE) if cte.alias.lower() == source.name.lower())
    named = next(ctes, source)
    return named.alias_column_names or getattr(named.this, "named_selects", [])


def _every_column(select: exp.Select, parsed: ParsedQuery) -> list[exp.Expr]:
    """Joined tables share column names, so there each is headed by its table's."""
    read = sources(select)
    if len(read) == 1 or not all(map(parsed.table, read)):
        return [exp.Star()]
    return [
        exp.alias_(exp.column(name, source.alias_or_name, quoted=True), f"{label}.{name}", quoted=True)
        for source in read
        for label in [source.name if [s.name for s in read].count(source.name) == 1 else source.alias_or_name]
        for name in _column_names(source, parsed)
    ]
