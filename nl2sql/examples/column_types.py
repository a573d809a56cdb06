"""The types of the columns that an example was written for. Under others its query may run, and be wrong."""

import hashlib
import json
import re
from collections.abc import Sequence

from nl2sql.catalog.database import Database
from nl2sql.catalog.schema import Schema
from nl2sql.examples.example import Example
from nl2sql.examples.index import ExampleIndex
from nl2sql.examples.store import ExampleStore
from nl2sql.findings import Finding
from nl2sql.index_file import IndexConnection
from nl2sql.linking.linker import Linker
from nl2sql.sql.tables import Column, Table
from nl2sql.sql.text import normalise, words_in

Types = dict[str, str]
"""By `table.column`, in the database's own names."""


class ColumnTypes:
    """A trace's header holds them. For one without, the index notes what they were when they changed."""

    def __init__(self, store: ExampleStore, linker: Linker, database: Database) -> None:
        self._store, self._linker, self._database = store, linker, database
        linker.followers.append(self._follow_data)

    def read_by(self, queries: Sequence[str | None]) -> list[Types]:
        """For each query, today's types of the columns that it reads."""
        today, _ = self._indexed()
        return [self._among(today, sql) for sql in queries]

    def changes(self, examples: Sequence[Example]) -> list[list[Finding]]:
        today, noted = self._indexed()
        found = []
        for example in examples:
            then = (
                noted.get(_digest(example), {}) if noted and example.is_own else {}
            ) | example.column_types
            changed = {name: old for name, old in then.items() if today.get(name, old) != old}
            changed = self._among(changed, example.sql)
            found.append([_finding(example, changed, today)] if changed else [])
        return found

    def _indexed(self) -> tuple[Types, dict[str, Types]]:
        def read(db: IndexConnection) -> tuple[Types, dict[str, Types]]:
            if db.fact("types") is None:  # An index that an earlier version made.
                db.set_fact("types", json.dumps(_types_in(self._linker.schema())))
            return json.loads(db.fact("types") or "{}"), json.loads(db.fact("earlier_types") or "{}")

        self._database.schema()  # Raises if it is out of reach, where the index would go by old types.
        return self._linker.using(read)

    def _follow_data(self, db: IndexConnection, schema: Schema) -> None:
        before, today = json.loads(db.fact("types") or "{}"), _types_in(schema)
        # A column that is empty for a while keeps its last known type, for the day that it is filled.
        columns = {_name(table, column) for table in schema.tables for column in table.columns}
        db.set_fact(
            "types", json.dumps({name: old for name, old in before.items() if name in columns} | today)
        )
        if not (changed := {name: old for name, old in before.items() if today.get(name, old) != old}):
            return
        index, noted = ExampleIndex(db), json.loads(db.fact("earlier_types") or "{}")
        if not db.fact(
            "data"
        ):  # On a reload: a file that no command has read yet is older than the data too.
            self._store.follow_files(index)
        for example in index.examples():
            unstated = {name: old for name, old in changed.items() if name not in example.column_types}
            if then := self._among(unstated, example.sql):
                noted[_digest(example)] = then | noted.get(_digest(example), {})
        db.set_fact("earlier_types", json.dumps(noted))

    def _among(self, types: Types, sql: str | None) -> Types:
        """Those that a query reads. Going by its words finds them through any subquery or `*`."""
        if not (types and sql):
            return {}
        schema, words = self._database.schema(), words_in(sql)
        read = set()
        for table in schema.tables:
            if (table.own_name or table.name).lower() not in words:
                continue
            derived = (c.expression for c in table.columns if c.name.lower() in words)
            named = words | words_in(" ".join(derived))
            read |= {_name(table, c) for c in table.columns if named.intersection(map(str.lower, c.names))}
            if table.is_view:
                read |= {".".join(source) for source in self._database.engine.drawn_from(table.name)}
        return {name: types[name] for name in sorted(read) if name in types}


def _types_in(schema: Schema) -> Types:
    types = {}
    for table in schema.tables:
        profiles = {profile.name: profile for profile in schema.profile.get(table.name, [])}
        for column in table.columns:
            declared = re.sub(r"\s*\(.*\)", "", column.type).lower() or "untyped"
            profile = profiles.get(column.name)
            # Text is the type of dates too, in SQLite and in spreadsheets, so there only the rows can tell.
            if not re.search("text|char|untyped", declared):
                types[_name(table, column)] = declared
            elif profile and (profile.values or not profile.is_complete):
                types[_name(table, column)] = "date" if profile.kind == "date" else "text"
    return types


def _name(table: Table, column: Column) -> str:
    return f"{table.name}.{column.real_name or column.name}"


def _digest(example: Example) -> str:
    return hashlib.sha256(normalise(example.sql or "").encode()).hexdigest()


def _finding(example: Example, then: Types, today: Types) -> Finding:
    changes = "; ".join(f"{name} was {old}, and is now {today[name]}" for name, old in then.items())
    return Finding.warning(
        "type_changed",
        f"The example {example.id} was written for other data, so its query may be wrong: {changes}. "
        f"Mend it with `nl2sql examples edit {example.id}`. "
        f"If it is still right, confirm it with `nl2sql add --replace traces/{example.id}.txt`.",
    )
