"""Stand-ins for results that are only bounds, such as `<0.02`: what the inputs lead one to expect of them.

This is a Tobit regression with a ridge, fitted by expectation maximisation. Each round replaces a bound by
the mean of a normal distribution cut off at it. The distribution's centre is the row's leave-one-out
estimate, so that no stand-in confirms itself.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_ndtr

from softassay_models.arrays import Matrix, Vector
from softassay_models.numerics.scaling import Scaler

_ROUNDS = 20
_RIDGES = np.logspace(-1, 2, 7)  # in units of the number of inputs


@dataclass(frozen=True)
class Tobit:
    """A linear model of the target, or of its logarithm, with errors of this `spread`."""

    scaler: Scaler
    slopes: Vector
    mean: float
    spread: float
    log: bool

    @classmethod
    def fit(cls, inputs: Matrix, target: Vector, censored: Matrix) -> Self:
        """Learn from rows of which some are `censored`, as in `Samples`."""
        scaler, bounded = Scaler.fit(inputs), ~np.isnan(censored[:, 0])
        bound, side = _bound_and_side(censored[bounded])
        log = bool(min(target[~bounded].min(initial=1.0), bound.min(initial=1.0)) > 0)
        values = target.copy()
        values[bounded] = bound
        values = np.log(values) if log else values
        bound, hidden = values[bounded], np.zeros(len(values))

        left, singular, right = np.linalg.svd(scaler.transform(inputs), full_matrices=False)
        kept = singular[:, None] ** 2 / (singular[:, None] ** 2 + _RIDGES * inputs.shape[1] / 10)
        free = np.maximum(1 - np.square(left) @ kept - 1 / len(values), 1e-6)
        for _ in range(_ROUNDS):
            centred = values - values.mean()
            along = centred @ left
            errors = (centred[:, None] - left @ (kept * along[:, None])) / free
            best = int(np.square(errors).sum(axis=0).argmin())
            spread = max(float(np.sqrt(np.mean(errors[:, best] ** 2 + hidden))), 1e-12)
            centres = (values - errors[:, best])[bounded]
            values[bounded], hidden[bounded] = _cut_off(centres, spread, bound, side)
        slopes = (along * kept[:, best] / np.maximum(singular, 1e-12)) @ right
        return cls(scaler, slopes, float(values.mean()), spread, log)

    def fill(self, inputs: Matrix, target: Vector, censored: Matrix) -> Vector:
        """Return the target, with what is to be expected in place of each censored result."""
        bound, side = _bound_and_side(censored)
        rows = bound > 0 if self.log else ~np.isnan(bound)
        centres = self.scaler.transform(inputs[rows]) @ self.slopes + self.mean
        edge = np.log(bound[rows]) if self.log else bound[rows]
        # However far out the inputs lie, a bound says nothing of values many spreads beyond it.
        centres = centres.clip(edge - 4 * self.spread, edge + 4 * self.spread)
        expected = _cut_off(centres, self.spread, edge, side[rows])[0]
        filled = target.copy()
        filled[rows] = np.exp(expected) if self.log else expected
        return np.maximum(filled, 0.0, where=target >= 0, out=filled)


def _bound_and_side(censored: Matrix) -> tuple[Vector, Vector]:
    """Return each bound, and +1 where the true value lies above it or −1 where below."""
    above = np.isposinf(censored[:, 1])
    return np.where(above, censored[:, 0], censored[:, 1]), np.where(above, 1.0, -1.0)


def _cut_off(centres: Vector, spread: float, bound: Vector, side: Vector) -> tuple[Vector, Vector]:
    """Return the mean and variance of normal distributions, given that a value lies beyond the bound."""
    inside = (side * (centres - bound) / spread).clip(-30.0, None)
    pull = np.exp(-(inside**2) / 2 - log_ndtr(inside)) / np.sqrt(2 * np.pi)
    return bound + side * spread * (inside + pull), spread**2 * (1 - pull * (pull + inside))
