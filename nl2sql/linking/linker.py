"""Keeps the database's values and profile in step with the data, and finds the values in a text."""

import logging
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, partial

from pydantic import TypeAdapter

from nl2sql.catalog.database import Database
from nl2sql.catalog.keys import Key
from nl2sql.catalog.likely_joins import propose_joins
from nl2sql.catalog.profile import read_profile
from nl2sql.catalog.schema import Profile, Schema
from nl2sql.errors import DatabaseError
from nl2sql.index_file import Done, IndexConnection, IndexFile
from nl2sql.linking.finding import find_mentions
from nl2sql.linking.index import ValueIndex
from nl2sql.linking.mentions import Mention
from nl2sql.linking.values import Link, link_values, read_values
from nl2sql.sql.tables import ColumnRef

log = logging.getLogger(__name__)

_PROFILE, _KEYS = TypeAdapter(Profile), TypeAdapter(list[Key])


class Linker:
    def __init__(self, index_file: IndexFile, database: Database) -> None:
        self._file, self._database = index_file, database
        self.followers: list[Callable[[IndexConnection, Schema], None]] = []
        """Called when the values are read anew, in the same transaction, so that no copy outlives them."""
        self._warn_once = cache(partial(log.warning, "%s"))

    def links(self, text: str) -> list[Link]:
        """The database's values that a text holds word for word."""
        return self.using(lambda db: link_values(text, ValueIndex(db).look_up))

    def mentions(self, question: str) -> list[Mention]:
        schema = self._database.schema()
        return self.using(lambda db: find_mentions(question, ValueIndex(db), schema))

    def schema(self) -> Schema:
        """The database's, with its profile and its likely keys."""
        profile, keys = self.using(lambda db: (db.fact("profile"), db.fact("likely keys")))
        return replace(
            self._database.schema(),
            profile=_PROFILE.validate_json(profile or "{}"),
            likely_keys=_KEYS.validate_json(keys or "[]"),
        )

    def read_again(self, wordless: Collection[ColumnRef] = ()) -> None:
        """Columns that are known to hold no words need not be read."""
        self._file.using(lambda db: db.set_fact("data", ""))
        self._file.using(partial(self.follow_data, wordless=wordless))

    def using(self, work: Callable[[IndexConnection], Done]) -> Done:
        def up_to_date(db: IndexConnection) -> Done:
            self.follow_data(db)
            return work(db)

        return self._file.using(up_to_date)

    def follow_data(self, db: IndexConnection, wordless: Collection[ColumnRef] = ()) -> None:
        indexed = db.fact("data")
        try:
            fingerprint, schema = self._database.fingerprint(), self._database.schema()
        except DatabaseError as error:
            self._warn_once(f"{error} Examples are matched by the values that were last indexed.")
            return
        has_same_columns = schema.digest == db.fact("layout")
        if fingerprint == indexed and has_same_columns:
            return
        # Stale values of a large database may wait, but not those of a column that has since been hidden.
        # So may a server's, which could be written to between any two steps of a question.
        if (
            indexed
            and has_same_columns
            and not (self._database.engine.fingerprints_rows and self._database.is_small())
        ):
            self._warn_once(
                "The data has changed since its values were indexed. Run `nl2sql examples reindex`."
            )
            return
        ValueIndex(db).replace(read_values(self._database, wordless))
        schema = replace(schema, profile=read_profile(self._database))
        db.set_fact("profile", _PROFILE.dump_json(schema.profile).decode())
        # Spreadsheets come with no keys. The search reads whole tables, so large data goes without.
        joins = propose_joins(self._database) if not schema.keys and self._database.is_small() else []
        db.set_fact("likely keys", _KEYS.dump_json([join.key for join in joins]).decode())
        for follower in self.followers:
            follower(db, schema)
        db.set_fact("data", fingerprint)
        self._warn_once.cache_clear()
        db.set_fact("layout", schema.digest)
        db.is_scrub_due = schema.hides and not has_same_columns
