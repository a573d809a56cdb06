"""Making a workspace, and knowing which files are its own."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from nl2sql import demo
from nl2sql.catalog.removed import REMOVED_FILE
from nl2sql.curation.drafts import DRAFTS_FOLDER
from nl2sql.documents import validate
from nl2sql.engines.opening import PARQUET_ENDINGS, files_at, is_parquet, open_engine, refuse_password
from nl2sql.errors import InputError, StorageError
from nl2sql.examples.folder import TRACES_FOLDER
from nl2sql.files import CHECKS_FILE, expand_home, is_same_file, reading, why_unwritten, write_atomically
from nl2sql.help import HELP_FILE
from nl2sql.index_file import INDEX_FILE, LOCK_FILE
from nl2sql.models import prompt_cache
from nl2sql.runlog.log import RUNS_FILE
from nl2sql.runlog.withholding import HIDING_FILE
from nl2sql.settings import SETTINGS_FILE, SHEETS_FILE, Settings, is_address, read_settings, write_settings
from nl2sql.sheets.aside import ASIDE_FILE
from nl2sql.sheets.outputs import OUTPUTS_FILE
from nl2sql.sheets.readers.formats import ENDINGS, OTHER_ENDINGS
from nl2sql.sheets.record import RECORD_FILE, source_files
from nl2sql.sheets.sources import FORMATS, is_source, list_files
from nl2sql.words import as_text

_INIT_LOCK_FILE = ".nl2sql.init.lock"
_OWN_FILES = (
    *(SETTINGS_FILE, HELP_FILE, CHECKS_FILE, HIDING_FILE, LOCK_FILE),
    *(RECORD_FILE, ASIDE_FILE, OUTPUTS_FILE, REMOVED_FILE, ".gitignore"),
)
_IGNORE_HEADING = b"# nl2sql: these hold the database's values, or are made again when needed"
_OWN_FOLDERS = (TRACES_FOLDER, DRAFTS_FOLDER, prompt_cache.FOLDER)


def own_files(root: Path, settings: Settings) -> list[Path]:
    """Those that no output may take the place of. Some need not exist yet."""
    databases = [root / name for name in (RUNS_FILE, INDEX_FILE, SHEETS_FILE)]
    files = [root / name for name in _OWN_FILES]
    for named in (settings, read_settings(root)):  # A flag or a variable may stand in for a setting.
        databases += [file.resolve() for location in named.locations for file in files_at(location)]
        files += [
            Path(name) for name in (named.instructions, named.model) if name and Path(name).is_absolute()
        ]
        files += source_files(root, named)
    files += [Path(f"{path}{end}") for path in databases for end in ("", "-wal", "-shm", "-journal")]
    return files + [path for name in _OWN_FOLDERS for path in (root / name).rglob("*")]


def is_own_file(path: Path, root: Path, settings: Settings) -> bool:
    """By any spelling or link. A new file under one of our names would later be taken for ours."""
    place = path.parent.resolve()
    if any(is_same_file(folder, root / name) for folder in (place, *place.parents) for name in _OWN_FOLDERS):
        return True
    own = [*own_files(root, settings), *(root / name for name in _OWN_FOLDERS)]
    return any(is_same_file(path, file) for file in own)


def refuse_own_files(root: Path, locations: Sequence[str]) -> None:
    """A database that went by the name of one of our files would be written to."""
    for own, database in product((root / INDEX_FILE, root / RUNS_FILE), map(Path, locations)):
        if own.exists() and database.exists() and own.samefile(database):
            raise InputError(
                f"A workspace keeps its own {own.name}. Rename {database}, or use another folder."
            )


@contextmanager
def new_workspace(root: Path, given: Sequence[str], encoding: str | None = None) -> Iterator[None]:
    """Make one for a database, for spreadsheets, or else the demo. The block is its first use.

    If any of this fails, there is no settings file, and so nothing that stops another try.
    """
    _refuse_workspace(root)
    try:
        with _alone_in(root):
            _refuse_workspace(root)  # Another `init` may have just finished.
            _create(root, given, encoding)
            try:
                yield
            except BaseException:
                (root / SETTINGS_FILE).unlink()
                raise
    except OSError as error:
        raise StorageError(f"Cannot make a workspace in {root}: {why_unwritten(error, root)}") from error


def _refuse_workspace(root: Path) -> None:
    if (root / SETTINGS_FILE).exists():
        raise InputError(
            f"{root} is already a workspace. Edit its {SETTINGS_FILE}, or name another folder with -C."
        )


@contextmanager
def _alone_in(root: Path) -> Iterator[None]:
    """Make the folder, and keep any other `init` out of it. One that stays empty is removed again."""
    new_folders = [folder for folder in (root, *root.parents) if not folder.exists()]
    root.mkdir(parents=True, exist_ok=True)
    lock = FileLock(root / _INIT_LOCK_FILE)
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise InputError(
            f"Another `nl2sql init` is making a workspace in {root}. Name another folder with -C."
        ) from error
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            (root / _INIT_LOCK_FILE).unlink(missing_ok=True)
            for folder in new_folders:
                folder.rmdir()


def _create(root: Path, given: Sequence[str], encoding: str | None) -> None:
    sources = _spreadsheets(root, given)
    if encoding and not sources:
        raise InputError("--encoding is for CSV and other text files. A database knows its own.")
    if sources:
        locations = [str(root / SHEETS_FILE)]
    else:
        locations = _checked(given) if given else [str(root / demo.DATABASE_FILE)]
    refuse_own_files(root, locations)
    in_the_way = [] if given else demo.in_the_way(root)
    # With no lock file, no workspace was ever here, so the index is somebody else's file.
    if (root / INDEX_FILE).exists() and not (root / LOCK_FILE).exists():
        in_the_way.append(INDEX_FILE)
    if in_the_way:
        raise InputError(f"{root} already holds {', '.join(in_the_way)}. Name another folder with -C.")

    of_sheets = _load(root, sources, encoding) if sources else {}
    (root / TRACES_FOLDER).mkdir(exist_ok=True)
    if not given:
        demo.install(root)
    recorded = [one if is_address(one) else _relative_if_possible(Path(one), root) for one in locations]
    ignore_private_files(root, locations, sources)
    write_settings(root, database=recorded if recorded[1:] else recorded[0], **of_sheets)


def _paths(root: Path, given: Sequence[str]) -> list[Path]:
    """Of all but addresses."""
    for location in given:
        refuse_password(location)
        if as_text(location) != location:
            raise InputError(
                f"The name {as_text(location)} is not text that {SETTINGS_FILE} can hold. Rename it."
            )
    if "" in given:
        raise InputError("The name of a database or a spreadsheet is empty.")
    paths = [Path(os.path.abspath(expand_home(one))) for one in given if not is_address(one)]  # noqa: PTH100 (keeps links)
    own = [root / name for name in (*_OWN_FILES, *_OWN_FOLDERS)]
    for path in filter(is_source, paths):
        if any(is_same_file(path, one) for one in own if one.name.lower() == path.name.lower()):
            raise InputError(f"{path} is one of the workspace's own files, not a spreadsheet. Leave it out.")
    return paths


def source_entries(root: Path, given: Sequence[str]) -> list[str]:
    """More spreadsheets, as the `sources` setting would name them."""
    paths = _paths(root, given)
    if len(paths) < len(given) or not given:
        raise InputError("Name a spreadsheet on this machine, or a folder of them.")
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        if not is_source(path):
            raise InputError(f"{path} is no {FORMATS} file.")
    return [_relative_if_possible(path, root) for path in paths]


def _spreadsheets(root: Path, given: Sequence[str]) -> list[Path]:
    """The files and folders to load, or none if a database is given."""
    paths = _paths(root, given)
    # A folder is read for its spreadsheets, if it has any.
    if len(paths) == len(given) and all(
        is_parquet(p) and not (p.is_dir() and list_files([p])) for p in paths
    ):
        return []
    sources = list(filter(is_source, paths))
    if len(given) > 1 and len(sources) < len(given):
        other = next((str(path) for path in paths if path not in sources), "An address")
        raise InputError(
            f"{other} is no {FORMATS} file. Give one database, or Parquet files, or spreadsheets."
        )
    return sources


def _load(root: Path, sources: list[Path], encoding: str | None) -> dict[str, Any]:
    """Load spreadsheets, and return the settings that load them again."""
    from nl2sql.sheets.loading import load_sheets  # Late, as few commands need it.

    settings: dict[str, Any] = {"sources": [_relative_if_possible(path, root) for path in sources]}
    settings |= {"encoding": encoding} if encoding else {}
    load_sheets(root, validate(Settings, settings, "Settings"))
    return settings


def _checked(given: Sequence[str]) -> list[str]:
    locations = [one if is_address(one) else str(expand_home(one).absolute()) for one in given]
    with closing(open_engine(locations)) as opened:
        if not (tables := opened.tables()):
            location = locations[0]
            rights = " that this login may SELECT. See docs/databases.md" if is_address(location) else ""
            raise InputError(f"The database {location} has no tables{rights}.")
    if is_parquet(Path(locations[0])) and len({table.columns for table in tables}) < len(tables):
        logging.getLogger(__name__).warning(
            "Some files have the same columns, but each is a table of its own. To count them together, "
            "put them in a folder whose name ends in .parquet."
        )
    return locations


def _relative_if_possible(path: Path, root: Path) -> str:
    try:
        name = Path(os.path.relpath(path.parent.resolve() / path.name, root.resolve())).as_posix()
    except ValueError:  # On another Windows drive.
        return str(path)
    return f"./{name}" if name.startswith("~") else name  # Or it could be read as a user's home.


def ignore_private_files(root: Path, locations: Sequence[str], sources: Sequence[Path]) -> None:
    """Add to .gitignore what it lacks. A folder's patterns also cover the files that it gains later."""
    patterns = [
        f"/{INDEX_FILE}*",
        f"/{RUNS_FILE}*",
        f"/{LOCK_FILE}",
        f"/{DRAFTS_FOLDER}/",
        f"/{TRACES_FOLDER}/.*",
    ]
    for path in [*(Path(one) for one in locations if not is_address(one)), *sources]:
        place = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if not place.is_relative_to(root.resolve()):
            continue
        parts = place.relative_to(root.resolve()).parts
        start = "".join("/" + re.sub(r"([*?\[\\])", r"\\\1", part) for part in parts)
        ends = [f"/*{_in_any_case(ending)}" for ending in (*ENDINGS, *OTHER_ENDINGS)]
        ends = ends if path in sources else [f"/**/*{_in_any_case(ending)}" for ending in PARQUET_ENDINGS]
        patterns += [start + end for end in (ends if path.is_dir() else ["*"])]
    if sources:
        patterns += [f"/.{SHEETS_FILE}*", OUTPUTS_FILE]

    path = root / ".gitignore"
    with reading(path):
        lines = path.read_bytes().splitlines() if path.exists() else []
    present = {line.removeprefix(b"!") for line in lines}
    if lacking := [line for line in dict.fromkeys(map(os.fsencode, patterns)) if line not in present]:
        lines += [] if _IGNORE_HEADING in lines else [_IGNORE_HEADING]
        # Ahead of the user's later lines, so that an exception such as `!questions.csv` still holds.
        below = lines.index(_IGNORE_HEADING) + 1
        write_atomically(path, b"\n".join([*lines[:below], *lacking, *lines[below:], b""]))


def _in_any_case(ending: str) -> str:
    return re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", ending)
