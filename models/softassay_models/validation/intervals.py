"""Cross-conformal intervals, calibrated on the errors of the outer folds.

An error is measured on the scale that suits the target (plain, or logarithmic where errors grow with
the level) and divided by `√(1 + slope·distance)`, the envelope's distance standing for what the model
does not know. The interval inverts that score at its conformal quantile.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.errors import FitError

# Per typical held-out distance. None is zero: an interval always widens away from the data.
_SLOPES = (0.05, 0.2, 1.0)
_SHIFTS = (1.0, 0.1, 0.01)  # of the mean assay
_EVIDENCE = 1.0  # the gain in log-likelihood for which a later, bolder shape is taken


class Bounded(NamedTuple):
    """Values or probabilities, with bounds where there is an interval."""

    value: Matrix
    lower: Vector | None
    upper: Vector | None


@dataclass(frozen=True)
class Calibration:
    """The squared half-width is `quantile²·(1 + slope·distance) + gap_cost·lost`, up to `widest²`.

    It applies to `log(value + shift)`, or to the value itself where `shift` is None.
    """

    shift: float | None
    slope: float
    quantile: float
    gap_cost: float
    widest: float
    nonnegative: bool

    def bounds(self, value: Vector, distance: Vector, lost: Vector | None = None) -> tuple[Vector, Vector]:
        """Return the interval of each estimate; `lost` is the share of importance in its gaps."""
        base, rate, widest, shift, zero, one = self._constants
        square = distance * rate + base
        half = np.minimum(np.sqrt(square if lost is None else square + self.gap_cost * lost), widest)
        if self.shift is None:
            lower, upper = value - half, value + half
        else:
            growth = np.expm1(half)
            rise = (value + shift) * growth
            lower, upper = value - rise / (growth + one), value + rise
        return np.maximum(lower, zero) if self.nonnegative else lower, upper

    @cached_property
    def _constants(self) -> tuple[Vector, ...]:
        """As arrays, because for one row numpy takes longer to convert a float than to use it."""
        base = self.quantile**2
        return tuple(np.array([base, base * self.slope, self.widest, self.shift or 0.0, 0.0, 1.0])[:, None])


def check_level(level: float) -> None:
    """Refuse what is no coverage level."""
    if not 0 < level < 1:
        raise FitError(f"The interval level must lie between 0 and 1, such as 0.9 for 90%, not {level}.")


def rows_needed(level: float) -> int:
    """Return the fewest rows n whose largest error is a bound at this level: n / (n + 1) ≥ level."""
    return math.ceil(level / (1 - level) - 1e-9)


def calibrate(target: Vector, value: Vector, distance: Vector, level: float, distinct: int) -> Calibration:
    """Calibrate on held-out rows, of which `distinct` are not replicates of each other."""
    nonnegative = bool(min(target.min(), value.min()) >= 0)
    shifts = [None, *(share * float(target.mean()) for share in _SHIFTS if nonnegative and target.any())]
    typical = max(float(np.median(distance)), 0.25)
    best = -math.inf
    for each_shift, each_slope in product(shifts, _SLOPES):
        spread = np.sqrt(1 + each_slope / typical * distance)
        errors = np.abs(_scaled(target, each_shift) - _scaled(value, each_shift)) / spread
        # Laplace likelihood of the assays, with the scale's Jacobian so that all shapes compare.
        stretch = spread if each_shift is None else spread * (target + each_shift)
        likelihood = -distinct * (math.log(errors.mean() + 1e-300) + float(np.log(stretch).mean()))
        if likelihood > best + _EVIDENCE:
            best, shift, slope, scores = likelihood, each_shift, each_slope / typical, errors

    share = min(1.0, math.ceil((distinct + 1) * level - 1e-9) / distinct)
    quantile = float(np.sort(scores)[math.ceil(share * len(scores) - 1e-9) - 1])
    # A tag that is gone takes its share of the estimate's variance with it.
    gap_cost = NormalDist().inv_cdf((1 + level) / 2) ** 2 * float(_scaled(value, shift).var())
    # An interval that spans every assay already says that nothing is known.
    widest = quantile + float(np.ptp(_scaled(np.concatenate([target, value]), shift)))
    return Calibration(shift, slope, quantile, gap_cost, widest, nonnegative)


def cross_bounds(
    target: Vector, value: Vector, distance: Vector, level: float, distinct: int, fold: Indices
) -> tuple[Vector, Vector]:
    """Bound each fold's rows by a calibration on the other folds, so that their coverage is a real test."""
    lower, upper = np.empty((2, len(target)))
    for each in np.unique(fold):
        own = fold == each
        others = max(1, round(distinct * (1 - own.mean())))
        calibration = calibrate(target[~own], value[~own], distance[~own], level, others)
        lower[own], upper[own] = calibration.bounds(value[own], distance[own])
    return lower, upper


def _scaled(values: Vector, shift: float | None) -> Vector:
    return values if shift is None else np.log(values + shift)
