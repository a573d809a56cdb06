"""The `joins` of help.yaml, made into keys like those that a database declares."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from nl2sql.catalog.keys import Key, find_keys
from nl2sql.catalog.real_names import start
from nl2sql.catalog.schema import Schema
from nl2sql.engines.base import Engine
from nl2sql.errors import QueryError, closest
from nl2sql.help import HELP_FILE, Help, read_join
from nl2sql.sql.tables import Column, ColumnRef, Table
from nl2sql.sql.text import quote_name

log = logging.getLogger(__name__)

_SAMPLED_ROWS, _SECONDS = 2000, 1


def with_keys(schema: Schema, given: Help, engine: Engine, removed: set[str]) -> Schema:
    """The keys of the data and of help.yaml. `removed` has the tables that help.yaml may name in vain."""
    found, joins = find_keys(schema.tables), list[Key]()
    known = {_either_way(key) for key in found if _is_declared(key, schema)}
    for key in _resolved(schema, given, removed):
        if _either_way(key) not in known:
            known.add(_either_way(key))
            joins.append(_pointing(key, schema, engine))
    # What the user says of a column beats a guess from its name.
    said = {child for key in joins for child, _ in key.pairs}
    found = [
        key
        for key in found
        if _is_declared(key, schema) or not (key.pairs[0][0] in said or _either_way(key) in known)
    ]
    tables = _with_references(schema.tables, joins) if joins else schema.tables
    return replace(schema, tables=tables, keys=[*found, *joins])


def _either_way(key: Key) -> frozenset[frozenset[ColumnRef]]:
    return frozenset(map(frozenset, key.pairs))


def _is_declared(key: Key, schema: Schema) -> bool:
    table = schema.table(key.child)
    return bool(table and any(column.references for column in table.columns))


def _resolved(schema: Schema, given: Help, removed: set[str]) -> Iterator[Key]:
    """By plain names. A join to something hidden is passed over without a word."""

    def resolve(ref: ColumnRef) -> ColumnRef | None:
        table = schema.table(ref.table)
        if table and (column := table.column(ref.column)):
            return ColumnRef(table.name, column.name)
        is_hidden = ref.column.lower() in given.table(ref.table).hidden_names()
        if is_hidden or schema.hides_any([(ref.table, ref.column)]) or ref.table.lower() in removed:
            return None
        kind, name = ("column", ref.column) if table else ("table", ref.table)
        near = closest(name, [one.name for one in (table.columns if table else schema.tables)], 1)
        log.warning(
            "%s: a join is not used, as the database has no %s %s.%s",
            *(HELP_FILE, kind, f"{ref.table}.{name}" if table else name),
            f" Did you mean {near[0]}?" if near else "",
        )
        return None

    for text in given.joins:
        pairs = [(resolve(left), resolve(right)) for left, right in read_join(text)]
        if len(whole := [(left, right) for left, right in pairs if left and right]) == len(pairs):
            yield Key(tuple(whole), is_from_help=True)


def _pointing(key: Key, schema: Schema, engine: Engine) -> Key:
    """The user may write either side first. The one that is looked up has each value once."""

    def repeats(refs: Sequence[ColumnRef]) -> bool:
        names = [quote_name(ref.column) for ref in refs]
        first = f"SELECT {', '.join(names)} FROM {quote_name(refs[0].table)} LIMIT {_SAMPLED_ROWS}"
        groups = f"FROM ({first}) AS sample WHERE {names[0]} IS NOT NULL GROUP BY {', '.join(names)}"
        sql = f"SELECT 1 {groups} HAVING COUNT(*) > 1 LIMIT 1"
        return bool(start(engine, schema, sql, _SECONDS).fetch(1).rows)

    children, parents = zip(*key.pairs, strict=True)
    with suppress(QueryError):
        if repeats(parents) and not repeats(children):
            return replace(key, pairs=tuple(zip(parents, children, strict=True)))
    return key


def _with_references(tables: Sequence[Table], joins: Sequence[Key]) -> list[Table]:
    """This is how the model sees a key. A column's second target goes in its note."""
    targets = defaultdict(list)
    for child, parent in (pair for key in joins for pair in key.pairs):
        targets[child].append(f"{parent.table}.{parent.column}")

    def pointed(table: Table, column: Column) -> Column:
        own = [*filter(None, [column.references]), *targets[ColumnRef(table.name, column.name)]]
        first, *others = dict.fromkeys(own or [""])
        comment = " ".join([column.comment, *(f"Also joins to {other}." for other in others)]).strip()
        return replace(column, references=first, comment=comment)

    return [replace(table, columns=tuple(pointed(table, c) for c in table.columns)) for table in tables]
