"""Applying help.yaml to a schema, and refusing entries that cannot do what they say."""

import logging
from collections import Counter
from dataclasses import replace

from sqlglot import exp

from nl2sql.catalog.joins import with_keys
from nl2sql.catalog.real_names import respelt, start
from nl2sql.catalog.schema import Schema
from nl2sql.engines.base import Engine
from nl2sql.errors import InputError, QueryError, closest
from nl2sql.help import HELP_FILE, ColumnHelp, Help, TableHelp
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.parsed import aggregates
from nl2sql.sql.syntax import parse
from nl2sql.sql.tables import FILE_SAYS, Column, Table
from nl2sql.sql.text import quote_name, tokens

log = logging.getLogger(__name__)


def build_schema(engine: Engine, given: Help, removed: set[str]) -> Schema:
    """`removed` has the tables that were taken away on purpose, and that help.yaml may still name."""
    stored = engine.tables()
    removed = removed - {table.name.lower() for table in stored}
    parts = _parts_named(engine, given)
    _check_names(stored, given, parts, removed)
    hiding = _what_is_hidden(engine, given, parts)
    # Earlier runs that read a hidden one stay withheld.
    hiding.hidden_tables |= {name for name in removed if given.table(name).hidden}
    visible = [table for table in stored if table.name.lower() not in hiding.hidden_tables]
    named = [_with_plain_names(table, given.table(table.name)) for table in visible]
    underived = replace(hiding, tables=_with_keys_followed(named, stored))
    tables = [_with_derived(table, given.table(table.name), engine, underived) for table in underived.tables]
    for table in tables:
        _check_distinct(table, hiding)
    joined = with_keys(replace(hiding, tables=tables), given, engine, removed)
    notes = {table.name: _notes_on(table, given.table(table.name)) for table in joined.tables}
    return replace(joined, notes=Help(about=given.about, tables=notes))


def _parts_named(engine: Engine, given: Help) -> list[str]:
    """The entries for what is not listed because it is part of a table that is: a partition."""
    listed = {table.name.lower() for table in engine.tables()}

    def sources(name: str) -> set[str]:
        return {table.lower() for table, _ in engine.drawn_from(name)}

    unlisted = (name for name in given.tables if name.lower() not in listed)
    return [name for name in unlisted if any(name.lower() in sources(t) for t in sources(name) & listed)]


def _check_names(stored: list[Table], given: Help, parts: list[str], removed: set[str]) -> None:
    def report(kind: str, name: str, candidates: list[str], is_hidden: bool, prefix: str = "") -> None:
        if name.lower() == "hidden":
            raise InputError(
                f"{HELP_FILE}: `hidden` stands where the name of a {kind} should. Put it under the {kind} "
                "to hide, as in NAME: {hidden: true}."
            )
        near = closest(name, candidates, 1)
        problem = f"{HELP_FILE}: the database has no {kind} {prefix}{name}."
        problem += f" Did you mean {near[0]}?" if near else ""
        if is_hidden:  # Going on would show the very thing that a misspelt name was meant to hide.
            raise InputError(f"{problem} Correct or remove the entry, as it hides nothing.")
        log.warning("%s", problem)

    by_name = {table.name.lower(): table for table in stored}
    for name, notes in given.tables.items():
        table = by_name.get(name.lower())
        if name in parts:
            if not notes.hides:
                log.warning("%s: %s is a partition. Put its notes on the whole table.", HELP_FILE, name)
            continue
        if table is None:
            if name.lower() not in removed:
                report("table", name, [table.name for table in stored], notes.hides)
            continue
        for column, entry in notes.columns.items():
            if entry.expression and table.column(column):
                raise InputError(
                    f"{HELP_FILE}: {name}.{column} is a column already, so it cannot have an expression. "
                    "Give the derived column a name of its own."
                )
            if not entry.expression and not table.column(column):
                report("column", column, [c.name for c in table.columns], entry.hidden, f"{name}.")


def _what_is_hidden(engine: Engine, given: Help, parts: list[str]) -> Schema:
    named = Schema(engine.dialect, [], given, {name.lower() for name in parts if given.table(name).hides})
    for table in engine.tables():
        notes = given.table(table.name)
        columns = {column.name.lower() for column in table.columns if _is_hidden(column, notes)}
        if notes.hidden or (columns and len(columns) == len(table.columns)):
            named.hidden_tables.add(table.name.lower())
        elif columns:
            named.hidden_columns[table.name.lower()] = columns
    # A view goes whole: its filters would tell as much as its columns.
    leaking = {
        table.name.lower() for table in engine.tables() if named.hides and _leaks(table, engine, named)
    }
    return Schema(engine.dialect, [], given, named.hidden_tables | leaking, named.hidden_columns)


