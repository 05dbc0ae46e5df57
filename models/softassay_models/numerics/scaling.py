"""Z-scores, and the test for a column that does not vary."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from softassay_models.arrays import Mask, Matrix, Vector

# A few thousand roundings, as a long sum leaves behind. No instrument resolves twelve digits.
_ROUNDING = 1e-12


def constant_columns(values: Matrix) -> Mask:
    """Mark the columns that vary by no more than rounding, relative to their own size.

    NaN is a gap, and a column of nothing but gaps is constant.
    """
    low = np.fmin.reduce(values, axis=0, initial=np.inf) / 2
    high = np.fmax.reduce(values, axis=0, initial=-np.inf) / 2
    varies: Mask = high - low > _ROUNDING * np.maximum(np.abs(low), np.abs(high))
    return ~varies


@dataclass(frozen=True)
class Scaler:
    """Z-scores. A column that was constant in training scores 0, whatever it holds later."""

    mean: Vector
    spread: Vector  # the standard deviation; 0 for a constant column
    gain: Vector  # 1 / spread; 0 for a constant column

    @classmethod
    def fit(cls, values: Matrix) -> Self:
        """Learn from finite values (rows × columns)."""
        # Dividing by a power of two is exact, and keeps the squares of huge and tiny values in range.
        size = np.ldexp(0.5, np.frexp(np.abs(values).max(axis=0))[1])
        scaled = values / size
        spread = np.where(constant_columns(values), 0.0, scaled.std(axis=0) * size)
        spread[spread < np.finfo(np.float64).tiny] = 0.0
        gain = np.divide(1.0, spread, out=np.zeros_like(spread), where=spread > 0)
        return cls(scaled.mean(axis=0) * size, spread, gain)

    def transform(self, values: Matrix) -> Matrix:
        """Return the z-scores."""
        return (values - self.mean) * self.gain

    def restore(self, scores: Matrix) -> Matrix:
        """Return the values that have these z-scores."""
        return scores * self.spread + self.mean
