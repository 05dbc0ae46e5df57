"""The report on estimates for rows that the model had not seen."""

from dataclasses import dataclass

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.samples import Label
from softassay_models.validation.intervals import Bounded, rows_needed
from softassay_models.validation.metrics import Scores, measure
from softassay_models.validation.skill import lack_of_skill, owed_to_drift
from softassay_models.validation.splitting import Folds


@dataclass(frozen=True)
class IntervalReport:
    """How the intervals did, or the `reason` why there are none."""

    level: float
    coverage: float | None = None
    mean_width: float | None = None
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Validation(Scores):
    """The model's scores beside those of the baselines on the same rows.

    `labels` order the confusion matrix. `folds` is None where a finished model was scored on other data.
    """

    rows: int
    labels: tuple[Label, ...] | None
    baselines: dict[str, Scores]
    skill: bool
    skill_reason: str | None
    interval: IntervalReport | None
    folds: Folds | None


def report(
    target: Vector,
    estimates: Bounded,
    baselines: dict[str, Matrix],
    *,
    unit: Indices,
    labels: tuple[Label, ...] | None,
    level: float,
    folds: Folds | None = None,
) -> Validation:
    """Score the estimates and the baselines, of which the first is the constant one."""
    reason = lack_of_skill(target, estimates.value, next(iter(baselines.values())), unit)
    if folds and folds.scheme in ("time", "row-order"):
        reason = reason or owed_to_drift(target, estimates.value, unit)
    return Validation(
        **vars(measure(target, estimates.value)),
        rows=len(target),
        labels=labels,
        baselines={name: measure(target, value) for name, value in baselines.items()},
        skill=reason is None,
        skill_reason=reason,
        interval=None if labels else _interval(target, estimates, level),
        folds=folds,
    )


def _interval(target: Vector, estimates: Bounded, level: float) -> IntervalReport:
    _, lower, upper = estimates
    if lower is None or upper is None:
        reason = (
            f"A {100 * level:g}% interval needs at least {rows_needed(level)} training rows that are not "
            "replicates of each other. Add assays, or fit with a lower level."
        )
        return IntervalReport(level, reason=reason)
    covered = (lower <= target) & (target <= upper)
    return IntervalReport(level, float(covered.mean()), float(np.mean(upper - lower)))
