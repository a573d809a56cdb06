"""An example: a trace with a name."""

import re
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from nl2sql.sql.dialect import Dialect
from nl2sql.trace import Trace
from nl2sql.trace_file import read_trace
from nl2sql.words import fold

UNREVIEWED = "unreviewed"
"""The tag of an example that another tool may have stored without anyone looking at it."""
EXAMPLE_CHANGED = "Someone changed this example after you opened it, so it was left as it is."
BUILTIN = "builtin:"
STARTER = "starter:"
BUILTIN_FOLDER = Path(__file__).with_name("builtin")

Bearing = Literal["word", "meaning", "subject"]


class Example(BaseModel):
    id: str
    question: str
    sql: str | None
    tags: list[str]
    pinned: bool
    text: str
    """The trace file, exactly."""
    column_types: dict[str, str] = Field(default_factory=dict)
    """As its header gives them."""
    warnings: list[str] = Field(default_factory=list)
    """Why it makes no answer `supported` any more, and how to end that."""

    @property
    def trace(self) -> Trace:
        return read_trace(self.text, self.id).trace

    def reads_as(self, text: str | None) -> bool:
        """Whether it is this earlier text of it, apart from its header, comments and blank lines."""
        return text is not None and _body(text) == _body(self.text)

    @property
    def is_builtin(self) -> bool:
        return self.id.startswith(BUILTIN)

    @property
    def is_own(self) -> bool:
        """Whether the user stored it."""
        return not self.id.startswith((BUILTIN, STARTER))


class Match(Example):
    similarity: float | None
    """The cosine of the two questions. `None` where the retrieval mode compares nothing."""
    fit: float | None = None
    """Only for a starter: how well its technique and columns fit the question. About 1.2 is a sure fit."""
    lesson: Bearing | None = None
    """Only for a lesson: the question uses its taught word, one of like meaning, or its subject."""


def _body(text: str) -> list[str]:
    from_question = re.split(r"(?im)^question\b", text, maxsplit=1)[-1]
    return re.sub(r"(?m)^#.*", "", from_question).split()


def question_key(question: str) -> str:
    """One spelling for questions that differ only in spacing, case, curly quotes or the closing mark."""
    text = re.sub("[“”]", '"', fold(question)).rstrip("?.! \t\r\n")
    return " ".join(re.findall(r"\w+|\S", text))


def read_example(example_id: str, text: str, source: str) -> Example:
    trace = read_trace(text, source).trace
    return Example(
        id=example_id,
        question=trace.question,
        sql=trace.sql,
        tags=trace.tags,
        pinned=trace.pinned,
        text=text,
        column_types=trace.column_types,
    )


def read_builtin(path: Path, dialect: Dialect) -> str:
    text = path.read_text("utf-8")
    for piece, other in dialect.example_changes.items():
        text = text.replace(piece, other)
    return text


@cache
def builtin_examples(dialect: Dialect) -> list[Example]:
    paths = sorted(BUILTIN_FOLDER.glob("*.txt"))
    return [read_example(BUILTIN + path.stem, read_builtin(path, dialect), str(path)) for path in paths]
