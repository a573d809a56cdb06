"""The demo: a made-up games marketplace, with example traces and notes."""

from pathlib import Path

from nl2sql.demo.database import database_bytes
from nl2sql.examples.folder import TRACES_FOLDER
from nl2sql.files import write_atomically
from nl2sql.help import HELP_FILE

DATABASE_FILE = "demo.sqlite"

# A wheel carries a copy of the demo workspace. In a checkout it is the repository's root.
_PACKAGED = Path(__file__).with_name("workspace")
_SOURCE = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2]


def _files() -> dict[Path, bytes]:
    copied = [_SOURCE / HELP_FILE, *(_SOURCE / TRACES_FOLDER).glob("*.txt")]
    return {Path(DATABASE_FILE): database_bytes()} | {p.relative_to(_SOURCE): p.read_bytes() for p in copied}


def in_the_way(root: Path) -> list[str]:
    """What the folder holds under the demo's names, but for what an unfinished `install` left there."""
    ours = {root / name: data for name, data in _files().items()}
    found = [root / DATABASE_FILE, root / HELP_FILE, *sorted((root / TRACES_FOLDER).glob("[!.]*"))]
    others = [p for p in found if p.exists() and not (p.is_file() and p.read_bytes() == ours.get(p))]
    return list(dict.fromkeys(path.relative_to(root).parts[0] for path in others))


def install(root: Path) -> None:
    for name, data in _files().items():
        write_atomically(root / name, data)
