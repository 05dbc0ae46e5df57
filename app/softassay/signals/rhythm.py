"""Learn from a process log how often a tag reports and how long it ordinarily rests."""

import numpy as np

from softassay.signals.rests import same_reading
from softassay_models.arrays import Mask, Vector

_SHORTEST_HOLD = 60.0
_FEWEST_CHANGES = 10


def is_sparse(known: Mask) -> bool:
    """Whether most readings stand alone among empty cells, as a slow analyser's do in a minute log."""
    count = np.count_nonzero(known)
    return bool(count >= 10 and np.count_nonzero(known[:-1] & known[1:]) < count / 3)


def rhythm(times: Vector, window: float) -> tuple[float, float]:
    """The usual seconds between readings at these sorted times, and a hold that suits them.

    A regular log may miss two readings before it has a hole. A log that records only changes is silent
    for much longer than its usual step, so its hold covers nearly all the silences that it shows.
    """
    steps = np.diff(times)
    steps = steps[steps > 0]
    if not len(steps):
        return window, window
    usual, long, longest = np.quantile(steps[:: len(steps) // 20_000 + 1], [0.5, 0.9, 0.995], method="lower")
    hold = 3 * usual if long <= 3 * usual else min(longest, 10 * long)
    return float(usual), float(max(hold, min(_SHORTEST_HOLD, window)))


def frozen_after(readings: Vector, step: float) -> float | None:
    """How long an unchanged value is beyond the tag's habit; None for a tag that normally rests."""
    repeats = same_reading(readings[1:], readings[:-1])
    changes = len(repeats) - np.count_nonzero(repeats)
    if changes < _FEWEST_CHANGES:
        return None
    edges = np.flatnonzero(np.diff(repeats, prepend=False, append=False))
    rests = np.sort(edges[1::2] - edges[::2] + 1)  # in readings
    if rests[rests > 20].sum() > len(readings) / 4:
        return None
    # The two longest rests of a lively tag are more likely faults or stops than its habit.
    ordinary = rests[:-2] if changes > 100 else rests
    return max(3 * step * float(ordinary.max(initial=2)), min(30 * step, 900.0))
