"""How long a tag has shown one value, which tells a frozen instrument from a steady one."""

import numpy as np

from softassay_models.arrays import Mask, Matrix, Vector

# Rounding is taken to keep whole units, and a thirtieth of the value: 8.12 may come as 8.1, but not as 8.
_COARSEST_UNIT, _COARSEST_SHARE = 1.0, 1 / 30
_FLOAT32 = 2.0**-23


def same_reading(one: Matrix, other: Matrix) -> Mask:
    """Mark the pairs that are equal, or of which one is the other rounded, as by a second feeder."""
    same: Mask = one == other
    apart, size = np.abs(one - other), np.abs(one)
    near = (apart <= np.minimum(size * _COARSEST_SHARE, _COARSEST_UNIT) / 2) & ~same
    if np.count_nonzero(near):
        slack = size[near] * _FLOAT32
        unit = 10.0 ** np.ceil(np.log10(np.maximum(2 * (apart[near] - slack), slack)))
        off_grid = [np.abs(each - np.rint(each / unit) * unit) for each in (one[near], other[near])]
        same[near] = (np.minimum(*off_grid) <= slack) & (unit <= size[near] * _COARSEST_SHARE)
    return same


def rests(values: Matrix, since: Matrix, last: Vector, began: Vector) -> Matrix:
    """Return the seconds for which each reading's tag has shown no other value.

    Before the first row, each tag had shown `last` since `began`. A gap does not end a rest: an instrument
    that comes back with the same value is still frozen.
    """
    shown = np.vstack([last, values])
    gaps = np.isnan(shown)
    if gaps[1:].any():
        latest = np.maximum.accumulate(np.where(gaps, 0, np.arange(len(shown))[:, None]), axis=0)
        shown = np.take_along_axis(shown, latest, axis=0)
    changed = ~(gaps[1:] | same_reading(values, shown[:-1]))
    starts = np.maximum.accumulate(np.where(changed, since, began), axis=0)
    return np.subtract(since, starts, out=np.zeros(values.shape), where=~gaps[1:])
