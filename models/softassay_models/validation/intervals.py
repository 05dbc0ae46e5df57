"""Cross-conformal intervals, calibrated on the errors of the outer folds.

An error is measured on the scale that suits the target (plain, or logarithmic where errors grow with
the level) and divided by `√(1 + slope·distance)`, the envelope's distance standing for what the model
does not know. The interval inverts that score at its conformal quantile.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from softassay_models.arrays import Matrix, Vector
from softassay_models.errors import FitError
from softassay_models.numerics.forward import rows_ahead, spacing

# Per typical held-out distance. None is zero: an interval always widens away from the data.
_SLOPES = (0.05, 0.2, 1.0)
_SHIFTS = (1.0, 0.1, 0.01)  # of the mean assay
_EVIDENCE = 1.0  # the gain in log-likelihood for which a later, bolder shape is taken
# Assays cannot show a drift that is slower than their own span. Left alone for as long again, any plant is
# taken to add this share to an error's variance.
_UNSEEN_DRIFT = 0.5
_MOST_DRIFT = 8.0  # three times the width: farther than that, no drift can be foreseen
_MOST_STRETCH = 4.0  # of an interval that spans every assay; it keeps a logarithm's bounds finite


class Bounded(NamedTuple):
    """Values or probabilities, with bounds where there is an interval."""

    value: Matrix
    lower: Vector | None
    upper: Vector | None


@dataclass(frozen=True)
class Calibration:
    """The squared half-width is `quantile²·(1 + slope·distance) + gap_cost·lost`, up to `widest²`.

    It applies to `log(value + shift)`, or to the value itself where `shift` is None. The interval of a
    long assay's mean is `narrowing` times as wide.
    """

    shift: float | None
    slope: float
    quantile: float
    gap_cost: float
    widest: float
    nonnegative: bool
    narrowing: float = 1.0

    def widened(self, variance: float, level: float) -> Self:
        """Allow for a further error of this variance."""
        quantile = math.sqrt(self.quantile**2 + squared_half_width(variance, level))
        return replace(self, quantile=quantile, widest=self.widest + quantile - self.quantile)

    def bounds(
        self,
        value: Vector,
        distance: Vector,
        lost: Vector | None = None,
        added: Vector | None = None,
        stretch: Vector | float | None = None,
    ) -> tuple[Vector, Vector]:
        """Return the interval of each estimate; `lost` is the share of importance in its gaps.

        The squared half-width gains `added`, and the half-width is then multiplied by `stretch`.
        """
        base, rate, widest, shift, zero, one = self._constants
        square = distance * rate + base
        if lost is not None:
            square += self.gap_cost * lost
        half = np.minimum(np.sqrt(square if added is None else square + added), widest)
        if stretch is not None:
            half = np.minimum(half * stretch, widest * _MOST_STRETCH)
        if self.shift is None:
            lower, upper = value - half, value + half
        else:
            growth = np.expm1(half)
            rise = (value + shift) * growth
            lower, upper = value - rise / (growth + one), value + rise
        return np.maximum(lower, zero) if self.nonnegative else lower, upper

    def scaled(self, values: Vector) -> Vector:
        """Return values on the scale on which errors are measured."""
        return _scaled(values, self.shift)

    @cached_property
    def _constants(self) -> tuple[Vector, ...]:
        """As arrays, because for one row numpy takes longer to convert a float than to use it."""
        base = self.quantile**2
        return tuple(np.array([base, base * self.slope, self.widest, self.shift or 0.0, 0.0, 1.0])[:, None])


@dataclass(frozen=True)
class Ageing:
    """How an error grows with the time since the `last` assay, in seconds.

    Past the `usual` time, which validation has met, its variance gains `rate` of itself a second, up to
    `most`.
    """

    last: float
    usual: float
    rate: float
    most: float

    @classmethod
    def of(cls, times: Vector, rate: float = 0.0, most: float = 0.0) -> Self:
        """Bound the drift that a fit has found in assays at these times."""
        usual = spacing(times) * float(rows_ahead(np.array(len(times))))
        unseen = _UNSEEN_DRIFT / max(float(np.ptp(times)), usual)
        return cls(float(times[-1]), usual, max(rate, unseen), min(max(most, _UNSEEN_DRIFT), _MOST_DRIFT))

    def widening(self, time: Vector | float, later_assay: float | None) -> Vector | float:
        """Return the factor on an interval at this time."""
        overdue = time - max(self.last, later_assay or self.last) - self.usual
        if isinstance(overdue, float):
            return math.sqrt(1 + min(max(overdue * self.rate, 0.0), self.most))
        return np.sqrt(1 + np.clip(overdue * self.rate, 0.0, self.most))


def check_level(level: float) -> None:
    """Refuse what is no coverage level."""
    if not 0 < level < 1:
        raise FitError(f"The interval level must lie between 0 and 1, such as 0.9 for 90%, not {level}.")


def rows_needed(level: float) -> int:
    """Return the fewest rows n whose largest error is a bound at this level: n / (n + 1) ≥ level."""
    return math.ceil(level / (1 - level) - 1e-9)


def squared_half_width(variance: float, level: float) -> float:
    """Return the squared half-width of the interval for a normal error."""
    return NormalDist().inv_cdf((1 + level) / 2) ** 2 * variance


def calibrate(
    target: Vector, value: Vector, distance: Vector, level: float, distinct: int, widths: Vector | float = 1.0
) -> Calibration:
    """Calibrate on held-out rows, of which `distinct` are no replicates. `widths` scales their intervals."""
    nonnegative = bool(min(target.min(), value.min()) >= 0)
    shifts = [None, *(share * float(target.mean()) for share in _SHIFTS if nonnegative and target.any())]
    typical = max(float(np.median(distance)), 0.25)
    best = -math.inf
    for each_shift, each_slope in product(shifts, _SLOPES):
        spread = widths * np.sqrt(1 + each_slope / typical * distance)
        errors = np.abs(_scaled(target, each_shift) - _scaled(value, each_shift)) / spread
        # Laplace likelihood of the assays, with the scale's Jacobian so that all shapes compare.
        stretch = spread if each_shift is None else spread * (target + each_shift)
        likelihood = -distinct * (math.log(errors.mean() + 1e-300) + float(np.log(stretch).mean()))
        if likelihood > best + _EVIDENCE:
            best, shift, slope, scores = likelihood, each_shift, each_slope / typical, errors

    share = min(1.0, math.ceil((distinct + 1) * level - 1e-9) / distinct)
    quantile = float(np.sort(scores)[math.ceil(share * len(scores) - 1e-9) - 1])
    # A tag that is gone takes its share of the estimate's variance with it.
    gap_cost = squared_half_width(float(_scaled(value, shift).var()), level)
    # An interval that spans every assay already says that nothing is known.
    widest = quantile + float(np.ptp(_scaled(np.concatenate([target, value]), shift)))
    return Calibration(shift, slope, quantile, gap_cost, widest, nonnegative)


def _scaled(values: Vector, shift: float | None) -> Vector:
    return values if shift is None else np.log(np.maximum(values, 0.0) + shift)
