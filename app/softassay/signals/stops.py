"""Stops of the plant, after which soot and a cold boiler keep dioxin high for a time that no tag shows."""

import numpy as np

from softassay.signals.memory import bucket_of
from softassay.signals.records import Restart
from softassay_models.arrays import Indices, Mask

BUCKET = 600.0
LONGEST_SETTLING = 14 * 86400.0
# In buckets. After a trip of under half an hour the furnace is still hot.
SHORTEST_STOP = 3
# So many assays must have been sampled as soon after a stop that was at least half as long.
_ENOUGH_ASSAYS = 3


def buckets_before(end: float, seconds: float) -> Indices:
    """Number the buckets that have ended, back to a stop that ended so many seconds before `end`."""
    last = int(bucket_of(np.array(end), BUCKET))
    return np.arange(last - int(seconds // BUCKET) - SHORTEST_STOP - 1, last)


def last_restart(stopped: Mask, numbers: Indices, end: float) -> Restart | None:
    """Find the latest stop among these buckets, of which the plant spent most of those marked `stopped`."""
    begins, ends = np.flatnonzero(np.diff(stopped, prepend=False, append=False)).reshape(-1, 2).T
    if not len(long := np.flatnonzero(ends - begins >= SHORTEST_STOP)):
        return None
    begin, finish = (numbers[0] + np.array([begins[long[-1]], ends[long[-1]]])) * BUCKET
    return Restart(stopped=finish - begin, since=end - finish)


def is_assayed(restart: Restart, assayed: list[Restart]) -> bool:
    """Whether the assays show the sensor what follows such a stop."""
    alike = [each for each in assayed if each.since <= restart.since and each.stopped >= restart.stopped / 2]
    return len(alike) >= _ENOUGH_ASSAYS
