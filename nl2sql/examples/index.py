"""The parsed examples and their vectors, as `embeddings.db` holds them."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from nl2sql.examples.example import Example, Match, question_key
from nl2sql.index_file import IndexConnection
from nl2sql.linking.index import ValueIndex
from nl2sql.words import as_text, one_line

_left_out: ContextVar[str | None] = ContextVar("left_out", default=None)


@contextmanager
def leaving_out(question: str | None) -> Iterator[None]:
    """In this thread, the index has no example that asks `question`. The files are not touched."""
    token = _left_out.set(question)
    try:
        yield
    finally:
        _left_out.reset(token)


class ExampleIndex:
    """In every method, `form` is the column that is compared: "masked" or "plain"."""

    def __init__(self, db: IndexConnection) -> None:
        self.db = db

    def _visible(self, tags: Sequence[str] = ()) -> tuple[str, list[str]]:
        """The condition that every search of `examples` must include, and its arguments."""
        conditions, arguments = ["TRUE"], [as_text(tag).strip().casefold() for tag in tags]
        if tags:
            conditions.append(f"file IN (SELECT file FROM tags WHERE tag IN ({', '.join('?' * len(tags))}))")
        if (question := _left_out.get()) is not None:
            conditions.append("question_key != ?")
            arguments.append(question_key(question))
        return " AND ".join(conditions), arguments

    # Files and their examples

    def stamps(self) -> dict[str, str]:
        return {os.fsdecode(name): stamp for name, stamp in self.db.execute("SELECT name, stamp FROM files")}

    def forget(self, file: str) -> None:
        self.db.execute("DELETE FROM files WHERE name = ?", (os.fsencode(file),))
        self.db.execute("DELETE FROM examples WHERE file = ?", (os.fsencode(file),))

    def note_file(self, file: str, stamp: str, problem: str | None = None) -> None:
        self.db.execute("INSERT INTO files VALUES (?, ?, ?)", (os.fsencode(file), stamp, problem))

    def put(self, file: str, example: Example) -> None:
        plain = one_line(example.question)
        masked = ValueIndex(self.db).masked(plain)
        key = os.fsencode(file)
        row = (key, example.id, example.pinned, plain, masked, question_key(plain))
        self.db.execute(
            "INSERT INTO examples VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, example.model_dump_json())
        )
        self.db.executemany("INSERT INTO tags VALUES (?, ?)", [(key, t.casefold()) for t in example.tags])

    def problems(self) -> dict[str, str]:
        """By the file's name."""
        rows = self.db.execute("SELECT name, problem FROM files WHERE problem IS NOT NULL ORDER BY problem")
        return {os.fsdecode(name): problem for name, problem in rows}

    def file_of(self, example_id: str) -> str | None:
        files = self.db.column("SELECT file FROM examples WHERE id = ?", example_id)
        return os.fsdecode(files[0]) if files else None

    def examples(self, *, tags: Sequence[str] = (), only_pinned: bool = False) -> list[Example]:
        visible, arguments = self._visible(tags)
        where = f"pinned = 1 AND {visible}" if only_pinned else visible
        return self._examples(f"{where} ORDER BY id", *arguments)

    def holding(self, text: str, tags: Sequence[str] = ()) -> list[str]:
        """The ids of those whose file may hold this text, in any letter case."""
        visible, arguments = self._visible(tags)
        sql = f"SELECT id FROM examples WHERE example LIKE ? AND {visible} ORDER BY id"
        return self.db.column(sql, f"%{re.sub('[^A-Za-z0-9:]+', '%', text)}%", *arguments)

    def with_ids(self, ids: Iterable[str]) -> list[Example]:
        return self._examples("id IN (SELECT value FROM json_each(?)) ORDER BY id", json.dumps(list(ids)))

    def ids_by_vector(self, form: str) -> dict[bytes, list[str]]:
        found: dict[bytes, list[str]] = {}
        for example_id, vector in self.db.execute(
            f"""SELECT examples.id, embedding FROM vectors CROSS JOIN embedded ON embedded.id = vectors.rowid
                CROSS JOIN examples INDEXED BY by_{form} ON {form} = text"""
        ):
            found.setdefault(vector, []).append(example_id)
        return found

    def _examples(self, where: str, *arguments: str) -> list[Example]:
        rows = self.db.column(f"SELECT example FROM examples WHERE {where}", *arguments)
        return [Example.model_validate_json(row) for row in rows]

    def asking(self, question: str, tags: Sequence[str] = ()) -> list[Example]:
        """The user's examples that ask this same question."""
        visible, arguments = self._visible(tags)
        where = f"question_key = ? AND {visible} ORDER BY id"
        return self._examples(where, question_key(question), *arguments)

    def mask_again(self) -> None:
        for question in self.db.column("SELECT DISTINCT plain FROM examples"):
            masked = ValueIndex(self.db).masked(question)
            self.db.execute("UPDATE examples SET masked = ? WHERE plain = ?", (masked, question))

    # Vectors, kept by text so that examples with one masked question share one

    def drop_vectors(self) -> None:
        self.db.execute("DROP TABLE IF EXISTS vectors; DELETE FROM embedded")

    def drop_unused_vectors(self) -> None:
        unused = self.db.column(
            """DELETE FROM embedded WHERE NOT EXISTS (SELECT 1 FROM examples WHERE plain = text)
               AND NOT EXISTS (SELECT 1 FROM examples WHERE masked = text)
               AND text NOT IN shapes RETURNING id"""
        )
        for number in unused:
            self.db.execute("DELETE FROM vectors WHERE rowid = ?", (number,))

    def without_vectors(self, form: str) -> list[str]:
        return self.db.column(
            f"SELECT {form} FROM examples UNION SELECT text FROM shapes EXCEPT SELECT text FROM embedded"
        )

    def put_vectors(self, vectors: Mapping[str, bytes]) -> None:
        for text, vector in vectors.items():
            self.db.execute(
                "CREATE VIRTUAL TABLE IF NOT EXISTS vectors "
                f"USING vec0(embedding float[{len(vector) // 4}] distance_metric=cosine)"
            )
            for number in self.db.column(
                "INSERT OR IGNORE INTO embedded (text) VALUES (?) RETURNING id", text
            ):
                self.db.execute("INSERT INTO vectors (rowid, embedding) VALUES (?, ?)", (number, vector))

    def nearest(self, vector: bytes, form: str, k: int, tags: Sequence[str]) -> list[Match]:
        """The unpinned examples that have one of the `k` nearest texts."""
        visible, arguments = self._visible(tags)
        where = f"pinned = 0 AND {visible}"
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

    def keep_shapes(self, shapes: Collection[str]) -> None:
        if set(self.db.column("SELECT text FROM shapes")) != set(shapes):
            self.db.execute("DELETE FROM shapes")
            self.db.executemany("INSERT INTO shapes VALUES (?)", [(shape,) for shape in shapes])

    def shape_similarities(self, vector: bytes) -> dict[str, float]:
        """The cosine of each with this vector."""
        sql = """SELECT text, (SELECT vec_distance_cosine(embedding, ?) FROM vectors WHERE rowid = id)
                 FROM shapes JOIN embedded USING (text)"""
        return {text: 0 if far is None else 1 - far for text, far in self.db.execute(sql, (vector,))}

    def pinned(self, vector: bytes, form: str) -> list[Match]:
        visible, arguments = self._visible()
        return self._matches(
            f"""SELECT example,
                    (SELECT vec_distance_cosine(embedding, ?) FROM vectors WHERE rowid = embedded.id)
                FROM examples CROSS JOIN embedded ON text = {form}
                WHERE pinned = 1 AND {visible}""",
            (vector, *arguments),
        )

    def _matches(self, sql: str, arguments: tuple[Any, ...]) -> list[Match]:
        if not self.db.column("SELECT 1 FROM embedded LIMIT 1"):
            return []  # The table of vectors is made along with the first of them.
        return [
            Match(**json.loads(example), similarity=0 if distance is None else round(1 - distance, 4))
            for example, distance in self.db.execute(sql, arguments)
        ]
