"""What the server says of its tables, views and functions."""

import hashlib
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from nl2sql.engines.postgres.dialect import POSTGRES
from nl2sql.engines.postgres.server import Connection
from nl2sql.sql.tables import Column, Table

# Objects below this number came with the server.
_FIRST_OID = 16384

# Any change to a row of the catalog gives it a new `xmin`. Reading these is far quicker than reading it all.
_VERSION = f"""
SELECT count(*), sum(xmin::text::bigint) FROM (
    SELECT xmin FROM pg_class WHERE oid >= {_FIRST_OID} AND relpersistence != 't'
    UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid >= {_FIRST_OID}
    UNION ALL SELECT xmin FROM pg_description WHERE objoid >= {_FIRST_OID}
    UNION ALL SELECT xmin FROM pg_proc WHERE oid >= {_FIRST_OID}
    UNION ALL SELECT xmin FROM pg_constraint UNION ALL SELECT xmin FROM pg_rewrite
    UNION ALL SELECT xmin FROM pg_namespace UNION ALL SELECT xmin FROM pg_inherits
    UNION ALL SELECT xmin FROM pg_auth_members) AS changes"""

_RELATIONS = f"""
SELECT c.oid, nspname, relname, relkind, relispartition, pg_table_is_visible(c.oid),
       coalesce(obj_description(c.oid, 'pg_class'), ''),
       relispopulated AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
       AND NOT EXISTS (SELECT FROM pg_depend
                       WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
WHERE c.oid >= {_FIRST_OID} AND relkind IN ('r', 'p', 'v', 'm', 'f') AND relpersistence != 't'
  AND nspname != 'information_schema'
ORDER BY c.oid"""

_COLUMNS = """
SELECT attrelid, attnum, attname, format_type(atttypid, atttypmod), typcategory IN ('S', 'E'),
       coalesce(col_description(attrelid, attnum), ''), has_column_privilege(attrelid, attnum, 'SELECT')
FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
WHERE attrelid = ANY(%s::oid[]) AND attnum > 0 AND NOT attisdropped ORDER BY attrelid, attnum"""

_KEYS = """
SELECT oid, conrelid, own, confrelid, target FROM pg_constraint, unnest(conkey, confkey) AS pair(own, target)
WHERE contype = 'p' OR (contype = 'f' AND conparentid = 0) ORDER BY oid"""

# No dependency is recorded for the use of a whole row, as in `to_json(users)`, so the view's tree is read.
_VIEW_SOURCES = f"""
SELECT DISTINCT ev_class, refobjid, refobjsubid,
       ev_action::text ~ (':varattno 0 :vartype (' || reltype || '|' || 'record'::regtype::oid || ') ')
FROM pg_rewrite JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
JOIN pg_class ON refclassid = 'pg_class'::regclass AND refobjid = pg_class.oid
WHERE ev_class >= {_FIRST_OID} AND ev_type = '1' AND refobjid != ev_class"""

# Nor is one recorded for the server's own tables and functions, or for what most functions read.
_VIEW_USES = rf"""
SELECT DISTINCT ev_class, used[1], used[2]::oid
FROM pg_rewrite, regexp_matches(ev_action::text, '(:relid|funcid) (\d+)', 'g') AS used
WHERE ev_class >= {_FIRST_OID} AND ev_type = '1'"""

_BODIES = f"""
SELECT pg_proc.oid, proname,
       CASE WHEN pg_proc.oid >= {_FIRST_OID} AND prokind = 'f' AND lanname NOT IN ('internal', 'c')
            THEN pg_get_functiondef(pg_proc.oid) END
FROM pg_proc JOIN pg_language ON pg_language.oid = prolang
WHERE pg_proc.oid >= {_FIRST_OID} OR pg_proc.oid = ANY(%s::oid[])"""

