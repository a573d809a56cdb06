"""The techniques: traces whose names and values are slots. `techniques/README.md` lists the slots."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nl2sql.trace_file import read_traces

SLOT = re.compile(r"\{(\w+)(?:\.(\w+))?\}")
_FOLDER = Path(__file__).with_name("techniques")


@dataclass(frozen=True)
class Technique:
    name: str
    wordings: tuple[str, ...]
    sql: str
    tags: frozenset[str]

    @property
    def signs(self) -> frozenset[str]:
        """A question that it suits has one of these in its shape."""
        return frozenset(tag[3:].replace("-", " ") for tag in self.tags if tag.startswith("if-"))

    @property
    def whole_wordings(self) -> list[str]:
        """Those that say all that the first one does. The others only help to find it."""
        slots = [
            {slot[1] for slot in SLOT.finditer(one)} - {"thing", "things", "label", "name"}
            for one in self.wordings
        ]
        return [
            wording
            for wording, own in zip(self.wordings, slots, strict=True)
            if own == slots[0] and "{" in wording
        ]


@cache
def synonyms() -> dict[str, str]:
    """Each word of a line stands for the line's first."""
    lines = (_FOLDER / "synonyms.list").read_text("utf-8").splitlines()
    return {word: line.split()[0] for line in lines for word in line.split()}


@cache
def techniques() -> list[Technique]:
    """A trace's first tag is its name, and each line of its question is a wording."""
    traces = [
        located.trace
        for path in sorted(_FOLDER.glob("*.txt"))
        for located in read_traces(path.read_text("utf-8"), str(path))
    ]
    return [
        Technique(
            one.tags[0],
            tuple(one.question.splitlines()),
            " ".join((one.sql or "").split()),
            frozenset(one.tags[1:]),
        )
        for one in traces
    ]
