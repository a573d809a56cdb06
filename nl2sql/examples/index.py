"""`embeddings.db`: parsed examples, their vectors and the database's values. All of it can be rebuilt."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import apsw
from pydantic import TypeAdapter

from nl2sql.databases.profile import Profile
from nl2sql.databases.reading import Place
from nl2sql.databases.values import Value, link_values, mask
from nl2sql.examples.example import Example, Match, question_key
from nl2sql.files import create_private
from nl2sql.words import as_text, one_line

INDEX_FILE = "embeddings.db"
_PROFILE = TypeAdapter(Profile)

# Raise this whenever the tables, the reader or masking change: an index of another format is rebuilt.
_FORMAT = 2
_SCHEMA = f"""
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE files (name BLOB PRIMARY KEY, stamp TEXT NOT NULL, problem TEXT);
    CREATE INDEX broken_files ON files (problem) WHERE problem IS NOT NULL;
    CREATE TABLE examples (
        file BLOB PRIMARY KEY, id TEXT NOT NULL UNIQUE, starter INTEGER NOT NULL, pinned INTEGER NOT NULL,
        plain TEXT NOT NULL, masked TEXT NOT NULL, question_key TEXT NOT NULL, example TEXT NOT NULL);
    CREATE INDEX by_question ON examples (question_key);
    CREATE INDEX by_plain ON examples (plain);
    CREATE INDEX by_masked ON examples (masked);
    CREATE INDEX by_kind ON examples (starter, pinned);
    CREATE TABLE tags (file BLOB NOT NULL REFERENCES examples ON DELETE CASCADE, tag TEXT NOT NULL);
    CREATE INDEX by_tag ON tags (tag);
    CREATE INDEX tags_by_file ON tags (file);
    CREATE TABLE embedded (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);
    CREATE TABLE known_values (key TEXT NOT NULL, table_name TEXT, column_name TEXT, text TEXT);
    CREATE INDEX by_key ON known_values (key);
    PRAGMA user_version = {_FORMAT};