# The server's and its extensions' volatile functions may change settings, files, locks or sessions.
_FUNCTIONS = """
SELECT proname, bool_or(provolatile = 'v' AND (lanname IN ('internal', 'c') OR nspname = 'pg_catalog')
                        AND NOT 'internal'::regtype = ANY(proargtypes))
FROM pg_proc JOIN pg_language ON pg_language.oid = prolang
JOIN pg_namespace ON pg_namespace.oid = pronamespace
GROUP BY proname"""

_SHORTER_TYPES = {
    " without time zone": "",
    "timestamp with time zone": "timestamptz",
    "character varying": "varchar",
    "character": "char",
}
Spot = tuple[int, int]
"""The numbers of a table and of its column. Column 0 is none in particular."""


@dataclass
class _Relation:
    schema: str
    own_name: str
    kind: str
    is_partition: bool
    is_on_path: bool
    comment: str
    is_readable: bool


def read_version(connection: Connection) -> object:
    return connection.execute(_VERSION).fetchone()


class Catalog:
    def __init__(self, connection: Connection) -> None:
        def rows(sql: str, *values: object) -> list[tuple[Any, ...]]:
            return connection.execute(sql.encode(), values or None).fetchall()

        self.version = read_version(connection)
        relations = {oid: _Relation(*rest) for oid, *rest in rows(_RELATIONS)}
        self._names = _table_names(relations)
        self._columns: dict[int, dict[int, str]] = defaultdict(dict)
        self.text_columns: set[tuple[str, str]] = set()
        readable: dict[Spot, tuple[str, str]] = {}
        for oid, number, name, kind, is_text, comment, may_read in rows(_COLUMNS, list(relations)):
            self._columns[oid][number] = name
            if may_read and relations[oid].is_readable:
                readable[oid, number] = _shortened(kind), comment
                if is_text:
                    self.text_columns.add((self._names[oid], name))

        columns = self._with_keys(readable, rows(_KEYS))
        self.by_oid = {oid: _table(self._names[oid], relations[oid], own) for oid, own in columns.items()}
        self.tables = list(self.by_oid.values())
        self.fingerprint = hashlib.sha256(repr(self.tables).encode()).hexdigest()
        self._oids = {table.name: oid for oid, table in self.by_oid.items()}
        self._oids = {name.lower(): oid for name, oid in self._oids.items()} | self._oids

        self._opaque: set[int] = set()
        """The views that may read anything: through the catalog, its statistics or SQL given as text."""
        self._sources: dict[int, set[Spot]] = defaultdict(set)
        for view, oid, number, is_whole in rows(_VIEW_SOURCES):
            self._sources[view] |= {(oid, n) for n in [number, *(self._columns[oid] if is_whole else [])]}
        self._parents: dict[int, list[int]] = defaultdict(list)
        self._children: dict[int, list[int]] = defaultdict(list)
        for child, parent in rows("SELECT inhrelid, inhparent FROM pg_inherits"):
            self._parents[child].append(parent)
            self._children[parent].append(child)
        self._relations = relations
        self.listed = [table for oid, table in self.by_oid.items() if self.listed_name(oid) == table.name]
        """A partition can be queried, but is listed only if the table that it is part of may not be read."""
        if uses := rows(_VIEW_USES):
            self._add_unrecorded(uses, rows(_BODIES, [oid for _, kind, oid in uses if kind == "funcid"]))

        self.functions: dict[str, bool] = dict(rows(_FUNCTIONS))
        """Each with whether it may have effects."""
        self.reserved = {w for (w,) in rows("SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'T')")}
        self.every_name = {r.own_name.lower() for r in relations.values()}
        self.every_name |= {name.lower() for own in self._columns.values() for name in own.values()}

    def listed_name(self, oid: int) -> str:
        name = self._names[oid]
        while oid in self._relations and self._relations[oid].is_partition:
            oid = self._parents[oid][0]
            name = self._names[oid] if oid in self.by_oid else name
        return name

    def _add_unrecorded(self, uses: list[tuple[Any, ...]], functions: list[tuple[Any, ...]]) -> None:
        """A function is taken to read, whole, each table that it names, and so are the functions it names."""
        names = {oid: name.lower() for oid, name, _ in functions}
        words: dict[str, set[str]] = defaultdict(set)
        for _, name, body in functions:
            words[name.lower()].update(_words(body or ""))
        for view, kind, oid in uses:
            if kind == "funcid" and oid in names:
                named = {names[oid]}
                while more := {word for name in named for word in words.get(name, ())} - named:
                    named |= more
                if any(map(_reads_anything, named)):
                    self._opaque.add(view)
                if len(named) > 1:
                    read = [n for n, r in self._relations.items() if named.issuperset(_words(r.own_name))]
                    self._sources[view] |= {(n, number) for n in read for number in (0, *self._columns[n])}
            elif kind == ":relid" and 0 < oid < _FIRST_OID:
                self._opaque.add(view)

    def _with_keys(
        self, readable: dict[Spot, tuple[str, str]], keys: list[tuple[Any, ...]]
    ) -> dict[int, list[Column]]:
        primary = {(oid, number) for _, oid, number, parent, _ in keys if not parent}
        references = {
            (oid, number): (f"{self._names[parent]}.{self._columns[parent][target]}", key)
            for key, oid, number, parent, target in keys
            if (parent, target) in readable
        }
        columns = defaultdict(list)
        for spot, (kind, comment) in readable.items():
            name, (target, key) = self._columns[spot[0]][spot[1]], references.get(spot, ("", 0))
            columns[spot[0]].append(Column(name, kind, spot in primary, target, key, comment))
        return columns

    def drawn_from(self, table: str) -> frozenset[tuple[str, str]]:
        start = self._oids.get(table) or self._oids.get(table.lower(), 0)
        found = {spot for number in [0, *self._columns[start]] for spot in self._in_family(start, number)}
        waiting, seen = [start], {start}
        while waiting:
            for source in self._sources[waiting.pop()]:
                found |= {source, *self._in_family(*source)}
                waiting += {source[0]} - seen
                seen.add(source[0])
        if seen & self._opaque:
            found = {(oid, number) for oid in self._relations for number in (0, *self._columns[oid])}
        return frozenset(
            (self._names[oid], self._columns[oid].get(number, ""))
            for oid, number in found
            if oid in self._names
        )

    def _in_family(self, oid: int, number: int) -> set[Spot]:
        """The same column in the tables above and below. Those beside it share no rows with it."""
        name, found = self._columns[oid].get(number), set()
        for relatives in (self._parents, self._children):
            waiting = list(relatives[oid])
            while waiting:
                relative = waiting.pop()
                waiting += relatives[relative]
                same = (n for n, other in self._columns[relative].items() if other == name)
                found.add((relative, next(same, 0)))
        return found


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _reads_anything(name: str) -> bool:
    """Of the many names in `pg_`, a function's text may hold any for a harmless reason, but for these."""
    if name.startswith("pg_"):
        return name.startswith(("pg_stat", "pg_read"))
    return name == "execute" or POSTGRES.bypassing_functions.fullmatch(name) is not None


def _table_names(relations: dict[int, _Relation]) -> dict[int, str]:
    schemas = defaultdict(set)
    for relation in relations.values():
        if relation.is_readable:
            schemas[relation.own_name.lower()].add(relation.schema)
    return {
        oid: f"{r.schema}.{r.own_name}" if schemas[r.own_name.lower()] - {r.schema} else r.own_name
        for oid, r in relations.items()
    }


def _table(name: str, relation: _Relation, columns: list[Column]) -> Table:
    return Table(
        name,
        tuple(columns),
        is_view=relation.kind in "vmf" or relation.is_partition,
        comment=relation.comment,
        is_materialized=relation.kind == "m",
        schema=relation.schema,
        own_name=relation.own_name,
        needs_schema=not relation.is_on_path,
    )


def _shortened(kind: str) -> str:
    """Every word of a type is in every prompt."""
    for long, short in _SHORTER_TYPES.items():
        kind = kind.replace(long, short)
    return kind
