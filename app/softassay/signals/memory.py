"""A tag's past: its means over bands of time before the window, and the buckets that hold it live.

The bands' edges lie on a fixed grid of time, so that they are sums of whole buckets. Readings are summed
into a bucket once, and the past changes only when the window's end passes a line of the grid.
"""

import math

import numpy as np

from softassay.signals.log import Log, Splice, spread
from softassay.signals.window import Averages, integrate
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.samples import BAND_EDGES

# The past then lags the window by at most a twelfth of its length, and usual windows give round buckets.
BUCKETS_PER_WINDOW = 12
# The names of the companions in which an aligned table keeps each tag's bands, the latest first.
PAST_ROLES = tuple(f"past {edge}" for edge in BAND_EDGES[1:])
_ALL = slice(None)


def bucket_of(times: Vector, width: float) -> Indices:
    """Number the buckets that hold these times. Rounding does not push a time off its line of the grid."""
    return np.floor((times + 1e-5) / width).astype(np.intp)


def band_edges(ends: Vector, length: float) -> Indices:
    """Return the bands' edges for windows that end at these times, as buckets and the latest first."""
    latest = bucket_of(ends, length / BUCKETS_PER_WINDOW)
    return np.asarray(latest[:, None] - np.array(BAND_EDGES) * BUCKETS_PER_WINDOW)


class Buckets:
    """Some averages' sums in each of the last `count` buckets of `width` seconds that have ended."""

    def __init__(self, averages: Averages, width: float, count: int) -> None:
        self.width, self.revision = width, 0
        self._averages, self._count = averages, count
        self._sums = np.zeros((2, len(averages.columns), count))
        self._open = 0

    def update(self, log: Log, start: float, end: float) -> None:
        """Sum the buckets that end after `start`, and no later than `end`, from a log that covers them."""
        first, last = (math.floor((each + 1e-5) / self.width) for each in (max(start, 0.0), end))
        self._open = max(self._open, last)
        if (first := max(first, self._open - self._count)) < last:
            every = np.ones(len(self._averages.columns), np.intp)
            self._sum(log, first * every, last * every)

    def revise(self, log: Log, splice: Splice) -> None:
        """Sum again the buckets that have ended and in which late readings, now in the log, may count."""
        kept = np.array([max(self._open - self._count, 0), self._open])
        first, last = bucket_of(np.clip(self._averages.changed_by(splice), *kept * self.width), self.width)
        if (first < (last := np.minimum(last + 1, self._open))).any():
            self._sum(log, first, np.maximum(last, first))

    def _sum(self, log: Log, first: Indices, last: Indices) -> None:
        owners, numbers = np.arange(len(first)).repeat(last - first), spread(first, last - first)
        averages = self._averages if len(first) == 1 else self._averages.take(owners)
        starts, ends = np.array([numbers, numbers + 1], np.float64) * self.width
        area, _, known, *_ = integrate(log, averages, starts, ends)
        self._sums[:, owners, numbers % self._count] = area, known
        self.revision += 1

    def sums(self, numbers: Indices, which: Indices | slice = _ALL) -> Matrix:
        """Return ∫ value and the seconds known in these buckets (2 × averages × buckets)."""
        sums = self._sums[:, which].take(numbers % self._count, axis=2)
        sums[:, :, (numbers < self._open - self._count) | (numbers >= self._open)] = 0.0
        return sums
