"""The report on estimates for rows that the model had not seen."""

from dataclasses import dataclass

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.samples import Label, nearest_allowed
from softassay_models.validation.intervals import Bounded, rows_needed
from softassay_models.validation.metrics import Scores, measure
from softassay_models.validation.skill import lack_of_skill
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
    Going forward the first of the `rows` are only learned from, and `scored` counts the others.
    `lines` reports on each line's own rows; its figures are None for a line of which none was scored.
    """

    rows: int
    labels: tuple[Label, ...] | None
    baselines: dict[str, Scores]
    skill: bool
    skill_reason: str | None
    interval: IntervalReport | None
    folds: Folds | None
    scored: int | None = None
    lines: "dict[str, Validation] | None" = None


def report(
    target: Vector,
    estimates: Bounded,
    baselines: dict[str, Matrix],
    *,
    unit: Indices,
    labels: tuple[Label, ...] | None,
    level: float,
    censored: Matrix | None = None,
    folds: Folds | None = None,
    results: tuple[Vector, Indices] | None = None,
) -> Validation:
    """Score the estimates and the baselines, of which the first is the constant one.

    `results` is as in `lack_of_skill`, and `censored` as in `Samples`.
    """
    reason = lack_of_skill(target, estimates.value, next(iter(baselines.values())), unit, results)
    return Validation(
        **vars(measure(target, estimates.value)),
        rows=len(target if results is None else results[0]),
        labels=labels,
        baselines={name: measure(target, value) for name, value in baselines.items()},
        skill=reason is None,
        skill_reason=reason,
        interval=None
        if labels
        else _interval(nearest_allowed(target, censored, estimates.value), estimates, level),
        folds=folds,
        scored=len(target),
    )


def unscored(rows: int, labels: tuple[Label, ...] | None, reason: str) -> Validation:
    """Report on rows that were only learned from."""
    return Validation(
        rows=rows,
        labels=labels,
        baselines={},
        skill=False,
        skill_reason=reason,
        interval=None,
        folds=None,
        scored=0,
    )


def _interval(target: Vector, estimates: Bounded, level: float) -> IntervalReport:
    _, lower, upper = estimates
    if lower is None or upper is None:
        reason = (
            f"A {100 * level:g}% interval needs at least {rows_needed(level)} held-out assays that are "
            "neither replicates of each other nor under a detection limit. "
            "Add assays, or fit with a lower level."
        )
        return IntervalReport(level, reason=reason)
    covered = (lower <= target) & (target <= upper)
    return IntervalReport(level, float(covered.mean()), float(np.mean(upper - lower)))