def _is_hidden(column: Column, notes: TableHelp) -> bool:
    """A column that was read from a hidden one holds the same values."""
    return any(notes.column(name).hidden for name in (column.name, column.read_from) if name)


def _leaks(table: Table, engine: Engine, hiding: Schema) -> bool:
    try:
        return hiding.hides_any(
            ref for ref in engine.drawn_from(table.name) if ref[0].lower() != table.name.lower()
        )
    except QueryError:
        return True


def _with_plain_names(table: Table, notes: TableHelp) -> Table:
    columns = []
    for column in table.columns:
        entry = notes.column(column.name)
        if not _is_hidden(column, notes):
            is_renamed = entry.name and entry.name.lower() != column.name.lower()
            columns.append(replace(column, name=entry.name, real_name=column.name) if is_renamed else column)
    return replace(table, columns=tuple(columns))


def _with_keys_followed(tables: list[Table], stored: list[Table]) -> list[Table]:
    """A key points to its target's plain name. One to something hidden is not mentioned."""
    targets = {
        name.lower(): "" for t in stored for name in (t.name, *(f"{t.name}.{c.name}" for c in t.columns))
    }
    for table in tables:
        targets.pop(table.name.lower(), None)
        for column in table.columns:
            if column.real_name:
                targets[f"{table.name}.{column.real_name}".lower()] = f"{table.name}.{column.name}"
            else:
                targets.pop(f"{table.name}.{column.name}".lower(), None)

    def followed(column: Column) -> Column:
        target = targets.get(column.references.lower())
        return column if target is None else replace(column, references=target)

    return [replace(table, columns=tuple(map(followed, table.columns))) for table in tables]


def _with_derived(table: Table, notes: TableHelp, engine: Engine, schema: Schema) -> Table:
    derived = []
    for name, entry in notes.columns.items():
        if entry.expression and not entry.hidden:
            try:
                derived.append(_derive(entry.name or name, entry.expression, table, engine, schema))
            except QueryError as error:
                limit = " An expression cannot read what is hidden." if schema.hides else ""
                raise InputError(
                    f"{HELP_FILE}: the expression of {table.name}.{name}: {error}{limit}"
                ) from error
    return replace(table, columns=(*table.columns, *derived))


def _derive(name: str, written: str, table: Table, engine: Engine, schema: Schema) -> Column:
    found = [token for token in tokens(written) if token[0] != ";"]
    text = written[: found[-1].end()].strip() if found else ""  # A closing comment would swallow the rest.
    opening, closing = "SELECT (", f") FROM {quote_name(table.name)} LIMIT 0"
    sql = opening + text + closing
    list(start(engine, schema, sql).rows)
    tree = parse(sql, engine.dialect)
    if (
        not isinstance(tree, exp.Select)
        or len(tree.selects) != 1
        or not isinstance(tree.selects[0], exp.Expr)
    ):
        raise QueryError("It is not one SQL expression.")
    if any(call.parent_select is tree and not call.find_ancestor(exp.Window) for call in aggregates(tree)):
        raise QueryError("It sums up many rows, but a derived column needs a value for each row.")
    value = tree.selects[0].unnest()
    expression = respelt(sql, schema, real=True)[len(opening) : -len(closing)]
    if isinstance(value, exp.Subquery | exp.Select):
        expression = f"({expression})"
    return Column(name, _type_of(value, engine.dialect), expression=expression)


def _type_of(value: exp.Expr, dialect: Dialect) -> str:
    """As far as the expression itself says."""
    while isinstance(value, exp.Case | exp.Nullif | exp.Mul | exp.Paren | exp.Round):
        value = value.args["ifs"][0].args["true"] if isinstance(value, exp.Case) else value.this
    return value.to.sql(dialect.grammar) if isinstance(value, exp.Cast) else ""


def _check_distinct(table: Table, hiding: Schema) -> None:
    if not any(column.real_name or column.expression for column in table.columns):
        return
    names = [*(name.lower() for c in table.columns for name in c.names), *hiding.hidden_in(table.name)]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{HELP_FILE}: two columns of {table.name} would be called {name}. Rename one.")


def _notes_on(table: Table, given: TableHelp) -> TableHelp:
    derived = {entry.name or name: entry for name, entry in given.columns.items() if entry.expression}
    columns = {}
    for column in table.columns:
        entry = derived[column.name] if column.expression else given.column(column.real_name or column.name)
        about = " ".join(filter(None, [entry.about, column.comment]))
        if about or entry.values:
            columns[column.name] = ColumnHelp(about=about, values=entry.values)
    # A note under a table stood in one of its columns, which may be the hidden one.
    comment = "" if given.hides and table.comment.startswith(FILE_SAYS) else table.comment
    return TableHelp(about=given.about or comment, caveat=given.caveat, columns=columns)
