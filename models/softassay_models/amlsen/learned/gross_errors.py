"""Targets so far from the rest that they may be slips: a lost decimal point, a zero for a missing assay.

A squared error lets one such row bend the whole model. But it may be a real excursion, so some kernels
are fitted with it and some without, and their held-out errors decide.
"""

import numpy as np

from softassay_models.arrays import Mask, Matrix, Vector

# In units of the distance from the first to the ninth decile, which is 2.56 standard deviations if normal.
_FENCE = 2.4


def suspect(target: Vector) -> Mask:
    """Mark the targets that lie far out."""
    lower, upper = _fences(target)
    return np.asarray((target < lower) | (target > upper))


def without_suspects(target: Vector, learned: int) -> Vector:
    """Hold suspect targets at the range of the others, as judged from the first `learned` alone."""
    lower, upper = _fences(target[:learned])
    far = (target < lower) | (target > upper)
    sound = target[:learned][~far[:learned]]
    return np.where(far, target.clip(sound.min(), sound.max()), target)


def _fences(target: Vector) -> tuple[float, float]:
    """A high concentration must lie far out in its logarithm too."""
    low, median, high = np.quantile(target, [0.1, 0.5, 0.9], method="nearest").tolist()
    if low == high:
        return -np.inf, np.inf
    lower, upper = median - _FENCE * (high - low), median + _FENCE * (high - low)
    if low >= 0:
        shift = 0.01 * high
        upper = max(upper, (median + shift) * ((high + shift) / (low + shift)) ** _FENCE - shift)
    return lower, upper


def unexplained(target: Vector, estimates: Matrix) -> Mask:
    """Mark the suspect targets to which no column of held-out estimates comes even halfway."""
    closest = np.abs(target[:, None] - estimates).min(axis=1)
    return np.asarray(suspect(target) & (closest > np.abs(target - np.median(target)) / 2))
