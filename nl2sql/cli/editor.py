"""Writing an example in the user's editor. The draft is a real file, deleted only once it is stored."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from nl2sql.cli.terminal import notice
from nl2sql.errors import InputError, Nl2sqlError
from nl2sql.files import MEGABYTE, decode, read_bytes, write_atomically

TEMPLATE = """\
Write a question and the query that answers it, then save and close.
The Thought is optional. These two lines are left out.
---
tags: []
---
Question:
Thought:
Action: sql-query
Action Input:
"""
Stored = TypeVar("Stored")


def edit_draft(
    draft: Path, start: bytes, store: Callable[[str], Stored], how_to_resume: str
) -> Stored | None:
    """Open the draft, new or left from a refusal, and `store` its text. `None` if nothing was changed."""
    if not sys.stdin.isatty() and not (os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise InputError(
            "There is no terminal to open an editor in. Set EDITOR, or give a trace file to `add`."
        )
    if draft.exists():
        notice(f"Going on with your earlier draft, {draft}.")
    else:
        draft.parent.mkdir(exist_ok=True)
        write_atomically(draft, start)
    try:
        click.edit(filename=str(draft))
        typed = read_bytes(draft, 10 * MEGABYTE)
        stored = store(decode(typed, str(draft))) if typed.strip() and typed != start else None
    except (Nl2sqlError, click.ClickException) as error:
        raise InputError(f"{error}\nYour text is kept in {draft}. {how_to_resume}") from error
    draft.unlink()
    if stored is None:
        notice("Nothing was changed.")
    return stored
