"""The demo: a made-up games marketplace, with example traces and notes."""

import shutil
from pathlib import Path

from nl2sql.demo.database import make_database
from nl2sql.examples.folder import TRACES_FOLDER
from nl2sql.help import HELP_FILE

DATABASE_FILE = "demo.sqlite"
FILES = (DATABASE_FILE, HELP_FILE, TRACES_FOLDER)

# A wheel carries a copy of the demo workspace. In a checkout it is the repository's root.
_PACKAGED = Path(__file__).with_name("workspace")
_SOURCE = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2]


def install(root: Path) -> None:
    make_database(root / DATABASE_FILE)
    shutil.copyfile(_SOURCE / HELP_FILE, root / HELP_FILE)
    for trace in (_SOURCE / TRACES_FOLDER).glob("*.txt"):
        shutil.copyfile(trace, root / TRACES_FOLDER / trace.name)
