"""What a version has seen of each tag: the range of its readings, and how its mean follows the others."""

import numpy as np

from softassay.signals.log import LARGEST
from softassay.signals.records import Relation, TagRhythm
from softassay_models.arrays import Mask, Matrix, Vector
from softassay_models.envelope.tag_statistics import TagStatistics
from softassay_models.numerics.scaling import Scaler

# A tag matters if it carries 2% of the estimate's variance, or would explain a sixth of it alone.
_LEAST_IMPORTANCE, _LEAST_CORRELATION = 0.02, 0.4
# A reading may lie beyond the assays' means by so many of their standard deviations and usual swings.
_SPREADS, _SWINGS = 1.0, 1.5
# For a tag that the estimate hardly depends on, only a gross departure counts: this many times as far.
_GROSS = 3.0
# A quantity that was always well above zero has changed its unit or its nature at such a share of its
# lowest: for a reading, and for a mean. On the plain scale that may be less than one standard deviation.
_READING_FLOOR, _MEAN_FLOOR = 1 / 3, 1 / 10


def mattering(importance: Vector, rows: Matrix, estimates: Matrix) -> Mask:
    """Mark the tags that the model leans on, and those that move with its estimates of some training rows.

    Of several tags that move together a model may use any one, though the stack answers to another.
    """
    leaned_on = importance >= min(_LEAST_IMPORTANCE, importance.max() / 4)
    columns = np.column_stack([rows, estimates if estimates.ndim == 1 else estimates[:, -1]])
    known = ~np.isnan(columns)
    filled = np.where(known, columns, np.nansum(columns, axis=0) / np.maximum(known.sum(axis=0), 1))
    scores = Scaler.fit(filled).transform(filled)
    return np.asarray(leaned_on | (np.abs(scores[:, -1] @ scores[:, :-1]) >= _LEAST_CORRELATION * len(rows)))


def usual_range(seen: TagStatistics, rhythm: TagRhythm, matters: bool) -> tuple[float, float]:
    """Return the low and the high between which a tag's single readings are nothing new to the version."""
    if seen.min is None or seen.max is None or not seen.spread:
        return -LARGEST, LARGEST
    if swing := rhythm.swing:
        down, up = (_SPREADS * seen.spread + _SWINGS * each for each in (swing.down, swing.up))
        floor = min(swing.lowest, seen.min) * _READING_FLOOR
    elif rhythm.frozen_after:  # only the means are known, but the tag is no switch that jumps about them
        down, up, floor = seen.min - seen.low, seen.high - seen.max, seen.min * _MEAN_FLOOR
    else:
        return -LARGEST, LARGEST
    if not matters:
        down, up, floor = _GROSS * down, _GROSS * up, floor / _GROSS
    return max(seen.min - down, floor if floor > 0 else -np.inf), seen.max + up


def mean_floor(seen: TagStatistics, matters: bool) -> float:
    """Return the least value of an input that is nothing new to the version, whatever its envelope says."""
    return seen.min * _MEAN_FLOOR if matters and seen.min is not None and seen.min > 0 else -np.inf


class Agreement:
    """Checks window means against the relations that the log showed among a version's tags."""

    def __init__(self, relations: list[Relation], names: list[str], matters: Mask) -> None:
        places = {name: at for at, name in enumerate(names)}
        relations = [each for each in relations if places.keys() >= {each.tag, *each.weights}]
        self.tags = np.array([places[each.tag] for each in relations], dtype=np.intp)
        self._matters = matters
        self._logarithms = sorted({places[name] for each in relations for name in each.logarithms})
        # Each row of these gives a tag's departure from what the others say, in its tolerances.
        self._columns = np.array([[places[name] for name in (each.tag, *each.weights)] for each in relations])
        self._weights = np.array(
            [np.array([-1, *each.weights.values()]) / each.tolerance for each in relations]
        )
        self._offsets = np.array([each.offset / each.tolerance for each in relations])

    def departing(self, values: Matrix) -> Mask | None:
        """Mark in each row the tag that departs most, if it departs and matters. A gap checks nothing."""
        if not len(self.tags):
            return None
        values = values.clip(-LARGEST, LARGEST)
        values[:, self._logarithms] = np.log(np.maximum(values[:, self._logarithms], 1 / LARGEST))
        departures = np.fmax(np.abs(np.vecdot(values[:, self._columns], self._weights) + self._offsets), 0.0)
        if departures.max() <= 1:
            return None
        marks = np.zeros(values.shape, dtype=bool)
        marks[np.arange(len(values)), self.tags[departures.argmax(axis=1)]] = departures.max(axis=1) > 1
        return marks & self._matters
