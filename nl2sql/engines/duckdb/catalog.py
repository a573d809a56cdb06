"""The tables, views and macros that DuckDB has, and which of them a query reads."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress

from nl2sql.engines.duckdb.guard import ROW_MAKERS, nodes, serialized
from nl2sql.engines.duckdb.process import Process, RefusalError
from nl2sql.engines.duckdb.sources import Source
from nl2sql.errors import DatabaseError
from nl2sql.sql.tables import Column, Table
from nl2sql.sql.text import quote_name

_HERE = "WHERE database_name = current_database()"
_RELATIONS = f"""
SELECT schema_name, table_name, comment, '' AS definition FROM duckdb_tables() {_HERE}
UNION ALL SELECT schema_name, view_name, comment, sql FROM duckdb_views() {_HERE} AND NOT internal
ORDER BY 2, 1"""
_COLUMNS = f"""
SELECT schema_name, table_name, column_name, data_type, comment FROM duckdb_columns() {_HERE} AND NOT internal
ORDER BY column_index"""
_KEYS = f"""
SELECT schema_name, table_name, unnest(constraint_column_names), referenced_table,
       unnest(referenced_column_names), constraint_index
FROM duckdb_constraints() {_HERE} AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')"""
_FUNCTIONS = (
    "SELECT DISTINCT lower(function_name), if(internal, NULL, macro_definition) FROM duckdb_functions()"
)
_RESERVED = (
    "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category IN ('reserved', 'type_function')"
)

Place = tuple[str, str]
"""A schema and a table's own name, in lower case."""
Reads = frozenset[tuple[str, str]]


class Catalog:
    def __init__(self, process: Process, source: Source) -> None:
        self._source = source
        relations = process.run(_RELATIONS)
        uses = Counter(name.lower() for _, name, *_ in relations)
        self._names = {
            _place(schema, name): name if schema == "main" or uses[name.lower()] == 1 else f"{schema}.{name}"
            for schema, name, *_ in relations
        }
        columns = self._read_columns(process)
        self._by_place: dict[Place, Table] = {}
        self._definitions: dict[str, str] = defaultdict(str)
        """Of each view and macro, by its own name in lower case."""
        for schema, name, comment, definition in relations:
            is_view = bool(definition) and not source.views_are_tables
            own = _view_columns(process, schema, name, columns) if is_view else columns[_place(schema, name)]
            if own:
                self._definitions[name.lower()] += f" {definition}" if is_view else ""
                self._by_place[_place(schema, name)] = Table(
                    self._names[_place(schema, name)],
                    tuple(own),
                    is_view=is_view,
                    comment=comment or "",
                    schema=schema,
                    own_name=name,
                    needs_schema=schema != "main",
                )
        self.tables = list(self._by_place.values())
        if relations and not self.tables:
            raise DatabaseError(
                "The database has only views that are broken or that read other files, which nl2sql does not "
                "open. If they read Parquet files, give those files to `nl2sql init`."
            )
        functions = process.run(_FUNCTIONS)
        self.functions = {name for name, _ in functions}
        self.macros = {name for name, body in functions if body}
        for name, body in functions:
            if body:
                self._definitions[name] += f" {body}"
        self.reserved = {word for (word,) in process.run(_RESERVED)}

    def _read_columns(self, process: Process) -> dict[Place, list[Column]]:
        primary, references = set(), {}
        for schema, table, column, parent, target, number in process.run(_KEYS):
            spot = _place(schema, table), column.lower()
            if parent:
                references[spot] = f"{self._names.get(_place(schema, parent), parent)}.{target}", number + 1
            else:
                primary.add(spot)
        columns = defaultdict(list)
        for schema, table, name, kind, comment in process.run(_COLUMNS):
            if name is not None:
                spot = _place(schema, table), name.lower()
                target, key = references.get(spot, ("", 0))
                columns[spot[0]].append(
                    Column(name, _shortened(kind), spot in primary, target, key, comment or "")
                )
        return columns

    def views_behind(self, names: Collection[str]) -> list[Table]:
        """Those with these names, and any that their definitions or a macro's may name."""
        found = {name.lower() for name in names}
        waiting = list(found)
        while waiting:
            text = self._definitions.get(waiting.pop(), "").lower()
            new = {name for name in self._definitions if text and _is_named(name, text)} - found
            found |= new
            waiting += new
        return [table for table in self.tables if table.is_view and table.own_name.lower() in found]

    def columns_read(self, process: Process, sql: str) -> Reads:
        """Of the stored tables, through any view or macro. Where the plan leaves doubt, it is all of them."""
        with self._source.planning(process):
            plan = serialized(process, "json_serialize_plan", sql)
        if plan.get("error"):
            return whole(self.tables)
        read = set()
        for scan in (node for node in nodes(plan) if node.get("type") == "LOGICAL_GET"):
            function, given = scan["qname"]["path"][-1], scan.get("function_data") or {}
            if function in ROW_MAKERS:
                continue
            table = self._by_place.get(_place(given.get("schema", ""), given.get("table", "")))
            if function != "seq_scan" or not table:
                return whole(self.tables)
            numbers = {column.get("index") for column in scan.get("column_indexes", [])}
            names = [name for number, name in enumerate(scan["names"]) if number in numbers]
            read |= {(table.name, name) for name in ("", *names)}
        return frozenset(read)


def whole(tables: Collection[Table]) -> Reads:
    return frozenset((t.name, name) for t in tables for name in ("", *(c.name for c in t.columns)))


def _place(schema: str, name: str) -> Place:
    return schema.lower(), name.lower()


def _is_named(name: str, text: str) -> bool:
    written = name.replace('"', '""')
    return written in text and re.search(rf"(?<!\w){re.escape(written)}(?!\w)", text) is not None


def _view_columns(
    process: Process, schema: str, name: str, listed: dict[Place, list[Column]]
) -> list[Column]:
    """As they are now, which may not be as they were. None if it is broken, or reads another file."""
    comments = {column.name: column.comment for column in listed[_place(schema, name)]}
    with suppress(RefusalError):
        described = process.run(f"DESCRIBE FROM {quote_name(schema)}.{quote_name(name)}")
        return [Column(own, _shortened(kind), comment=comments.get(own, "")) for own, kind, *_ in described]
    return []


def _shortened(kind: str) -> str:
    """Every word of a type is in every prompt, and an ENUM's are the data's own values."""
    kind = re.sub(r"ENUM\((?:'(?:[^']|'')*'|, )*\)", "VARCHAR", kind)
    return kind.replace(" WITH TIME ZONE", "TZ")
