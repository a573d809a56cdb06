"""What a check finds. Warnings, retries and ranking all read these."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import BaseModel

Severity = Literal["fatal", "error", "warning", "hint"]
Band = Literal["high", "medium", "low"]
"""How sure an answer is."""


class Finding(BaseModel, frozen=True):
    code: str
    severity: Severity
    message: str

    @classmethod
    def fatal(cls, code: str, message: str) -> Self:
        """The query is never the answer."""
        return cls(code=code, severity="fatal", message=message)

    @classmethod
    def error(cls, code: str, message: str) -> Self:
        """The query is probably wrong. The model is told and tries again; if it stays, the user is told."""
        return cls(code=code, severity="error", message=message)

    @classmethod
    def warning(cls, code: str, message: str) -> Self:
        """The user is told. Another query would be no better."""
        return cls(code=code, severity="warning", message=message)

    @classmethod
    def hint(cls, code: str, message: str) -> Self:
        """Enough to look for a better query, but wrong too often to tell anyone."""
        return cls(code=code, severity="hint", message=message)


def shown(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity != "hint"]
