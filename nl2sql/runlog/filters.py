"""Which runs to list."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BeforeValidator

from nl2sql.documents import TypedByHand, any_case, read_date
from nl2sql.runlog.record import Status
from nl2sql.words import as_text, fold

_any_spelling = BeforeValidator(lambda given: read_date(given) if isinstance(given, str) else given)

_MOST_WORDS = 50
_CONDITIONS = {
    "status": "status = ?",
    "mark": "coalesce(mark, 'none') = ?",
    "example": "number IN (SELECT run FROM uses WHERE example = ?)",
    "since": "date(started, 'localtime') >= ?",
    "until": "date(started, 'localtime') <= ?",
    "containing": "instr(fold(question || char(10) || coalesce(sql, '')), ?)",
}


class Filter(TypedByHand):
    evaluations: bool = False
    status: Annotated[Status | None, any_case] = None
    mark: Annotated[Literal["right", "wrong", "none"] | None, any_case] = None
    example: str | None = None
    since: Annotated[date | None, _any_spelling] = None
    until: Annotated[date | None, _any_spelling] = None
    containing: str | None = None
    words: str | None = None
    """Each must be there, in any order."""

    def as_sql(self) -> tuple[str, list[str]]:
        given = {name: as_text(str(value)) for name, value in self if name in _CONDITIONS and value}
        if "containing" in given:
            given["containing"] = fold(given["containing"])
        kind = "kind = 'eval'" if self.evaluations else "kind != 'eval'"
        words = fold(as_text(self.words or "")).split()[:_MOST_WORDS]
        conditions = [kind, *(_CONDITIONS[name] for name in given), *[_CONDITIONS["containing"]] * len(words)]
        return " AND ".join(conditions), [*given.values(), *words]
