"""What `sources add` and `sources rm` change in the settings. Nothing here writes a file."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from nl2sql.documents import look_up
from nl2sql.errors import InputError, closest
from nl2sql.files import DEFAULT_ENCODING, expand_home
from nl2sql.sheets import record
from nl2sql.sheets.readers import formats
from nl2sql.sheets.settings_text import SettingsText
from nl2sql.sheets.sources import Place, list_files, table_names


class SourceChanges:
    def __init__(self, root: Path, text: SettingsText) -> None:
        self._root, self._text = root, text
        self._last = record.read_record(root)
        self._loaded = {
            table.name: (self._path(table.source), table.sheet)
            for table in (self._last.loaded.sheets if self._last else [])
        }
        self._titles: dict[Path, list[str | None]] = {}

    def _path(self, source: str) -> Path:
        return Path(os.path.normpath(self._root.resolve() / source))

    def _entries(self) -> list[Path]:
        return record.source_paths(self._root, self._text.settings())

    def _names(self, files: Iterable[Path]) -> dict[Place, str]:
        """Those that a load would give. A file that is gone or damaged is taken to be as it was."""
        places = []
        for path in files:
            if path not in self._titles:
                try:
                    self._titles[path] = formats.titles_in(path)
                except InputError:
                    loaded = [title for file, title in self._loaded.values() if file == path]
                    self._titles[path] = list(dict.fromkeys(loaded)) or [None]
            places += [(path, title) for title in self._titles[path]]
        given = record.given_names(self._root, self._text.settings())
        return dict(zip(places, table_names(places, given), strict=True))

    def _is_skipped(self, table: str) -> bool:
        own = look_up(self._text.settings().sheets, table)
        return bool(own and own.skip)

    # Adding

    def add(self, sources: Sequence[str], encoding: str | None) -> set[str]:
        """Given as nl2sql.toml would have them. Returns the names of their files, as a load gives them."""
        files, paths = list_files(self._entries()), [self._path(source) for source in sources]
        before = self._names(
            path for path in files if not self._last or self._source(path) in self._last.stamps
        )
        covered = {path.resolve() for path in (*files, *self._entries())}
        new = {path.resolve(): source for source, path in zip(sources, paths, strict=True)}
        self._text.add_sources([source for path, source in new.items() if path not in covered])
        after = self._keep_names(before, list_files(self._entries()))
        self._refuse_numbered(before, after)

        named, wanted = set(map(Path.resolve, paths)), set(map(Path.resolve, list_files(paths)))
        theirs = {place: name for place, name in after.items() if place[0].resolve() in wanted}
        skipped = [key for key, own in self._text.settings().sheets.items() if own.skip]
        for (path, title), name in theirs.items():
            for key in _of_sheet(name, skipped, after) if path.resolve() in named else []:
                self._text.drop(key, "skip")
            if encoding and title is None:
                self._text.put(name, "encoding", encoding)
        if encoding and all(title is not None for _, title in theirs):
            raise InputError("--encoding is for CSV and other text files. A workbook knows its own.")
        return {self._source(path) for path, _ in theirs}

    def add_upload(self, source: str, encoding: str | None) -> set[str]:
        """It takes the place of the source that has its name, wherever that is."""
        path, files = self._path(source), list_files(self._entries())
        namesakes = [file for file in files if file.name.lower() == path.name.lower()]
        if namesakes and path not in namesakes:
            self._move(namesakes, source)
        # The workspace's encoding is that of its first file, and says nothing of this one.
        is_unknown = not (namesakes or encoding) and self._text.settings().encoding != DEFAULT_ENCODING
        return self.add([source], "utf-8" if is_unknown and formats.titles_in(path) == [None] else encoding)

    def _move(self, namesakes: list[Path], source: str) -> None:
        [old, *others], entries = namesakes, self._entries()
        if others or old not in entries or old.parent in entries:
            raise InputError(
                f"{old.name} is loaded from the folder {old.parent}, which the page does not write to. "
                "Save the new version there, and press “Load the files again”."
            )
        before = self._names(list_files(entries))
        self._text.drop_sources([number for number, entry in enumerate(entries) if entry == old])
        self._text.add_sources([source])
        for (path, _), name in record.given_names(self._root, self._text.settings()).items():
            if path == old:
                self._text.put(name, "file", source)
        moved = {(self._path(source), title): name for (path, title), name in before.items() if path == old}
        self._keep_names(before | moved, list_files(self._entries()))

    def _source(self, path: Path) -> str:
        return record.relative_name(self._root, path)

    def _keep_names(self, before: dict[Place, str], files: list[Path]) -> dict[Place, str]:
        """A load tells namesakes apart by renaming them all, which would break the examples that read one."""
        after = self._names(files)
        while moved := [place for place, name in after.items() if before.get(place, name) != name]:
            for path, title in moved:
                name = before[path, title]
                self._text.put(name, "file", self._source(path))
                if title is not None:
                    self._text.put(name, "sheet", title)
            after, before = self._names(files), {p: name for p, name in before.items() if p not in moved}
        return after

    def _refuse_numbered(self, before: dict[Place, str], after: dict[Place, str]) -> None:
        """A sheet's second table, `budget_2`, would give way to a file of that name."""
        taken = {name.lower(): place for name, place in self._loaded.items() if place in before}
        for place, name in after.items():
            if place not in before and (owner := taken.get(name.lower())):
                raise InputError(
                    f"{self._source(place[0])} would be called {name}, as a table from "
                    f"{self._source(owner[0])} is. Give the {'sheet' if place[1] else 'file'} another name."
                )

    # Removing

    def remove(self, names: Sequence[str]) -> set[str]:
        """Returns the names of the tables that go."""
        entries = self._entries()
        files = list_files(entries)
        # A file that has left its folder is still in the copy.
        files += {path for path, _ in self._loaded.values() if not path.exists()} - set(files)
        before = self._names(files)
        tables = {name: place for place, name in before.items()} | self._loaded
        paths, going = set[Path](), set[str]()
        for name in names:
            found = self._find(name, tables, [*entries, *files])
            (going.add(found) if isinstance(found, str) else paths.add(found))
        paths |= self._emptied(going, tables)

        dropped = [number for number, entry in enumerate(entries) if entry in paths]
        kept = [entry for entry in entries if entry not in paths]
        after = self._keep_names(before, list_files(kept))
        going |= {
            name
            for name, place in tables.items()
            if place[0] in paths or (place[0].parent in paths and place not in after)
        }
        if not any(name not in going and not self._is_skipped(name) for name in tables):
            raise InputError("That would leave no table. Add another spreadsheet first.")
        self._text.drop_sources(dropped)
        self._leave_out(going, before, after, tables)
        return going

    def _find(self, name: str, tables: dict[str, Place], paths: list[Path]) -> str | Path:
        """A table's name, or else a file or a folder."""
        known = [*tables, *self._text.settings().sheets]
        if table := next((table for table in known if table.lower() == name.lower()), None):
            return table
        spelt = [start.resolve() for start in (expand_home(name), self._root / expand_home(name))]
        for found in (
            *({path for path in paths if path.resolve() == one} for one in spelt),
            {path for path in paths if path.name.lower() == name.lower()},
        ):
            if len(found) > 1:
                raise InputError(
                    f"{name} could be {' or '.join(sorted(map(self._source, found)))}. Say which."
                )
            if found and name:
                return found.pop()
        near = closest(name, [*tables, *map(self._source, paths)])
        advice = f"Closest: {', '.join(near)}." if near else "`nl2sql sources list` shows them."
        raise InputError(f"No spreadsheet or table is called {name}. {advice}")

    def _emptied(self, going: set[str], tables: dict[str, Place]) -> set[Path]:
        """The files of which no table would be left."""
        left = {
            path for name, (path, _) in tables.items() if name not in going and not self._is_skipped(name)
        }
        return {tables[name][0] for name in going if name in tables} - left

    def _leave_out(
        self, going: set[str], before: dict[Place, str], after: dict[Place, str], tables: dict[str, Place]
    ) -> None:
        """A table whose file is still read is skipped. A load refuses settings for any other that goes."""
        for name in sorted(going):
            place = tables.get(name)
            first = before.get(place) if place else None
            others = [other for other in _of_sheet(name, self._loaded, before) if other not in going]
            if name == first and others:
                raise InputError(
                    f"{name} cannot go without {', '.join(others)}, below it in its sheet. Name them too."
                )
            if place in after and (name == first or first not in going):
                self._text.put(name, "skip", True)
            for key in _of_sheet(name, list(self._text.settings().sheets), before):
                if place not in after or (first in going and key.lower() != str(first).lower()):
                    self._text.drop(key)


def _of_sheet(table: str, names: Iterable[str], firsts: dict[Place, str]) -> list[str]:
    """Those that are the table's, or those of the tables below it: `budget_2` and so on."""
    numbered = re.compile(rf"(?i){re.escape(table.rstrip('_'))}_\d+")
    return [
        name
        for name in names
        if name.lower() == table.lower()
        or (numbered.fullmatch(name) and name.lower() not in map(str.lower, firsts.values()))
    ]
