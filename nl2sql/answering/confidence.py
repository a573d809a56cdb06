"""How likely an answer is to be right. `scripts/benchmarks/fit_confidence.py` writes the weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from nl2sql.agent.transcript import Candidate
from nl2sql.answering.doubts import reason_for
from nl2sql.answering.signals import Signals, signals_of
from nl2sql.context import Context
from nl2sql.earlier import Earlier
from nl2sql.findings import Band, Finding, shown
from nl2sql.models.base import ModelIdentity
from nl2sql.settings import Settings

WEIGHTS_FILE = Path(__file__).with_name("confidence.json")
_HIGH, _MEDIUM = 0.85, 0.5
# These say what a figure covers. Any other warning keeps an answer out of the surest band.
_NO_FAULT = ("caveat", "truncated", "missing_values")

_INHERITED = "It builds on an answer that was in doubt. "


class Weights(BaseModel):
    """A logistic model."""

    bias: float
    weights: dict[str, float]
    usual: dict[str, float]
    """Each signal's mean among the right answers."""

    def chance(self, signals: Signals) -> float:
        odds = self.bias + sum(weight * signals[name] for name, weight in self.weights.items())
        return 1 / (1 + math.exp(-odds))

    def worst(self, signals: Signals) -> str | None:
        """Of the bad signs that are stronger than in a usual right answer, the one that costs the most."""
        excess = {
            name: signals[name] - self.usual[name] for name, weight in self.weights.items() if weight < 0
        }
        costs = {name: -self.weights[name] * more for name, more in excess.items() if more > 0}
        return max(costs, key=costs.__getitem__, default=None)


class Fit(BaseModel):
    with_probabilities: Weights
    without_probabilities: Weights
    measured: dict[str, dict[Band, tuple[int, int]]]
    """For each model that it is known to hold for, and each band: the right answers, and all."""

    def weights(self, signals: Signals) -> Weights:
        return self.with_probabilities if "hesitation" in signals else self.without_probabilities


@dataclass
class Confidence:
    band: Band
    doubt: str | None
    chance: float | None = None
    signals: Signals = field(default_factory=dict)


@cache
def fitted() -> Fit:
    return Fit.model_validate_json(WEIGHTS_FILE.read_bytes())


def chance_of(candidate: Candidate, others: Sequence[Candidate], context: Context) -> float:
    signals = signals_of(candidate, others, context)
    return fitted().weights(signals).chance(signals)


def band_of(chance: float, findings: Sequence[Finding]) -> Band:
    return "high" if chance >= _HIGH and not _faults(findings) else "medium" if chance >= _MEDIUM else "low"


def in_a_models_answer(
    chosen: Candidate, findings: Sequence[Finding], context: Context, model: ModelIdentity, settings: Settings
) -> Confidence:
    signals, faults = signals_of(chosen, chosen.others, context), _faults(findings)
    # The user knows better than the signals.
    if marked := [finding for finding in faults if finding.code == "marked_wrong"]:
        return Confidence("low", marked[0].message, signals=signals)
    weights = fitted().weights(signals)
    band = band_of(chance := weights.chance(signals), findings)
    doubt = None
    if band != "high":
        doubt = faults[0].message if faults else reason_for(weights.worst(signals), chosen, context)
    # Other settings draw other queries, so the signals would not mean what they did in the fit.
    is_as_fitted = model.name.lower() in fitted().measured and settings.effort == "normal"
    holds = is_as_fitted and not settings.temperature and "hesitation" in signals
    return Confidence(band, doubt, round(chance, 2) if holds else None, signals)


def in_an_examples_answer(findings: Sequence[Finding]) -> Confidence:
    """It is as right as the user's example, for which no figure can be given."""
    if not (faults := _faults(findings)):
        return Confidence("high", None)
    return Confidence("low" if _is_grave(faults[0]) else "medium", faults[0].message)


def in_a_revision(own: Confidence | None, findings: Sequence[Finding], earlier: Earlier) -> Confidence | None:
    """The weights were not fitted on these. `own` is None if the model did not write the query.

    A follow-up is no surer than the answer that it builds on. A user's own edit is like a typed query.
    """
    sure = [replace(own, chance=None)] if own else []
    sure += [in_an_examples_answer(findings)] if _faults(findings) and not own else []
    if earlier.band and not earlier.is_corrected:
        doubt = earlier.doubt and f"{_INHERITED}{earlier.doubt.removeprefix(_INHERITED)}"
        sure.append(Confidence(earlier.band, doubt))
    return min(sure, key=lambda one: ("low", "medium", "high").index(one.band), default=None)


def _faults(findings: Sequence[Finding]) -> list[Finding]:
    """The gravest first."""
    faults = (finding for finding in shown(findings) if finding.code not in _NO_FAULT)
    return sorted(faults, key=lambda finding: (not _is_grave(finding), finding.code == "rival_result"))


def _is_grave(finding: Finding) -> bool:
    return finding.severity == "error" or finding.code in ("marked_wrong", "guessed_change")
