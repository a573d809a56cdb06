"""How sure nl2sql is of an answer, in plain words. They are the same wherever it is shown."""

from nl2sql.answering.confidence import fitted
from nl2sql.runlog.record import Run

_BANDS = {"high": "Likely right", "medium": "May be right", "low": "Likely wrong"}


def band_text(run: Run) -> str:
    """Empty once the user has said that it is wrong, as they know better."""
    return _BANDS[run.confidence_band] if run.confidence_band and run.mark != "wrong" else ""


def record_text(run: Run) -> str:
    """How such answers have fared. A share is given only where it was measured."""
    if not run.confidence_band:
        return ""
    if any(finding.code == "marked_wrong" for finding in run.findings):
        return "This query, or the one that it is made from, was marked wrong."
    if run.sql_source == "edited" and not run.rests_on:
        return "It is the earlier query, changed without the model."
    if run.earlier and run.sql_source == "model":
        return "How often this holds for follow-ups and corrections has not been measured."
    if not run.model:
        return "It has the query of one of your examples."
    measured = fitted().measured.get(run.model.name.lower(), {}) if run.confidence is not None else {}
    if run.confidence_band not in measured:
        return "How often such answers are right has not been measured for this model and these settings."
    right, total = measured[run.confidence_band]
    return f"In tests with this model, {right / total:.0%} of such answers were right."


def doubt_text(run: Run) -> str:
    if run.warnings == [run.doubt]:
        return "Main doubt: see the warning."
    return f"Main doubt: {run.doubt}" if run.doubt else ""
