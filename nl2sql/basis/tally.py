"""The counts themselves."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

# From this share of the rows on, what is left out is also warned of.
LARGE = 0.1


class Basis(BaseModel):
    """Each count is of rows, and is `None` where it is not known."""

    rows: int | None = None
    """Those that the figure rests on."""
    of: int | None = None
    """All those of their table."""
    missing: int | None = None
    """Left out because a value that is measured or filtered on is empty."""
    unmatched: int | None = None
    """Left out because a join finds no partner for them."""
    repeated: int | None = None
    """Counted again because a join finds several."""
    split_off: int | None = None
    """Left out, or counted apart, because they spell a value in another way."""
    cut: int | None = None
    """Those of the result that its LIMIT leaves out."""
    text: str = ""
    """All of this in words, with the columns and the values."""


@dataclass(frozen=True)
class LeftOut:
    kind: Literal["missing", "unmatched", "repeated", "split_off", "cut"]
    rows: int
    text: str
    code: str
    """That of its warning."""
    is_large: bool
