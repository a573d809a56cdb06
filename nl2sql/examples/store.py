"""The user's examples: the files in `traces/`, and their rows in the index."""

import logging
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from nl2sql.errors import ChangedError, InputError, closest
from nl2sql.examples.example import BUILTIN, EXAMPLE_CHANGED, STARTER, Example
from nl2sql.examples.folder import TRACES_FOLDER, TraceFolder, id_of
from nl2sql.examples.index import ExampleIndex
from nl2sql.files import MEGABYTE, read_text
from nl2sql.findings import Finding
from nl2sql.index_file import Done, IndexConnection, IndexFile
from nl2sql.progress import track
from nl2sql.words import as_text

log = logging.getLogger(__name__)

NO_WORKSPACE = "The database was opened with no workspace, and this needs one. Make one with `nl2sql init`."
AnyExample = TypeVar("AnyExample", bound=Example)


class ExampleStore:
    def __init__(self, root: Path | None, index_file: IndexFile, *, quiet: bool = False) -> None:
        """A `quiet` store does not warn of broken examples."""
        self._folder = TraceFolder(root / TRACES_FOLDER) if root else None
        self._file = index_file
        self.locked = index_file.locked
        self.warn_once = cache(partial(log.debug if quiet else log.warning, "%s"))
        self.doubts: Callable[[Sequence[Example]], list[list[Finding]]] = lambda given: [[] for _ in given]
        """Why each of some examples no longer vouches. That takes the log, so the workspace sets it."""

    @property
    def folder(self) -> TraceFolder:
        if self._folder is None:
            raise InputError(NO_WORKSPACE)
        return self._folder

    def using(self, work: Callable[[ExampleIndex], Done]) -> Done:
        def once_filled(db: IndexConnection) -> Done:
            index = ExampleIndex(db)
            if "files" not in db.last_checked:
                self.follow_files(index)
            return work(index)

        return self._file.using(once_filled)

    def refresh(self) -> list[str]:
        """Take in what changed in `traces/`, and return what is wrong with each broken file."""

        def work(db: IndexConnection) -> list[str]:
            index = ExampleIndex(db)
            self.follow_files(index)
            return list(index.problems().values())

        return self._file.using(work)  # `self.using` would list the folder too, the first time.

    def refresh_and_warn(self) -> None:
        for problem in self.refresh():
            self.warn_once(f"Skipping a broken example. {problem}")

    def follow_files(self, index: ExampleIndex) -> None:
        if self._file.path:
            self.folder.finish_writing()
        db, on_disk = index.db, self._folder.stamps() if self._folder else {}
        if db.last_checked.get("files") == (on_disk, db.revision()):
            return
        wanted = {name: str(stamp) for name, stamp in on_disk.items()}
        indexed = index.stamps()
        outdated = [name for name, stamp in indexed.items() if wanted.get(name) != stamp]
        fresh = sorted(name for name, stamp in wanted.items() if indexed.get(name) != stamp)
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
        db.last_checked["files"] = on_disk, db.revision()

    def _read(self, index: ExampleIndex, name: str) -> Example:
        if ":" in name or index.file_of(id_of(name)):
            raise InputError(f"{self.folder.path / name}: rename it. Its id is taken, or holds a colon.")
        return self.folder.read(name)

    def read_again(self) -> None:
        def forget_everything(index: ExampleIndex) -> None:
            for name in index.stamps():
                index.forget(name)
            index.drop_vectors()
            self.follow_files(index)

        self.using(forget_everything)
        self.refresh_and_warn()

    def examples(self, tags: Sequence[str] = ()) -> list[Example]:
        self.refresh_and_warn()
        return self.with_warnings(self.using(lambda index: index.examples(tags=tags)))

    def with_warnings(self, examples: list[AnyExample]) -> list[AnyExample]:
        if any(example.is_own for example in examples):
            for example, findings in zip(examples, self.doubts(examples), strict=True):
                example.warnings = [finding.message for finding in findings]
        return examples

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
        if wanted.startswith((BUILTIN, STARTER)):
            raise InputError(f"{wanted} is not one of your files, so it cannot be changed.")
        near = closest(wanted, files)
        advice = f"Closest: {', '.join(near)}." if near else "See `nl2sql examples list`."
        raise InputError(f"There is no example {wanted!r}. {advice}")

    def get(self, example_id: str) -> Example:
        return self.with_warnings([self.folder.read(self.file_name(example_id))])[0]

    def text_of(self, example_id: str) -> str:
        """That of a broken example too."""
        return read_text(self.folder.path / self.file_name(example_id), MEGABYTE)

    def broken(self) -> dict[str, str]:
        """What is wrong with each file that is no example, by id."""
        self.refresh()
        return {id_of(name): problem for name, problem in self.using(ExampleIndex.problems).items()}

    def remove(self, example_ids: Sequence[str], seen: str | None = None) -> None:
        """Delete examples. Each id must be whole: a guess from its start could delete the wrong one."""
        with self.locked():
            names = [self.file_name(example_id) for example_id in example_ids]
            for given, name in zip(example_ids, names, strict=True):
                if given not in (name, id_of(name)):
                    raise InputError(f"To remove an example, give its whole id: {id_of(name)}.")
                if seen is not None and self.text_of(given) != seen:
                    raise ChangedError(EXAMPLE_CHANGED)
            for name in set(names):
                self.folder.remove(name)
            self.refresh()
