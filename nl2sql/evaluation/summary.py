"""From each question's verdicts to the figures of a report."""

from collections.abc import Iterator, Sequence
from statistics import median

from nl2sql.evaluation.calibration import calibration
from nl2sql.evaluation.figures import Agreement, agreement, score
from nl2sql.evaluation.plan import Plan
from nl2sql.evaluation.report import METRICS, Contender, LeftOut, Report, ScoredAnswer, is_judged
from nl2sql.runlog.record import Usage
from nl2sql.words import counted

EXECUTION_MATCH = "execution match"


def summarise(
    source: str,
    contenders: list[Contender],
    plan: Plan,
    judge_model: str | None,
    left_out: list[LeftOut],
    warnings: Sequence[str],
) -> Report:
    outcomes = [outcome for contender in contenders for outcome in contender.outcomes]
    deciding = {_decide(outcome, plan.metric) for outcome in outcomes}
    for contender in contenders:
        _add_figures(contender, contenders[0])
    metrics = [metric for metric in METRICS if any(metric in c.metrics for c in contenders)]
    agreements = list(_agreements(outcomes, metrics, plan.labels))
    return Report(
        source=source,
        questions=len(contenders[0].outcomes),
        metrics=metrics,
        decided_by=[metric for metric in METRICS if metric in deciding],
        judge_model=judge_model,
        contenders=contenders,
        agreement=agreements,
        left_out=left_out,
        warnings=[
            *warnings,
            *_outcome_warnings(contenders),
            *_judge_warnings(metrics, agreements, judge_model),
        ],
    )


def _decide(outcome: ScoredAnswer, wanted: str | None) -> str | None:
    """Set whether the outcome is right, and return the metric that said so."""
    metric = next((m for m in METRICS if m in outcome.verdicts and m.startswith(wanted or "")), None)
    outcome.right = bool(outcome.verdicts[metric]) if metric else None
    return metric


def _add_figures(contender: Contender, first: Contender) -> None:
    outcomes = contender.outcomes
    for metric in METRICS:
        if verdicts := [outcome.verdicts[metric] for outcome in outcomes if metric in outcome.verdicts]:
            contender.metrics[metric] = score(verdicts)
    contender.unanswered = sum(outcome.reason is not None for outcome in outcomes)
    if decided := [outcome for outcome in outcomes if outcome.right is not None]:
        contender.overall = score(outcome.right for outcome in decided)
        if contender is not first:
            pairs = [(own.right, other.right) for own, other in zip(outcomes, first.outcomes, strict=True)]
            contender.won, contender.lost = pairs.count((True, False)), pairs.count((False, True))
    if supported := [outcome.right for outcome in decided if outcome.support == "supported"]:
        contender.supported = score(supported)
    if judged := [(o.confidence_band, o.confidence, bool(o.right)) for o in decided if o.confidence_band]:
        contender.calibration = calibration(judged)
    if usages := [outcome.usage.model_dump() for outcome in outcomes if outcome.usage]:
        medians = {name: median(usage[name] for usage in usages) for name in Usage.model_fields}
        contender.median_usage = Usage.model_validate(
            {name: round(value, 2 if name == "seconds" else None) for name, value in medians.items()}
        )


def _agreements(
    outcomes: Sequence[ScoredAnswer], metrics: Sequence[str], labels: str | None
) -> Iterator[Agreement]:
    """Every metric against the user's labels. Without any, each judge against execution."""
    for metric in metrics:
        scored = [outcome for outcome in outcomes if metric in outcome.verdicts]
        if labels:
            yield agreement(metric, labels, [(o.verdicts[metric], bool(o.label)) for o in scored])
        # An answer that is missing or fails is wrong without asking, which is no credit to the judge.
        elif asked := [o for o in scored if metric in o.judge_replies and "set" in o.verdicts]:
            yield agreement(
                metric, EXECUTION_MATCH, [(o.verdicts[metric], bool(o.verdicts["set"])) for o in asked]
            )


def _outcome_warnings(contenders: Sequence[Contender]) -> Iterator[str]:
    first = contenders[0].outcomes
    if empty := sum(bool(o.gold and o.gold.columns and not o.gold.row_count) for o in first):
        yield f"For {counted(empty, 'question')} the gold query has no rows, so any empty result is right."
    for contender in contenders:
        if failed := [outcome for outcome in contender.outcomes if outcome.status == "failed"]:
            yield (
                f"{contender.name} failed on {counted(len(failed), 'question')}, counted as wrong and asked "
                f"again by --resume. The first: {failed[0].reason}"
            )


def _judge_warnings(
    metrics: Sequence[str], agreements: Sequence[Agreement], judge_model: str | None
) -> Iterator[str]:
    tested = {found.metric for found in agreements if found.better_than_chance is not None}
    if any(is_judged(metric) and metric not in tested for metric in metrics):
        yield (
            f"Nothing here tests {judge_model} as a judge, and a small model may be no better than chance. "
            "To test it, judge both right and wrong answers that have gold SQL or --labels."
        )
    for found in agreements:
        if is_judged(found.metric) and found.better_than_chance is False:
            yield (
                f"{METRICS[found.metric]}: on these {counted(found.total, 'verdict')}, {judge_model} "
                f"agrees with {found.against} no better than chance could. Do not rely on this figure."
            )
