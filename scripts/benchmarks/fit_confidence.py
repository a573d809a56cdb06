"""Fit the weights of the confidence to answers that are known to be right or wrong, and test them."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
from sklearn.linear_model import LogisticRegression

import nl2sql
from bench_accuracy import VERDICTS
from benchmark import share
from nl2sql.answering.confidence import WEIGHTS_FILE, Fit, Weights, band_of
from nl2sql.answering.signals import NEED_PROBABILITIES
from nl2sql.evaluation.calibration import Calibration, calibration


@dataclass
class Case:
    run: nl2sql.Run
    database: str
    is_newsroom: bool
    right: bool | None
    """None for a question that the data cannot answer. Those are not fitted on."""

    @property
    def model(self) -> str:
        return self.run.model.name

    @property
    def is_written(self) -> bool:
        return self.run.sql_source == "model"


Rated = list[tuple[Case, float]]


def cases_in(work: Path) -> Iterator[Case]:
    verdicts = json.loads((work / VERDICTS).read_text())
    for root in sorted(path.parent for path in work.glob("*/runs.db")):
        with nl2sql.open(root) as workspace:
            listed = [*workspace.runs(10_000, evaluations=True), *workspace.runs(10_000)]
            for summary in {one.question: one for one in reversed(listed)}.values():
                if "hesitation" in (run := workspace.audit(summary.run_id)).signals:
                    yield Case(run, root.name, bool(workspace.settings.sources), verdicts.get(run.question))


def fit(cases: list[Case], names: list[str]) -> Weights:
    signals = np.array([[case.run.signals[name] for name in names] for case in cases])
    right = np.array([case.right for case in cases])
    found = LogisticRegression(max_iter=1000).fit(signals, right)

    def by_name(values: np.ndarray) -> dict[str, float]:
        return dict(zip(names, values.round(2).tolist(), strict=True))

    usual = signals[right].mean(axis=0)
    return Weights(bias=round(found.intercept_[0], 2), weights=by_name(found.coef_[0]), usual=by_name(usual))


def held_out(tried: list[Case], fitted_on: list[Case], names: list[str]) -> Rated:
    """Each with the confidence from weights that saw nothing of its database."""
    databases = {case.database for case in tried}
    weights = {one: fit([case for case in fitted_on if case.database != one], names) for one in databases}
    return [(case, weights[case.database].chance(case.run.signals)) for case in tried]


def judged(rated: Rated, keep: Callable[[Case], bool] = lambda case: True) -> Calibration:
    kept = [(case, chance) for case, chance in rated if keep(case)]
    return calibration([(band_of(chance, case.run.findings), chance, case.right) for case, chance in kept])


def show(name: str, found: Calibration) -> None:
    bands = "; ".join(f"{band} {share(one.right, one.total)}" for band, one in found.bands.items())
    total = sum(one.total for one in found.bands.values())
    print(f"{name}: {total} answers, AUROC {found.auroc:.3f}, calibration error {found.error:.3f}; {bands}")


@click.command()
@click.argument("works", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--write", is_flag=True, help="Replace the weights that nl2sql uses.")
def main(works: list[Path], write: bool) -> None:
    """Each of WORKS is where `bench_accuracy.py --replay` kept one model's runs."""
    every = [case for work in works for case in cases_in(work)]
    cases = [case for case in every if case.right is not None]
    written, models = [case for case in cases if case.is_written], sorted({case.model for case in cases})
    names = list(cases[0].run.signals)
    fewer = [name for name in names if name not in NEED_PROBABILITIES]

    rated = held_out(cases, cases, names)
    show("Written by the model", judged(rated, lambda case: case.is_written))
    show("A starter's", judged(rated, lambda case: not case.is_written))
    measured = {}
    for model in models:
        own = [(case, chance) for case, chance in rated if case.model == model]
        measured[model] = {band: (one.right, one.total) for band, one in judged(own).bands.items()}
        show(f"{model}, all", judged(own))
        show("  written by it", judged(own, lambda case: case.is_written))
        show("  newsroom", judged(own, lambda case: case.is_newsroom))
        if others := [case for case in cases if case.model != model]:
            carried = held_out([case for case in written if case.model == model], others, names)
            show("  written by it, fitted on the other models alone", judged(carried))
    show("Without probabilities", judged(held_out(written, written, fewer)))
    show("By hesitation alone", judged(held_out(written, written, ["hesitation"])))
    unanswerable = held_out([case for case in every if case.right is None], cases, names)
    bands = Counter(band_of(chance, case.run.findings) for case, chance in unanswerable)
    print(f"Answers to questions that the data cannot answer: {dict(bands)}")

    found = Fit(
        with_probabilities=fit(cases, names), without_probabilities=fit(written, fewer), measured=measured
    )
    print(found.with_probabilities.weights)
    if write:
        WEIGHTS_FILE.write_text(found.model_dump_json(indent=2) + "\n")


if __name__ == "__main__":
    main()
