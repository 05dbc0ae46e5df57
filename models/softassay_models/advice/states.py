"""A picked window as a state that a plant can wait for: a range for each of a few tags.

The past window itself will not come back. Ranges are added one by one, each time the one that leaves the
windows most like the pick, for as long as the state stays common enough to be met again.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from softassay_models.arrays import Mask, Matrix, Vector
from softassay_models.samples import Tag

_MOST_RANGES = 3  # as many as an operator will watch
# A range reaches over so much of the running time to either side of the pick.
_REACHES = (0.04, 0.08, 0.12, 0.18, 0.3)
_LEAST_SHARE, _FEWEST_WINDOWS = 0.03, 4  # a day in a month
_WORTH_A_RANGE = 1.1  # the factor by which a further range must raise the likeness


class TagRange(NamedTuple):
    """Both bounds belong to the range, and an open end is infinite. For a category they are its position."""

    tag: int
    low: float
    high: float


def within(ranges: Sequence[TagRange], values: Matrix) -> Mask:
    """Mark the rows that lie in every range. A gap lies in none."""
    inside = np.ones(len(values), bool)
    for tag, low, high in ranges:
        inside &= (values[:, tag] >= low) & (values[:, tag] <= high)
    return inside


def state_around(
    tags: Sequence[Tag], windows: Matrix, window: int, likeness: Vector, relevance: Vector
) -> list[TagRange]:
    """Describe one of the windows. Of tags that move together, the more relevant one is named."""
    options = [each for at, tag in enumerate(tags) for each in _ranges(at, tag, windows[:, at], window)]
    if not options:
        return []
    owners = np.array([each.tag for each in options])
    members = np.array([within([each], windows) for each in options])
    favour, fewest = relevance[owners] ** 0.15, max(_LEAST_SHARE * len(windows), _FEWEST_WINDOWS)
    chosen, reached = list[TagRange](), 0.0
    while len(chosen) < _MOST_RANGES:
        counts = members.sum(axis=1)
        means = members @ likeness / np.maximum(counts, 1)
        usable = counts >= fewest
        # One range is always given, be it of a rare category.
        usable = usable if usable.any() or chosen else counts == counts.max()
        best = int(np.where(usable, means * favour, -np.inf).argmax())
        if chosen and not (usable[best] and means[best] > _WORTH_A_RANGE * reached):
            break
        chosen.append(options[best])
        reached, members = max(means[best], 0.0), members & members[best] & (owners != owners[best])[:, None]
    return chosen


def _ranges(at: int, tag: Tag, column: Vector, window: int) -> list[TagRange]:
    value, known = float(column[window]), np.sort(column[~np.isnan(column)])
    if math.isnan(value) or known[0] == known[-1]:
        return []
    if tag.categories:
        return [TagRange(at, value, value)] if value >= 0 else []
    rank = (known.searchsorted(value) + known.searchsorted(value, "right")) / 2 / len(known)
    spread = float(np.ptp(np.quantile(known, [0.1, 0.9])) or np.ptp(known))
    digits = 1 - math.floor(math.log10(spread))
    ranges = []
    for reach in _REACHES:
        low, high = np.quantile(known, np.clip([rank - reach, rank + reach], 0, 1), method="nearest").tolist()
        # Rounded outwards, so that the words are the very test and the pick still passes it.
        low = -math.inf if low <= known[0] else _rounded(min(low, value), digits, -1)
        high = math.inf if high >= known[-1] else _rounded(max(high, value), digits, 1)
        ranges += [TagRange(at, low, high)] if math.isfinite(low) or math.isfinite(high) else []
    return ranges


def _rounded(value: float, digits: int, direction: int) -> float:
    near = round(value, digits)
    return near if direction * (near - value) >= 0 else round(near + direction * 10.0**-digits, digits)
