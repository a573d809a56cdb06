"""Making a workspace."""

import os
import re
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from nl2sql import demo
from nl2sql.curation.drafts import DRAFTS_FOLDER
from nl2sql.documents import validate
from nl2sql.engines.opening import open_engine, refuse_password
from nl2sql.errors import InputError, StorageError
from nl2sql.examples.folder import TRACES_FOLDER
from nl2sql.files import write_atomically
from nl2sql.index_file import INDEX_FILE, LOCK_FILE
from nl2sql.runlog.log import RUNS_FILE
from nl2sql.settings import SETTINGS_FILE, SHEETS_FILE, Settings, is_address, write_settings
from nl2sql.sheets.sources import is_source, list_files
from nl2sql.words import as_text


def refuse_own_files(root: Path, database: Path) -> None:
    """A database that went by the name of one of our files would be written to."""
    for own in (root / INDEX_FILE, root / RUNS_FILE):
        if own.exists() and database.exists() and own.samefile(database):
            raise InputError(
                f"A workspace keeps its own {own.name}. Rename {database}, or use another folder."
            )


def create_workspace(root: Path, given: Sequence[str], encoding: str | None = None) -> None:
    """For one database, for spreadsheets, or else the demo.

    The settings file comes last, so a failure leaves no workspace.
    """
    if (root / SETTINGS_FILE).exists():
        raise InputError(
            f"{root} is already a workspace. Edit its {SETTINGS_FILE}, or name another folder with -C."
        )
    for location in given:
        refuse_password(location)
        if as_text(location) != location:
            raise InputError(
                f"The name {as_text(location)} is not text that {SETTINGS_FILE} can hold. Rename it."
            )
    sources = _spreadsheets(given)
    if encoding and not sources:
        raise InputError("--encoding is for CSV and TSV files. A database knows its own.")
    if sources:
        location = str(root / SHEETS_FILE)
    else:
        location = _checked(given[0]) if given else str(root / demo.DATABASE_FILE)
    refuse_own_files(root, Path(location))
    in_the_way = [] if given else list(demo.FILES)
    if not (root / LOCK_FILE).exists():  # No workspace was ever here, so this is somebody else's file.
        in_the_way.append(INDEX_FILE)
    if existing := [name for name in in_the_way if (root / name).exists()]:
        raise InputError(f"{root} already holds {', '.join(existing)}. Name another folder with -C.")

    try:
        of_sheets = _load(root, sources, encoding) if sources else {}
        (root / TRACES_FOLDER).mkdir(parents=True, exist_ok=True)
        if not given:
            demo.install(root)
        recorded = location if is_address(location) else _relative_if_possible(Path(location), root)
        _ignore_private_files(
            root, [recorded, *(_relative_if_possible(path, root) for path in list_files(sources))]
        )
    except OSError as error:
        raise StorageError(f"Cannot make a workspace in {root}: {error.strerror}.") from error
    write_settings(root, database=recorded, **of_sheets)


def _spreadsheets(given: Sequence[str]) -> list[Path]:
    """The files and folders to load, or none if a database is given."""
    if "" in given:
        raise InputError("The database's name is empty.")
    paths = [Path(os.path.abspath(Path(one).expanduser())) for one in given if not is_address(one)]  # noqa: PTH100 (keeps links)
    sources = list(filter(is_source, paths))
    if len(given) > 1 and len(sources) < len(given):
        other = next((str(path) for path in paths if path not in sources), "An address")
        raise InputError(f"{other} is no CSV, TSV or xlsx file. Give either one database, or spreadsheets.")
    return sources


def _load(root: Path, sources: list[Path], encoding: str | None) -> dict[str, Any]:
    """Load spreadsheets, and return the settings that load them again."""
    from nl2sql.sheets.loading import load_sheets  # Late, as few commands need it.

    new_folders = [folder for folder in (root, *root.parents) if not folder.exists()]
    root.mkdir(parents=True, exist_ok=True)
    settings: dict[str, Any] = {"sources": [_relative_if_possible(path, root) for path in sources]}
    settings |= {"encoding": encoding} if encoding else {}
    try:
        load_sheets(root, validate(Settings, settings, "Settings"))
    except BaseException:
        with suppress(OSError):
            for folder in new_folders:
                folder.rmdir()
        raise
    return settings


def _checked(database: str) -> str:
    location = database if is_address(database) else str(Path(database).expanduser().absolute())
    with closing(open_engine(location)) as opened:
        if not opened.tables():
            rights = " that this login may SELECT. See docs/databases.md" if is_address(location) else ""
            raise InputError(f"The database {location} has no tables{rights}.")
    return location


def _relative_if_possible(path: Path, root: Path) -> str:
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, root.resolve())).as_posix()
    except ValueError:  # On another Windows drive.
        return str(path)


def _ignore_private_files(root: Path, data_files: list[str]) -> None:
    patterns = [
        f"/{INDEX_FILE}*",
        f"/{RUNS_FILE}*",
        f"/{LOCK_FILE}",
        f"/{DRAFTS_FOLDER}/",
        f"/{TRACES_FOLDER}/.*",
    ]
    for name in data_files:
        if not name.startswith("..") and not is_address(name):
            patterns.append("/" + re.sub(r"([*?\[\\])", r"\\\1", name) + "*")
    if SHEETS_FILE in data_files:
        patterns.append(f"/.{SHEETS_FILE}*")
    path = root / ".gitignore"
    lines = path.read_bytes().splitlines() if path.exists() else []
    wanted = [
        b"# nl2sql: these hold the database's values, or are made again when needed",
        *map(os.fsencode, patterns),
    ]
    write_atomically(path, b"\n".join([*lines, *(line for line in wanted if line not in lines), b""]))
