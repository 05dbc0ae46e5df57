"""What the outer folds predicted, kept so that any λ can be validated without a refit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from softassay_models.arrays import Indices, Mask, Matrix, Vector
from softassay_models.ensemble.pool import Candidate
from softassay_models.ensemble.tradeoff import xi
from softassay_models.numerics.forward import rows_ahead
from softassay_models.samples import nearest_allowed
from softassay_models.validation.intervals import Bounded, Calibration, calibrate, rows_needed
from softassay_models.validation.splitting import Folds

_NARROWING_WEIGHT = 3  # what the inputs say of a long assay's error counts as much as so many short assays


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
    """The scored rows as seen by the fold that left them out, in the rows' own order.

    `distance` is to that fold's envelope. `distinct` counts the rows that are not replicates. Going forward,
    the `earlier` results (with `earlier_times`) come before these and are not scored, and each row was
    estimated from the first `known` of all. `censored` is as in `Samples`, and `lines` covers the earlier
    rows too. Of rows that are `long` assays, the inputs vary `narrowing` times as much as those of windows.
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
    known: Indices | None = None
    earlier: Vector = field(default_factory=lambda: np.zeros(0))
    earlier_times: Vector | None = None
    censored: Matrix | None = None
    lines: tuple[str, ...] | None = None
    long: Mask | None = None
    narrowing: float = 1.0

    def of_line(self, line: str) -> Self:
        """Return one line's rows, of which there may be none."""
        before, rows = np.split(every := np.array(self.lines) == line, [len(self.earlier)])
        results = tuple(
            replace(result, predictions=tuple(each[rows[self.fold == at]] for each in result.predictions))
            for at, result in enumerate(self.results)
        )
        by_row = ("target", "times", "unit", "fold", "distance", "censored", "long")
        taken = {name: each[rows] for name in by_row if (each := getattr(self, name)) is not None}
        return replace(
            self,
            **taken,
            distinct=round(self.distinct * float(rows.mean())),
            baselines={name: each[rows] for name, each in self.baselines.items()},
            results=results,
            known=None if self.known is None else np.flatnonzero(every).searchsorted(self.known[rows]),
            earlier=self.earlier[before],
            earlier_times=None if self.earlier_times is None else self.earlier_times[before],
            lines=None,
        )

    def value(self, tradeoff: float) -> Matrix:
        """Return each row's estimate, or its probabilities."""
        return in_row_order(self.fold, [result.chosen(tradeoff) for result in self.results])

    def bounds(self, calibration: Calibration, value: Vector) -> tuple[Vector, Vector]:
        """Return the intervals that this calibration gives the rows."""
        return calibration.bounds(value, self.distance, stretch=self._widths(calibration.narrowing))

    def calibration(self, tradeoff: float, level: float) -> Calibration | None:
        """Calibrate intervals on all rows; None for a classifier, or with too few rows for the level."""
        value = self.value(tradeoff)
        return (
            self._calibrate(value, np.ones(len(value), bool), level)
            if self._has_interval(value, level)
            else None
        )

    def estimates(self, tradeoff: float, level: float) -> Bounded:
        """Return each row's estimate, with bounds that were calibrated without its fold or a later one."""
        value = self.value(tradeoff)
        if not self._has_interval(value, level):
            return Bounded(value, None, None)
        lower, upper = np.empty((2, len(value)))
        for each in np.unique(self.fold):
            own = self.fold == each
            others = ~own if self.known is None else self.fold < each
            if self._distinct(others) < (1 if self.known is None else rows_needed(level)):
                # With so few misses to go by, the interval spans what had been seen.
                seen = np.append(
                    self.earlier, self.target[others] if len(self.earlier) + others.any() else self.target
                )
                lower[own], upper[own] = (
                    np.minimum(value[own], seen.min()),
                    np.maximum(value[own], seen.max()),
                )
            else:
                found = self.bounds(self._calibrate(value, others, level), value)
                lower[own], upper[own] = (bound[own] for bound in found)
        return Bounded(value, lower, upper)

    def results_known(self, later: Vector | None = None) -> tuple[Vector, Indices]:
        """Return all results in order, and how many were known to each scored row and each `later` one."""
        results = np.concatenate([self.earlier, self.target, np.zeros(0) if later is None else later])
        before = np.arange(len(self.earlier), len(results))
        known = np.maximum(before + 1 - rows_ahead(before), 0)
        if self.known is not None:
            known[: len(self.known)] = self.known
        return results, known

    @property
    def _measured(self) -> Mask:
        return np.ones(len(self.target), bool) if self.censored is None else np.isnan(self.censored[:, 0])

    def _distinct(self, rows: Mask) -> int:
        return round(self.distinct * np.count_nonzero(rows & self._measured) / max(len(rows), 1))

    def _has_interval(self, value: Matrix, level: float) -> bool:
        return value.ndim == 1 and self._distinct(self._measured) >= rows_needed(level)

    def _calibrate(self, value: Vector, rows: Mask, level: float) -> Calibration:
        """A censored result shows a miss only where the estimate breaks its bound; else it shows nothing.

        Were such rows counted as hits, the interval would be too narrow for the results that matter.
        """
        target = nearest_allowed(self.target, self.censored, value)
        telling = rows & self._measured if np.any(rows & self._measured) else rows
        distinct = max(1, self._distinct(rows))
        widths = self._widths(narrowing := self._narrowing(target - value, telling))
        found = calibrate(
            target[telling], value[telling], self.distance[telling], level, distinct, widths[telling]
        )
        found = replace(found, narrowing=narrowing)
        if np.array_equal(telling, rows):
            return found
        errors = np.abs(found.scaled(target) - found.scaled(value)) / np.sqrt(1 + found.slope * self.distance)
        quantile = max(found.quantile, float(np.quantile((errors / widths)[rows], level, method="higher")))
        return replace(found, quantile=quantile, widest=found.widest + quantile - found.quantile)

    def _widths(self, narrowing: float) -> Vector:
        return np.ones(len(self.target)) if self.long is None else np.where(self.long, narrowing, 1.0)

    def _narrowing(self, errors: Vector, rows: Mask) -> float:
        """Return a long assay's error over a window's.

        A model's errors average out as its inputs do, but the lab's do not. Short assays show by how much.
        """
        if self.long is None:
            return 1.0
        long, short = errors[rows & self.long], errors[rows & ~self.long]
        if not (long.any() and short.any()):
            return self.narrowing
        seen = np.clip(np.abs(long).mean() / np.abs(short).mean(), self.narrowing, 1.0)
        trust = (pairs := min(len(long), len(short))) / (pairs + _NARROWING_WEIGHT)
        return float(seen**trust * self.narrowing ** (1 - trust))


def in_row_order(fold: Indices, parts: Sequence[Matrix]) -> Matrix:
    """Merge one array per fold into one for all rows."""
    return np.concatenate(parts)[np.argsort(np.argsort(fold, kind="stable"))]
