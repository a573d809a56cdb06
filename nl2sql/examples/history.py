"""`traces/` as git has it at an earlier revision."""

import os
import subprocess
from pathlib import Path

from nl2sql.errors import InputError


def copy_traces_at(revision: str, traces: Path, target: Path) -> None:
    """Write that revision's trace files into `target`. Neither the working tree nor the index is touched."""
    # Git runs in the folder itself where it can, as that may be a link or a repository of its own.
    folder, inside = (traces, "./") if traces.is_dir() else (traces.parent, f"{traces.name}/")
    if _git(folder, "rev-parse", "--git-dir") is None:
        raise InputError(
            f"{traces} is not in a git repository, so there is nothing to compare it with. "
            "Run `git init`, and commit it before your next change."
        )
    commit = _git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    if commit is None:
        lack = "has no commit yet" if revision == "HEAD" else f"has no revision {revision!r}"
        raise InputError(f"The git repository of {traces} {lack}.")
    listing = _git(folder, "ls-tree", "-z", commit.decode().strip(), "--", inside) or b""
    files = {}
    for entry in filter(None, listing.split(b"\0")):
        facts, _, name = entry.partition(b"\t")
        mode, kind, blob = facts.split()
        path = Path(os.fsdecode(name))
        if mode == b"120000" and (folder / path).is_file():
            # Git holds only a link's name, so what it points to counts as unchanged.
            (target / path.name).write_bytes((folder / path).read_bytes())
        elif kind == b"blob" and path.suffix.lower() == ".txt":
            files[path.name] = blob

    contents, start = _git(folder, "cat-file", "--batch", given=b"\n".join([*files.values(), b""])), 0
    if contents is None:
        raise InputError(f"git cannot read {traces} as it was at {revision}.")
    for file_name in files:
        body = contents.index(b"\n", start) + 1
        end = body + int(contents[start:body].split()[2])
        (target / file_name).write_bytes(contents[body:end])
        start = end + 1


def _git(folder: Path, *arguments: str, given: bytes = b"") -> bytes | None:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=given, capture_output=True, check=False)
    except FileNotFoundError as error:
        raise InputError("This needs git, which is not installed or not on the PATH.") from error
    return None if done.returncode else done.stdout
