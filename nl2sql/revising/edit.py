"""One change to one clause of an explanation."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field, field_validator

from nl2sql.documents import validate

DROP = "drop"
EVERY_STEP = "every.filter"
ONCE = "each once"
NO_REPEATS = "without repeats"
COMPARISONS = {"is": "=", "is not": "!=", "over": ">", "at least": ">=", "under": "<", "at most": "<="}
SEARCHES = {"contains": "has", "does not contain": "lacks"}
GAPS = {"is empty": "IS NULL", "is not empty": "IS NOT NULL"}
FUNCTIONS = {"total": "SUM", "average": "AVG", "lowest": "MIN", "highest": "MAX"}
OF_TWO = ("minus", "divided by", "as a percentage of")
HOWS = {
    "filter": (*COMPARISONS, "between", *SEARCHES, *GAPS),
    "measure": ("value", "count", "count different", *FUNCTIONS, "median", "share", *OF_TWO, NO_REPEATS),
    "group": ("value", "year", "month", "decade"),
    "order": ("highest first", "lowest first"),
    "limit": (),
    "source": (ONCE, "matched by"),
}
"""By the kind of clause."""
MAX_VALUES = 200


class Edit(BaseModel, extra="forbid"):
    """What is left out stays as it is."""

    clause: str
    """The id of the clause to change, or a kind, such as `filter`, to add one."""
    how: str | None = None
    column: str | None = None
    """To filter or sort by a figure of the answer, the id of its clause."""
    other: str | None = None
    """A second column, to compare with, subtract or divide by."""
    values: list[str | int | float] = Field(default_factory=list, max_length=MAX_VALUES)

    @field_validator("clause", "how")
    @classmethod
    def _tidy(cls, given: str | None) -> str | None:
        return given and " ".join(given.lower().split())

    @field_validator("values", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | int | float) else given


def edits_from(drop: str | Sequence[str], edit: Edit | dict[str, Any] | None) -> list[Edit]:
    drops = [Edit(clause=clause, how=DROP) for clause in ([drop] if isinstance(drop, str) else drop or [])]
    return drops if edit is None else [*drops, validate(Edit, dict(edit), "The edit")]
