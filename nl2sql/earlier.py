"""The answer that a follow-up or a correction starts from."""

from pydantic import BaseModel

from nl2sql.findings import Band


class Earlier(BaseModel):
    """A run keeps its own copy, so it can be audited after the earlier run is removed."""

    question: str
    """For a typed query, its explanation."""
    sql: str
    """As it was written. Empty if there was no answer."""
    answer: str = ""
    result_sha256: str | None = None
    band: Band | None = None
    doubt: str | None = None
    is_corrected: bool = False
    """Otherwise it is followed up."""
    said: str = ""
    """What the user said to it, if they used words."""
    first_sql: str = ""
    """Where one correction follows another, the query before the first of them."""
    said_before: list[str] = []
    """The words of those corrections."""

    @property
    def corrections(self) -> list[str]:
        """All that the user has said was wrong."""
        return [*self.said_before, *filter(None, [self.said])]
