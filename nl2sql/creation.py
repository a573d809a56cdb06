"""Making a workspace."""

import os
import re
from contextlib import closing
from pathlib import Path

from nl2sql import demo
from nl2sql.databases.opening import open_database
from nl2sql.errors import InputError, StorageError
from nl2sql.examples.folder import TRACES_FOLDER
from nl2sql.examples.index import INDEX_FILE
from nl2sql.examples.store import LOCK_FILE
from nl2sql.files import write_atomically
from nl2sql.runlog.log import RUNS_FILE
from nl2sql.settings import SETTINGS_FILE, is_address, write_settings

DRAFTS_FOLDER = "drafts"


def refuse_own_files(root: Path, database: Path) -> None:
    """A database that went by the name of one of our files would be written to."""
    for own in (root / INDEX_FILE, root / RUNS_FILE):
        if own.exists() and database.exists() and own.samefile(database):
            raise InputError(
                f"A workspace keeps its own {own.name}. Rename {database}, or use another folder."
            )


def create_workspace(root: Path, database: str | os.PathLike[str] | None) -> None:
    """With no database, make the demo. The settings file comes last, so a failure leaves no workspace."""
    if (root / SETTINGS_FILE).exists():
        raise InputError(
            f"{root} is already a workspace. Edit its {SETTINGS_FILE}, or name another folder with -C."
        )
    location = str(root / demo.DATABASE_FILE) if database is None else _checked(os.fspath(database))
    refuse_own_files(root, Path(location))
    in_the_way = demo.files() if database is None else []
    if not (root / LOCK_FILE).exists():  # No workspace was ever here, so this is somebody else's file.
        in_the_way.append(INDEX_FILE)
    if existing := [name for name in in_the_way if (root / name).exists()]:
        raise InputError(f"{root} already holds {', '.join(existing)}. Name another folder with -C.")

    try:
        (root / TRACES_FOLDER).mkdir(parents=True, exist_ok=True)
        if database is None:
            demo.install(root)
        recorded = location if is_address(location) else _relative_if_possible(Path(location), root)
        _ignore_private_files(root, recorded)
    except OSError as error:
        raise StorageError(f"Cannot make a workspace in {root}: {error.strerror}.") from error
    write_settings(root, database=recorded)


def _checked(database: str) -> str:
    location = database if is_address(database) else str(Path(database).expanduser().absolute())
    with closing(open_database(location)) as opened:
        if not opened.tables():
            raise InputError(f"The database {location} has no tables.")
    return location


def _relative_if_possible(path: Path, root: Path) -> str:
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, root.resolve())).as_posix()
    except ValueError:  # On another Windows drive.
        return str(path)


def _ignore_private_files(root: Path, database: str) -> None:
    patterns = [
        f"/{INDEX_FILE}*",
        f"/{RUNS_FILE}*",
        f"/{LOCK_FILE}",
        f"/{DRAFTS_FOLDER}/",
        f"/{TRACES_FOLDER}/.*",
    ]
    if not database.startswith("..") and not is_address(database):
        patterns.append("/" + re.sub(r"([*?\[\\])", r"\\\1", database) + "*")
    path = root / ".gitignore"
    lines = path.read_bytes().splitlines() if path.exists() else []
    wanted = [
        b"# nl2sql: these hold the database's values, or are made again when needed",
        *map(os.fsencode, patterns),
    ]
    write_atomically(path, b"\n".join([*lines, *(line for line in wanted if line not in lines), b""]))
