"""What the outer folds predicted, kept so that any λ can be validated without a refit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.ensemble.pool import Candidate
from softassay_models.ensemble.tradeoff import xi
from softassay_models.validation.intervals import Bounded, Calibration, calibrate, cross_bounds, rows_needed
from softassay_models.validation.splitting import Folds


def contenders(candidates: Sequence[Candidate]) -> Indices:
    """Return the positions of the candidates that some λ might choose: those that no other dominates."""
    costs = np.array([(each.rmse, each.complexity) for each in candidates])
    no_worse = (costs[:, None] <= costs).all(axis=2)
    better = (costs[:, None] < costs).all(axis=2)
    return np.flatnonzero(~(better | np.triu(no_worse, 1)).any(axis=0))


@dataclass(frozen=True)
class FoldResult:
    """One fold's λ table, and for each of its `contenders` the predictions for the fold's held-out rows."""

    candidates: tuple[Candidate, ...]
    contenders: Indices
    predictions: tuple[Matrix, ...]

    def chosen(self, tradeoff: float) -> Matrix:
        """Return the predictions of the candidate that this fold, by its own figures, picks for λ."""
        return self.predictions[int(np.argmin(xi(self.candidates, tradeoff)[self.contenders]))]


@dataclass(frozen=True)
class HeldOut:
    """Every training row as seen by the fold that left it out, in the rows' own order.

    `distance` is to that fold's envelope. `distinct` counts the rows that are not replicates.
    """

    target: Vector
    times: Vector | None
    unit: Indices
    fold: Indices
    distance: Vector
    distinct: int
    folds: Folds
    baselines: dict[str, Matrix]
    results: tuple[FoldResult, ...]

    def calibration(self, tradeoff: float, level: float) -> Calibration | None:
        """Calibrate intervals on all rows; None for a classifier, or with too few rows for the level."""
        value = self._value(tradeoff)
        if not self._has_interval(value, level):
            return None
        return calibrate(self.target, value, self.distance, level, self.distinct)

    def estimates(self, tradeoff: float, level: float) -> Bounded:
        """Return each row's estimate, with bounds that were calibrated without its fold."""
        value = self._value(tradeoff)
        if not self._has_interval(value, level):
            return Bounded(value, None, None)
        return Bounded(
            value, *cross_bounds(self.target, value, self.distance, level, self.distinct, self.fold)
        )

    def _has_interval(self, value: Matrix, level: float) -> bool:
        return value.ndim == 1 and self.distinct >= rows_needed(level)

    def _value(self, tradeoff: float) -> Matrix:
        return in_row_order(self.fold, [result.chosen(tradeoff) for result in self.results])


def in_row_order(fold: Indices, parts: Sequence[Matrix]) -> Matrix:
    """Merge one array per fold into one for all rows."""
    return np.concatenate(parts)[np.argsort(np.argsort(fold, kind="stable"))]
