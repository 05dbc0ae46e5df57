"""Ramps, each between two neighbouring quantiles of one input: a sum of them can follow any threshold."""

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector

_LEAST_RISE = 1e-9  # standard deviations: quantiles that are any closer are one value, but for rounding


def quantile_ramps(scores: Matrix, each: int, most: int) -> tuple[Indices, Vector, Vector]:
    """Return each ramp's input, and the z-scores at which it starts and ends.

    An input has up to `each` ramps, and fewer where all inputs together would have more than `most`.
    """
    steps = int(np.clip(most // scores.shape[1], 1, each))
    knots = np.sort(scores, axis=0)[np.linspace(0, len(scores) - 1, steps + 1).round().astype(np.intp)].T
    inputs, step = np.nonzero(np.diff(knots) > _LEAST_RISE)
    return inputs, knots[inputs, step], knots[inputs, step + 1]
