"""From the fused output of the networks to what the user asked for."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from softassay_models.arrays import Matrix, Vector
from softassay_models.numerics.scaling import Scaler

_LOG_MARGIN = 1.0  # an estimate from a log target stays below e times the largest assay


@dataclass(frozen=True)
class Concentration:
    """The networks learn z-scores of the target or its logarithm; estimates stay within `low` and `high`."""

    mean: float
    spread: float
    low: float
    high: float
    log: bool

    @classmethod
    def fit(cls, target: Vector, log: bool) -> Self:
        """Allow the target's range again on either side, but no negative estimate unless it has one."""
        values = np.log(target) if log else target
        scaler = Scaler.fit(values[:, None])
        least, most = float(values.min()), float(values.max())
        low, high = least - (most - least), most + (most - least)
        if log:
            high = min(high, most + _LOG_MARGIN)
        elif least >= 0:
            low = max(low, 0.0)
        return cls(float(scaler.mean[0]), float(scaler.spread[0]), low, high, log)

    def encode(self, target: Vector) -> Matrix:
        """Return the column that the networks learn."""
        return ((np.log(target) if self.log else target)[:, None] - self.mean) / (self.spread or 1.0)

    def decode(self, outputs: Matrix) -> Vector:
        """Return the estimates for network outputs (… × 1)."""
        values = np.minimum(np.maximum(outputs[..., 0] * self.spread + self.mean, self.low), self.high)
        return np.exp(values) if self.log else values


@dataclass(frozen=True)
class Probabilities:
    """A softmax of `outputs @ slopes + intercepts`."""

    slopes: Matrix
    intercepts: Matrix  # one row

    def decode(self, outputs: Matrix) -> Matrix:
        """Return the probability of each class (rows × classes)."""
        logits = outputs.dot(self.slopes) + self.intercepts
        return np.asarray(np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)))
