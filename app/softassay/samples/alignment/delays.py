"""Suggest a tag's delay only where chance cannot explain it.

The best of many delays for each of many tags fits the assays by luck, and validation on the same assays
would report that luck as skill. So a delay must pass a test that allows for every tag and delay tried, and
must be found again with each fifth of the assays held out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from softassay_models.arrays import Matrix, Vector

FEWEST_ASSAYS = 15
_CANDIDATES = 24
_FALSE_ALARMS = 0.05
_BLOCKS = 5


@dataclass(frozen=True)
class DelaySearch:
    """The assays in time order, the longest delay to try, and the number of tags that are searched."""

    target: Vector
    longest: float
    tags: int

    def suggest(self, means_at: Callable[[float], Vector], step: float) -> float:
        """The delay of a tag logged every `step` seconds, given its window means at any delay; or 0."""
        spacing = step * np.ceil(self.longest / _CANDIDATES / step)
        coarse = np.arange(0, self.longest + spacing / 2, spacing)
        ranks = self._ranks(means_at, coarse)
        if ranks is None:
            return 0.0
        best = _strongest(ranks)
        blocks = np.array_split(np.arange(ranks.shape[1]), _BLOCKS)
        if (
            best == 0
            or _chance(ranks[best], ranks[0], ranks[-1]) > _FALSE_ALARMS / (self.tags * (len(coarse) - 1))
            or any(abs(_strongest(np.delete(ranks, block, axis=1)) - best) > 1 for block in blocks)
        ):
            return 0.0
        fine = np.unique(np.rint((coarse[best] + np.linspace(-spacing, spacing, 31)) / step)) * step
        fine = fine[fine <= max(self.longest, coarse[best])]
        ranks = self._ranks(means_at, fine)
        return float(coarse[best] if ranks is None else fine[_strongest(ranks)])

    def _ranks(self, means_at: Callable[[float], Vector], delays: Vector) -> Matrix | None:
        """A row for each delay and a last one for the target, over the assays that all of them cover."""
        rows = np.array([*map(means_at, delays), self.target])
        rows = rows[:, ~np.isnan(rows).any(axis=0)]
        if rows.shape[1] < FEWEST_ASSAYS:
            return None
        # Single precision ties the means that differ only by rounding.
        return stats.rankdata(
            (rows / (np.abs(rows).max(axis=1, keepdims=True) + 1e-300)).astype("f4"), axis=1
        )


def _unit(rows: Matrix) -> Matrix:
    centred = rows - rows.mean(axis=-1, keepdims=True)
    unit: Matrix = centred / np.maximum(np.linalg.norm(centred, axis=-1, keepdims=True), 1e-9)
    return unit


def _strongest(ranks: Matrix) -> int:
    unit = _unit(ranks)
    return int(np.abs(unit[:-1] @ unit[-1]).argmax())


def _chance(delayed: Vector, prompt: Vector, target: Vector) -> float:
    """The p-value of what the delayed means add to the undelayed ones (a partial correlation)."""
    base = _unit(prompt)
    gain, rest = (_unit(each - base * (base @ each)) for each in (_unit(delayed), _unit(target)))
    # Neighbouring assays of a drifting plant are not independent: Bartlett's effective count.
    memory = max(0.0, float(gain[1:] @ gain[:-1]) * float(rest[1:] @ rest[:-1]))
    freedom = max(len(target) * (1 - memory) / (1 + memory) - 3, 1.0)
    share = min(float(gain @ rest) ** 2, 1 - 1e-12)
    return float(2 * stats.t.sf(np.sqrt(freedom * share / (1 - share)), freedom))
