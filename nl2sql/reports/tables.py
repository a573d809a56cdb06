"""An evaluation's figures as text, the same for the terminal and the page."""

from collections.abc import Callable
from functools import partial

from nl2sql.evaluation.calibration import BANDS
from nl2sql.evaluation.figures import Score
from nl2sql.evaluation.report import METRICS, Contender, Report, is_judged
from nl2sql.findings import Band

Table = tuple[list[str], list[list[str]]]


def metric_name(metric: str) -> str:
    return f"{METRICS[metric]} *" if is_judged(metric) else METRICS[metric]


def score_text(score: Score | None) -> str:
    if score is None:
        return ""
    low, high = score.interval
    unreadable = f", {score.unreadable:,} unreadable" if score.unreadable else ""
    return (
        f"{score.right:,}/{score.total:,} {score.accuracy:.0%} ({low * 100:.0f}–{high * 100:.0f}){unreadable}"
    )


def comparison(report: Report) -> Table:
    """A column for each contender."""

    def row(name: str, cell: Callable[[Contender], str]) -> list[str]:
        return [name, *map(cell, report.contenders)]

    def usage(layout: str) -> Callable[[Contender], str]:
        return lambda c: layout.format_map(dict(c.median_usage)) if c.median_usage else ""

    rows = [row("Overall", lambda c: score_text(c.overall))] if len(report.decided_by) > 1 else []
    rows += [
        [metric_name(m), *(score_text(c.metrics.get(m)) for c in report.contenders)] for m in report.metrics
    ]
    rows += [
        row("Won, lost to the first", lambda c: "" if c.won is None else f"+{c.won:,} −{c.lost:,}"),
        row("No answer", lambda c: f"{c.unanswered:,}"),
        row(
            "Supported and right",
            lambda c: f"{c.supported.right:,}/{c.supported.total:,}" if c.supported else "",
        ),
        *(row(f"Right at {band} confidence", partial(_in_band, band)) for band in BANDS),
        row("Confidence, AUROC", lambda c: _figure(c.calibration and c.calibration.auroc)),
        row("Calibration error", lambda c: _figure(c.calibration and c.calibration.error)),
        row("Median seconds", usage("{seconds:.1f}")),
        row("Median tokens read", usage("{evaluated_tokens:,}")),
        row("Median tokens written", usage("{generated_tokens:,}")),
    ]
    return ["", *(c.name for c in report.contenders)], [cells for cells in rows if any(cells[1:])]


def _in_band(band: Band, contender: Contender) -> str:
    return score_text(contender.calibration.bands.get(band)) if contender.calibration else ""


def _figure(value: object) -> str:
    return f"{value:.2f}" if isinstance(value, float) else ""


def notes(report: Report) -> list[str]:
    deciding = "; else ".join(METRICS[metric] for metric in report.decided_by)
    found = [f"In brackets, the 95% interval. Right and wrong are decided by: {deciding}."]
    if any(c.calibration and c.calibration.error is not None for c in report.contenders):
        found.append(
            "AUROC is how often a right answer had more confidence than a wrong one. Calibration error is "
            "how far the confidence was from the share that was right. Both are rough below 100 questions."
        )
    if report.judge_model:
        found.append(f"* A model's verdicts ({report.judge_model}), which may be wrong.")
    return found


def agreement(report: Report) -> Table:
    chance = {True: "yes", False: "no", None: "cannot tell"}
    columns = ["", "Verdicts", "Unreadable", "Precision", "Recall", "F1", "Kappa", "Beats chance"]
    return columns, [
        [
            *(metric_name(found.metric), f"{found.total:,}", f"{found.unreadable:,}"),
            *(_figure(one) or "–" for one in (found.precision, found.recall, found.f1, found.kappa)),
            chance[found.better_than_chance],
        ]
        for found in report.agreement
    ]