"""


class OtherFormatError(Exception):
    """The index was made by another version of nl2sql."""


class Index:
    """In every method, `form` is the column that is compared: "masked" or "plain"."""

    def __init__(self, path: Path | None) -> None:
        self.hidden_question: str | None = None
        """No method finds an example that asks this."""
        self.is_scrub_due = False
        if path:
            create_private(path)
        self.connection = apsw.Connection(str(path or ":memory:"))
        try:
            self._prepare()
        except BaseException:
            self.connection.close()
            raise

    def _prepare(self) -> None:
        db = self.connection
        db.enable_load_extension(True)
        import sqlite_vec  # Late, as it loads numpy.

        db.load_extension(sqlite_vec.loadable_path())
        db.enable_load_extension(False)
        db.set_busy_timeout(30_000)
        db.pragma("journal_mode", "wal")
        db.pragma("synchronous", "normal")
        db.pragma("foreign_keys", True)
        db.pragma("mmap_size", 2**28)
        if not db.pragma("schema_version"):
            with db:
                db.execute(_SCHEMA)
        if db.pragma("user_version") != _FORMAT:
            raise OtherFormatError

    def scrub_if_due(self) -> None:
        """Deleted values stay in the file's free pages and in its journal until both are written anew."""
        if self.is_scrub_due and not self.connection.in_transaction:
            self.is_scrub_due = False
            self.connection.execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def _column(self, sql: str, *arguments: Any) -> list[Any]:
        return [row[0] for row in self.connection.execute(sql, arguments)]

    def _visible(self, tags: Sequence[str] = ()) -> tuple[str, list[str]]:
        """The condition that every search of `examples` must include, and its arguments."""
        conditions, arguments = ["TRUE"], [as_text(tag).strip().casefold() for tag in tags]
        if tags:
            conditions.append(f"file IN (SELECT file FROM tags WHERE tag IN ({', '.join('?' * len(tags))}))")
        if self.hidden_question is not None:
            conditions.append("question_key != ?")
            arguments.append(question_key(self.hidden_question))
        return " AND ".join(conditions), arguments

    def revision(self) -> tuple[int, int]:
        """Changes whenever this or another process changes the index."""
        return self.connection.pragma("data_version"), self.connection.total_changes()

    def fact(self, name: str) -> str | None:
        return next(iter(self._column("SELECT value FROM facts WHERE name = ?", name)), None)

    def set_fact(self, name: str, value: str) -> None:
        self.connection.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, value))

    # Files and their examples

    def stamps(self) -> dict[str, str]:
        return {
            os.fsdecode(name): stamp
            for name, stamp in self.connection.execute("SELECT name, stamp FROM files")
        }

    def forget(self, file: str) -> None:
        self.connection.execute("DELETE FROM files WHERE name = ?", (os.fsencode(file),))
        self.connection.execute("DELETE FROM examples WHERE file = ?", (os.fsencode(file),))

    def note_file(self, file: str, stamp: str, problem: str | None = None) -> None:
        self.connection.execute("INSERT INTO files VALUES (?, ?, ?)", (os.fsencode(file), stamp, problem))

    def put(self, file: str, example: Example) -> None:
        plain = one_line(example.question)
        masked = self.masked(plain)
        key = os.fsencode(file)
        row = (key, example.id, not example.is_own, example.pinned, plain, masked, question_key(plain))
        self.connection.execute(
            "INSERT INTO examples VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*row, example.model_dump_json())
        )
        self.connection.executemany(
            "INSERT INTO tags VALUES (?, ?)", [(key, t.casefold()) for t in example.tags]
        )

    def problems(self) -> list[str]:
        return self._column("SELECT problem FROM files WHERE problem IS NOT NULL ORDER BY problem")

    def file_of(self, example_id: str) -> str | None:
        files = self._column("SELECT file FROM examples WHERE id = ? AND NOT starter", example_id)
        return os.fsdecode(files[0]) if files else None

    def examples(self, *, tags: Sequence[str] = (), only_pinned: bool = False) -> list[Example]:
        """The user's own examples."""
        visible, arguments = self._visible(tags)
        where = f"starter = 0 AND {visible}" + " AND pinned = 1" * only_pinned
        rows = self._column(f"SELECT example FROM examples WHERE {where} ORDER BY id", *arguments)
        return [Example.model_validate_json(row) for row in rows]

    def starters(self) -> list[Example]:
        rows = self._column("SELECT example FROM examples WHERE starter ORDER BY rowid")
        return [Example.model_validate_json(row) for row in rows]

    def replace_starters(self, starters: Iterable[Example]) -> None:
        self.connection.execute("DELETE FROM examples WHERE starter")
        for example in starters:
            self.put(f"/{example.id}", example)  # No file can have this name.

    def asking(self, question: str, tags: Sequence[str] = ()) -> list[Example]:
        """The user's examples that ask this same question."""
        visible, arguments = self._visible(tags)
        sql = f"SELECT example FROM examples WHERE question_key = ? AND NOT starter AND {visible} ORDER BY id"
        rows = self._column(sql, question_key(question), *arguments)
        return [Example.model_validate_json(row) for row in rows]

    # The database's values

    def replace_values(self, values: Iterable[tuple[str, Value]]) -> None:
        db = self.connection
        db.execute("DELETE FROM known_values")
        rows = ((key, value.table, value.column, value.text) for key, value in values)
        db.executemany("INSERT INTO known_values VALUES (?, ?, ?, ?)", rows)
        counts = db.execute("SELECT table_name, column_name, count(*) FROM known_values GROUP BY 1, 2")
        self.set_fact("value counts", json.dumps(list(counts)))
        for question in self._column("SELECT DISTINCT plain FROM examples WHERE NOT starter"):
            db.execute(
                "UPDATE examples SET masked = ? WHERE plain = ? AND NOT starter",
                (self.masked(question), question),
            )

    def look_up(self, keys: list[str]) -> dict[str, list[Value]]:
        found = defaultdict(list)
        sql = "SELECT * FROM known_values WHERE key IN (SELECT value FROM json_each(?)) ORDER BY rowid"
        for key, *value in self.connection.execute(sql, (json.dumps(keys),)):
            found[key].append(Value(*value))
        return found

    def keys_starting(self, start: str) -> list[str]:
        sql = "SELECT DISTINCT key FROM known_values WHERE key >= ?1 AND key < ?1 || char(1114111)"
        return self._column(sql, start)

    def value_counts(self) -> dict[Place, int]:
        return {Place(table, column): n for table, column, n in json.loads(self.fact("value counts") or "[]")}

    def set_profile(self, profile: Profile) -> None:
        self.set_fact("profile", _PROFILE.dump_json(profile).decode())

    def profile(self) -> Profile:
        return _PROFILE.validate_json(self.fact("profile") or "{}")

    def masked(self, question: str) -> str:
        return mask(question, link_values(question, self.look_up))

    # Vectors, kept by text so that examples with one masked question share one

    def drop_vectors(self) -> None:
        self.connection.execute("DROP TABLE IF EXISTS vectors; DELETE FROM embedded")

    def drop_unused_vectors(self) -> None:
        unused = self._column(
            """DELETE FROM embedded WHERE NOT EXISTS (SELECT 1 FROM examples WHERE plain = text)
               AND NOT EXISTS (SELECT 1 FROM examples WHERE masked = text) RETURNING id"""
        )
        for number in unused:
            self.connection.execute("DELETE FROM vectors WHERE rowid = ?", (number,))

    def without_vectors(self, form: str) -> list[str]:
        return self._column(
            f"SELECT DISTINCT {form} FROM examples WHERE {form} NOT IN (SELECT text FROM embedded)"
        )

    def put_vectors(self, vectors: Mapping[str, bytes]) -> None:
        db = self.connection
        for text, vector in vectors.items():
            db.execute(
                "CREATE VIRTUAL TABLE IF NOT EXISTS vectors "
                f"USING vec0(embedding float[{len(vector) // 4}] distance_metric=cosine)"
            )
            for number in self._column("INSERT OR IGNORE INTO embedded (text) VALUES (?) RETURNING id", text):
                db.execute("INSERT INTO vectors (rowid, embedding) VALUES (?, ?)", (number, vector))

    def nearest(
        self, vector: bytes, form: str, k: int, tags: Sequence[str], starters: bool = False
    ) -> list[Match]:
        """The user's unpinned examples, or else the starters, that have one of the `k` nearest texts."""
        visible, arguments = self._visible(tags)
        where = f"starter = {starters:d} AND pinned = 0 AND {visible}"
        # `IN` is the one kind of filter that sqlite-vec applies before it takes the nearest.
        allowed = f"SELECT embedded.id FROM examples JOIN embedded ON text = {form} WHERE {where}"
        return self._matches(
            f"""WITH near AS MATERIALIZED (
                    SELECT rowid, distance FROM vectors
                    WHERE embedding MATCH ? AND k = ? AND rowid IN ({allowed}))
                SELECT example, distance FROM near CROSS JOIN embedded ON embedded.id = near.rowid
                CROSS JOIN examples INDEXED BY by_{form} ON {form} = text WHERE {where}""",
            (vector, k, *arguments, *arguments),
        )

    def pinned(self, vector: bytes, form: str) -> list[Match]:
        visible, arguments = self._visible()
        return self._matches(
            f"""SELECT example,
                    (SELECT vec_distance_cosine(embedding, ?) FROM vectors WHERE rowid = embedded.id)
                FROM examples CROSS JOIN embedded ON text = {form}
                WHERE starter = 0 AND pinned = 1 AND {visible}""",
            (vector, *arguments),
        )

    def _matches(self, sql: str, arguments: tuple[Any, ...]) -> list[Match]:
        return [
            Match(**json.loads(example), similarity=0 if distance is None else round(1 - distance, 4))
            for example, distance in self.connection.execute(sql, arguments)
        ]
