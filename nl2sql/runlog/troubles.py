"""The questions that people asked, and which of them went badly."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from nl2sql.runlog.log import RunLog
from nl2sql.runlog.record import Answer

RECENT_RUNS = 5000
# These are about the data or the machine, so no example would end them.
_NOT_THE_QUERYS = frozenset(
    ["caveat", "truncated", "checks_skipped", "stale_copy", "totals_row", "marks_unread", "prompt_cut"]
)
Reason = Literal["no_answer", "wrong", "warned"]


class Trouble(BaseModel):
    run_id: str
    started: datetime
    question: str
    reason: Reason


@dataclass
class Asking:
    question: str
    trouble: Trouble | None
    is_vouched_for: bool
    rested_on: str | None
    """The text of the example behind the answer."""


def recent_askings(log: RunLog) -> Iterator[Asking]:
    """The newest first. Evaluations are left out, and so are runs that broke or were interrupted."""
    rows = log.read(
        """SELECT id, started, question, status, mark, record ->> '$.support', record ->> '$.rests_on.text',
               record ->> '$.findings', record ->> '$.warnings'
           FROM runs WHERE kind = 'ask' AND status != 'failed' ORDER BY number DESC LIMIT ?""",
        RECENT_RUNS,
    )
    for run_id, started, question, status, mark, support, rested_on, findings, warnings in rows:
        stored = (
            {"findings": json.loads(findings)} if findings else {"warnings": json.loads(warnings or "[]")}
        )
        shown = (finding for finding in Answer.model_validate(stored).findings if finding.severity != "hint")
        is_warned = mark is None and any(finding.code not in _NOT_THE_QUERYS for finding in shown)
        reason: Reason | None = "wrong" if mark == "wrong" else "warned" if is_warned else None
        if status == "no_answer":
            reason = "no_answer"
        trouble = (
            Trouble(run_id=run_id, started=started, question=question, reason=reason) if reason else None
        )
        yield Asking(question, trouble, mark == "right" or (support == "supported" and not mark), rested_on)
