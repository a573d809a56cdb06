"""The tables that `sources rm` took away while help.yaml still spoke of them.

Their entries stay, so that no note is lost, and so that what was hidden is hidden again if the file returns.
"""

from pathlib import Path

from nl2sql.files import MEGABYTE, read_text, write_atomically

REMOVED_FILE = ".nl2sql.removed"


def read_removed(root: Path | None) -> set[str]:
    """In lower case."""
    if not (root and (root / REMOVED_FILE).exists()):
        return set()
    return set(read_text(root / REMOVED_FILE, MEGABYTE).lower().split())


def write_removed(root: Path, names: set[str]) -> None:
    if not names:
        (root / REMOVED_FILE).unlink(missing_ok=True)
    elif names != read_removed(root):
        write_atomically(root / REMOVED_FILE, "".join(f"{name}\n" for name in sorted(names)).encode())
