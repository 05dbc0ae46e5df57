"""How long a tag has shown one value, which tells a frozen instrument from a steady one."""

import numpy as np

from softassay_models.arrays import Indices, Mask, Vector

# Rounding is taken to keep whole units, and a thirtieth of the value: 8.12 may come as 8.1, but not as 8.
_COARSEST_UNIT, _COARSEST_SHARE = 1.0, 1 / 30
_FLOAT32 = 2.0**-23
_AT_ONCE = 8192  # so many pairs stay in the processor's cache
# Looking a power up is several times quicker than raising ten to it.
_LEAST_POWER = -307
_POWERS_OF_TEN = 10.0 ** np.arange(_LEAST_POWER, 309)


def same_reading(one: Vector, other: Vector) -> Mask:
    """Mark the pairs that are equal, or of which one is the other rounded, as by a second feeder."""
    same: Mask = one == other
    for start in range(0, len(one), _AT_ONCE):
        some = slice(start, start + _AT_ONCE)
        apart, size = np.abs(one[some] - other[some]), np.abs(one[some])
        near = (apart <= np.minimum(size * _COARSEST_SHARE, _COARSEST_UNIT) / 2) & ~same[some]
        if len(at := near.nonzero()[0]):
            same[some][at] = _is_rounded(one[some][at], other[some][at], apart[at], size[at])
    return same


def _is_rounded(one: Vector, other: Vector, apart: Vector, size: Vector) -> Mask:
    slack = size * _FLOAT32
    digits = np.ceil(np.log10(np.maximum(2 * (apart - slack), slack)))
    unit = _POWERS_OF_TEN.take(digits.astype(np.intp) - _LEAST_POWER, mode="clip")
    off_grid = [np.abs(each - np.rint(each / unit) * unit) for each in (one, other)]
    return np.asarray((np.minimum(*off_grid) <= slack) & (unit <= size * _COARSEST_SHARE))


def rests(values: Vector, times: Vector, counts: Indices, last: Vector, began: Vector) -> Vector:
    """Return the seconds for which each reading's tag has shown no other value.

    The tags follow one another, with `counts` readings each, and had shown `last` since `began`. A gap does
    not end a rest: an instrument that comes back with the same value is still frozen.
    """
    rested, numbers = np.zeros(len(values)), (values == values).nonzero()[0]
    firsts = counts.cumsum() - counts
    if len(numbers) < len(values):
        firsts, values, times = numbers.searchsorted(firsts), values[numbers], times[numbers]
        some = np.diff(firsts, append=len(numbers)) > 0
        firsts, last, began = firsts[some], last[some], began[some]
    before = np.empty_like(values)
    before[1:], before[firsts] = values[:-1], last
    if np.count_nonzero(same := same_reading(values, before)):
        starts = times.copy()
        starts[firsts], same[firsts] = np.where(same[firsts], began, times[firsts]), False
        rested[numbers] = times - starts[np.maximum.accumulate(np.where(same, 0, np.arange(len(same))))]
    return rested
