"""From a row of inputs to the features that the networks read (steps 1 to 5 of the paper).

The features are a row's z-scores, its PLS scores, and its distance from the PLS subspace. Each network
reads them through its own gains, one for each feature. In the paper only PLS scores have a gain.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from softassay_models.arrays import Matrix, Vector
from softassay_models.numerics.pls import Pls, fit_pls
from softassay_models.numerics.scaling import Scaler

MAX_COMPONENTS = 30

Fence = Literal["none", "range", "bulk"]


@dataclass(frozen=True)
class Reduction:
    """Inputs are held between `low` and `high`. The distance is taken from the span of `plane`."""

    low: Vector
    high: Vector
    scaler: Scaler
    pls: Pls
    plane: Matrix

    @classmethod
    def fit(cls, inputs: Matrix, targets: Matrix, fence: Fence, components: int) -> Self:
        """Learn the limits, the scaling and up to `components` PLS components."""
        low, high = _limits(inputs, fence)
        held = inputs.clip(low, high)
        scaler = Scaler.fit(held)
        pls = fit_pls(scaler.transform(held), targets, components)
        # The leading components separate the classes; what they leave says how unusual a row is.
        return cls(low, high, scaler, pls, np.linalg.qr(pls.loadings[:, : max(1, targets.shape[1] - 1)])[0])

    def standardise(self, inputs: Matrix) -> Matrix:
        """Return the z-scores of the inputs, held within their limits."""
        return self.scaler.transform(np.minimum(np.maximum(inputs, self.low), self.high))

    def features(self, inputs: Matrix) -> Matrix:
        """Return the z-scores, the PLS scores and the distance, side by side."""
        standard = self.standardise(inputs)
        along = standard.dot(self.plane)
        distance = np.sqrt(np.abs(np.vecdot(standard, standard) - np.vecdot(along, along)))
        return np.concatenate((standard, standard.dot(self.pls.rotations), distance[:, None]), axis=1)

    def score_gains(self, count: int, whitening: float = 0.0) -> Vector:
        """Pass the first `count` scores, at their own spread (0), at equal spread (1) or between."""
        spread = self.pls.score_spread[:count]
        return self._gains(len(self.low), spread**-whitening, spread)

    def input_gains(self, count: int | None = None) -> Vector:
        """Pass the z-scores: alike, or by their importance in the projection (VIP) on `count` components."""
        varies = (self.scaler.gain > 0).astype(np.float64)
        if count is None or not self.pls.components:
            return self._gains(0, varies, varies)
        pls = self.pls
        explained = np.square(pls.target_loadings * pls.score_spread).sum(axis=0)[:count]
        directions = np.square(pls.rotations[:, :count])
        importance = np.sqrt(directions / directions.sum(axis=0) @ explained)
        return self._gains(0, varies * (importance / importance[varies > 0].mean() + 0.1), varies)

    def _gains(self, start: int, shape: Vector, spread: Vector) -> Vector:
        """Place gains among the features, scaled so that a typical row has length 1."""
        gains = np.zeros(len(self.low) + self.pls.components + 1)
        gains[start : start + len(shape)] = shape / (np.linalg.norm(shape * spread) or 1.0)
        return gains


def _limits(inputs: Matrix, fence: Fence) -> tuple[Vector, Vector]:
    """Allow a column's width again on either side: that of its range, or of its central nine tenths.

    Without a fence the limits lie so far out that they only keep the arithmetic finite.
    """
    low, high = inputs.min(axis=0), inputs.max(axis=0)
    if fence == "bulk":
        tail = int(0.05 * (len(inputs) - 1) + 0.5)
        lower, upper = np.sort(inputs, axis=0)[[tail, -1 - tail]]
        low, high = np.where(upper > lower, [lower, upper], [low, high])
    margin = (high - low) * (1e6 if fence == "none" else 1.0)
    return low - margin, high + margin
