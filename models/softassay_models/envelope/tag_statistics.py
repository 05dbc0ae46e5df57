"""What each tag looked like in training, and the gross limits beyond which it is an excursion."""

from dataclasses import dataclass

import numpy as np

from softassay_models.arrays import Matrix, Vector
from softassay_models.numerics.scaling import Scaler
from softassay_models.samples import Tag

# How far a limit lies beyond the training range, in standard deviations: farther on a long-tailed side.
_LEAST_MARGIN, _MOST_MARGIN, _MARGIN_PER_TAIL = 2.0, 5.0, 1.5


@dataclass(frozen=True, slots=True)
class TagStatistics:
    """A number has `min` to `spread`; a categorical tag has `shares`, and positions as limits."""

    name: str
    missing: int
    low: float
    high: float
    min: float | None = None
    max: float | None = None
    mean: float | None = None
    spread: float | None = None
    shares: dict[str, float] | None = None


def describe(tags: tuple[Tag, ...], values: Matrix) -> tuple[TagStatistics, ...]:
    """Summarise each column of rows × tags, leaving out its gaps."""
    return tuple(_describe(tag, column) for tag, column in zip(tags, values.T, strict=True))


def _describe(tag: Tag, column: Vector) -> TagStatistics:
    known = np.sort(column[~np.isnan(column)])
    missing = len(column) - len(known)
    if tag.categories:
        counts = np.bincount(known.astype(np.intp), minlength=len(tag.categories))
        shares = dict(zip(tag.categories, (counts / max(1, len(known))).tolist(), strict=True))
        return TagStatistics(tag.name, missing, 0.0, len(tag.categories) - 1.0, shares=shares)
    if not len(known):
        return TagStatistics(tag.name, missing, 0.0, 0.0)

    scaler = Scaler.fit(known[:, None])
    mean, spread = float(scaler.mean[0]), float(scaler.spread[0])
    least, most, tenth = float(known[0]), float(known[-1]), len(known) // 10

    def margin(tail: float) -> float:
        rounding = 1e-9 * abs(mean)
        return max(rounding, min(_LEAST_MARGIN * spread + _MARGIN_PER_TAIL * tail, _MOST_MARGIN * spread))

    low = least - margin(float(known[tenth]) - least)
    high = most + margin(most - float(known[-1 - tenth]))
    return TagStatistics(tag.name, missing, low, high, least, most, mean, spread)
