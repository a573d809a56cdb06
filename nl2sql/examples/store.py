"""Keeps the index in step with `traces/` and the database, under the workspace's one lock."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from threading import RLock
from typing import TypeVar

import apsw
from filelock import FileLock

from nl2sql.databases.mentions import Mention, find_mentions
from nl2sql.databases.plain.database import PlainDatabase
from nl2sql.databases.profile import Profile, read_profile
from nl2sql.databases.values import Link, link_values, read_values
from nl2sql.errors import DatabaseError, InputError, StorageError, closest
from nl2sql.examples.embedder import Embedder
from nl2sql.examples.example import STARTER, Example, Match, builtin_examples
from nl2sql.examples.folder import TRACES_FOLDER, Stamp, TraceFolder, id_of
from nl2sql.examples.index import INDEX_FILE, Index, OtherFormatError
from nl2sql.examples.starters import write_starters
from nl2sql.examples.withholding import is_withheld
from nl2sql.files import is_writable
from nl2sql.help import Help
from nl2sql.progress import track
from nl2sql.words import as_text

log = logging.getLogger(__name__)

LOCK_FILE = ".nl2sql.lock"
NO_WORKSPACE = "The database was opened with no workspace, and this needs one. Make one with `nl2sql init`."
_DAMAGE = (
    apsw.CorruptError,
    apsw.NotADBError,
    apsw.SQLError,
    apsw.ConstraintError,
    ValueError,
    OtherFormatError,
)
Outcome = TypeVar("Outcome")
_hidden_question: ContextVar[str | None] = ContextVar("hidden_question", default=None)


@contextmanager
def hiding(question: str | None) -> Iterator[None]:
    """In this thread, the store has no example that asks `question`. The files are not touched."""
    token = _hidden_question.set(question)
    try:
        yield
    finally:
        _hidden_question.reset(token)


class ExampleStore:
    def __init__(self, root: Path | None, database: PlainDatabase, embedder: Embedder) -> None:
        self._folder = TraceFolder(root / TRACES_FOLDER) if root else None
        self.embedder = embedder
        self.dialect = database.dialect
        self._database = database
        self._path = root / INDEX_FILE if root and is_writable(root) else None
        self._lock = FileLock(self._path.with_name(LOCK_FILE)) if self._path else RLock()
        self._index: Index | None = None
        # What was last found in order, so that an unchanged store is not compared with the index again.
        self._in_step: tuple[dict[str, Stamp], object] | None = None
        self._embedded: tuple[str, object] | None = None
        self._said: set[str] = set()

    @property
    def folder(self) -> TraceFolder:
        if self._folder is None:
            raise InputError(NO_WORKSPACE)
        return self._folder

    def close(self) -> None:
        if self._folder:
            self._folder.close()
        if self._index:
            self._index.connection.close()
        self._index = self._in_step = self._embedded = None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the lock across a look at the examples and the write that depends on it."""
        try:
            with self._lock:
                yield
        except OSError as error:
            raise StorageError(
                f"Cannot use {error.filename or self.folder.path}: {error.strerror}."
            ) from error

    def using(self, work: Callable[[Index], Outcome]) -> Outcome:
        """Do some work on the index in one transaction, rebuilding the index if it proves damaged."""

        def attempt() -> Outcome:
            if self._index is None:
                self._index = Index(self._path)
                self._follow_files(self._index)
            self._index.hidden_question = _hidden_question.get()
            with self._index.connection:
                outcome = work(self._index)
            self._index.scrub_if_due()
            return outcome

        with self.locked():
            try:
                try:
                    return attempt()
                except _DAMAGE:
                    log.warning("%s was damaged or out of date, so it is being rebuilt.", INDEX_FILE)
                    self._discard()
                    return attempt()
            except apsw.Error as error:
                self.close()
                raise StorageError(
                    f"Cannot update {self._path or 'the index'}: {error}. Your examples are safe in "
                    f"{self.folder.path}. Check the free disk space and the file's permissions."
                ) from error

    def _discard(self) -> None:
        self.close()
        if self._path:
            for ending in ("-wal", "-shm", ""):
                Path(f"{self._path}{ending}").unlink(missing_ok=True)

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            log.warning("%s", message)

    # Following the files and the data

    def refresh(self) -> list[str]:
        """Take in what changed in `traces/`, and return what is wrong with each broken file."""

        def work(index: Index) -> list[str]:
            self._follow_files(index)
            return index.problems()

        return self.using(work)

    def refresh_and_warn(self) -> None:
        for problem in self.refresh():
            self._say_once(f"Skipping a broken example. {problem}")

    def _follow_files(self, index: Index) -> None:
        if self._path:
            self.folder.finish_writing()
        on_disk = self._folder.stamps() if self._folder else {}
        if self._in_step == (on_disk, index.revision()):
            return
        wanted = {name: str(stamp) for name, stamp in on_disk.items()}
        indexed = index.stamps()
        outdated = [name for name, stamp in indexed.items() if wanted.get(name) != stamp]
        fresh = sorted(name for name, stamp in wanted.items() if indexed.get(name) != stamp)
        with index.connection:
            for name in outdated:
                index.forget(name)
            for name in track(fresh, "Reading examples"):
                try:
                    index.put(name, self._read(index, name))
                    index.note_file(name, wanted[name])
                except InputError as error:
                    # No stamp, so that it is read again: what is wrong may be another file's name.
                    index.note_file(name, "", as_text(str(error)))
            if outdated:
                index.drop_unused_vectors()
        self._in_step = on_disk, index.revision()

    def _read(self, index: Index, name: str) -> Example:
        if ":" in name or index.file_of(id_of(name)):
            raise InputError(f"{self.folder.path / name}: rename it. Its id is taken, or holds a colon.")
        return self.folder.read(name)

    def follow_values(self, index: Index) -> None:
        try:
            fingerprint, indexed = self._database.fingerprint(), index.fact("data")
            layout = self._database.layout().digest
        except DatabaseError as error:
            self._say_once(f"{error} Examples are matched by the values that were last indexed.")
            return
        has_same_columns = layout == index.fact("layout")
        if fingerprint == indexed and has_same_columns:
            return
        # Stale values may wait, but not those of a column that has since been hidden.
        if indexed and has_same_columns and not self._database.is_small():
            self._say_once(
                "The data has changed since its values were indexed. Run `nl2sql examples reindex`."
            )
            return
        index.replace_values(read_values(self._database))
        profile = read_profile(self._database)
        index.set_profile(profile)
        index.replace_starters(write_starters(self._database.tables(), profile))
        index.drop_unused_vectors()
        index.set_fact("data", fingerprint)
        index.set_fact("layout", layout)
        index.is_scrub_due = self._database.layout().hides and not has_same_columns

    def with_vectors(self, form: str, work: Callable[[Index], Outcome]) -> Outcome:
        """Do some work once every example has its vector. Embedding is slow, so it holds no lock."""
        fresh: dict[str, bytes] = {}

        def attempt(index: Index) -> tuple[list[str], list[Outcome]]:
            self.follow_values(index)
            if index.fact("embedder") != self.embedder.name:
                index.drop_vectors()
                index.set_fact("embedder", self.embedder.name)
            index.put_vectors(fresh)
            if self._embedded != (form, index.revision()) and (missing := index.without_vectors(form)):
                return missing, []
            self._embedded = form, index.revision()
            return [], [work(index)]

        while True:
            missing, outcome = self.using(attempt)
            if outcome:
                return outcome[0]
            fresh = dict(zip(missing, self.embedder.embed(missing), strict=True))

    def embed_new(self, form: str) -> None:
        self.refresh()
        self.with_vectors(form, lambda index: None)

    def rebuild(self, form: str) -> None:
        """Read every file and value again, and embed every question again."""

        def forget_everything(index: Index) -> None:
            for name in index.stamps():
                index.forget(name)
            index.drop_vectors()
            index.set_fact("data", "")
            self._follow_files(index)

        self.using(forget_everything)
        self.refresh_and_warn()
        self.embed_new(form)

    # Looking things up

    def examples(self, tags: Sequence[str] = ()) -> list[Example]:
        self.refresh_and_warn()
        return self.using(lambda index: index.examples(tags=tags))

    def shareable(self, matches: Sequence[Match]) -> list[Match]:
        """Those that may go into a prompt or a run."""
        withheld = [match for match in matches if is_withheld(match, self._database)]
        for match in withheld:
            self._say_once(f"Skipping the example {match.id}, which shows something that help.yaml hides.")
        return [match for match in matches if match not in withheld]

    def file_name(self, example_id: str) -> str:
        """The file that holds an example, broken or not. A unique start of its id is enough."""
        self.refresh()
        files = {id_of(name): name for name in self.folder.stamps()}
        wanted = example_id if example_id in files else example_id.removesuffix(".txt")
        starting = [name for name in files if wanted and name.lower().startswith(wanted.lower())]
        if wanted in files or len(starting) == 1:
            return files.get(wanted) or files[starting[0]]
        if starting:
            raise InputError(f"Several examples start with {wanted!r}: {', '.join(sorted(starting)[:5])}.")
        if self._supplied(wanted):
            raise InputError(f"{wanted} is not one of your files, so it cannot be changed.")
        near = closest(wanted, files)
        advice = f"Closest: {', '.join(near)}." if near else "See `nl2sql examples list`."
        raise InputError(f"There is no example {wanted!r}. {advice}")

    def get(self, example_id: str) -> Example:
        return self._supplied(example_id) or self.folder.read(self.file_name(example_id))

    def _supplied(self, example_id: str) -> Example | None:
        known = self.starters() if example_id.startswith(STARTER) else builtin_examples(self.dialect)
        return next((example for example in known if example.id == example_id), None)

    def remove(self, example_ids: Sequence[str]) -> None:
        """Delete examples. Each id must be whole: a guess from its start could delete the wrong one."""
        with self.locked():
            names = [self.file_name(example_id) for example_id in example_ids]
            for given, name in zip(example_ids, names, strict=True):
                if given not in (name, id_of(name)):
                    raise InputError(f"To remove an example, give its whole id: {id_of(name)}.")
            for name in set(names):
                self.folder.remove(name)
            self.refresh()

    def _from_data(self, work: Callable[[Index], Outcome]) -> Outcome:
        def up_to_date(index: Index) -> Outcome:
            self.follow_values(index)
            return work(index)

        return self.using(up_to_date)

    def starters(self) -> list[Example]:
        return self._from_data(Index.starters)

    def profile(self) -> Profile:
        return self._from_data(Index.profile)

    def links(self, text: str) -> list[Link]:
        """The database's values that a text holds word for word."""
        return self._from_data(lambda index: link_values(text, index.look_up))

    def mentions(self, question: str, notes: Help) -> list[Mention]:
        tables = self._database.tables()
        return self._from_data(lambda index: find_mentions(question, index, tables, notes))
