"""The window calculation: time-weighted means of readings. Aligning and live serving both use it.

A reading stands for its tag until the tag's next reading, a gap, or the end of its hold, whichever comes
first. Time in which the plant is not running counts as a gap.
"""

import operator
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from softassay.signals.records import Running
from softassay_models.arrays import Indices, Mask, Matrix, Vector

LARGEST = 1e200  # Readings are clipped here, so that no sum over a window overflows.
_CELLS_AT_ONCE = 1 << 15
_DEEP = 4096
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}


def text_code(text: str) -> float:
    """The number that stands for a text in a log, whatever its letter case."""
    return float(zlib.crc32(text.casefold().encode(errors="replace")))


@dataclass
class Log:
    """Rows in time order (UTC seconds). Each holds every column's latest reading and that reading's time.

    A gap is NaN. Before a column's first reading, `since` is -inf.
    """

    times: Vector
    values: Matrix
    since: Matrix

    @classmethod
    def of(cls, times: Vector, readings: Matrix, present: Mask) -> Self:
        """Carry readings (rows × columns) forward over the rows in which they are not `present`."""
        readings = readings.clip(-LARGEST, LARGEST)
        if present.all():
            return cls(times, readings, np.broadcast_to(times[:, None], readings.shape))
        latest = np.maximum.accumulate(np.where(present, np.arange(len(times))[:, None], -1), axis=0)
        values = np.where(latest < 0, np.nan, np.take_along_axis(readings, latest, axis=0))
        return cls(times, values, np.where(latest < 0, -np.inf, times[latest]))


@dataclass(frozen=True)
class RunningTest:
    """A running condition on one column of a log."""

    running: Running
    column: int
    hold: float

    def is_met(self, values: Matrix) -> Mask:
        """A gap does not show that the plant runs."""
        bound = self.running.value
        compare = _COMPARISONS[self.running.operator]
        met: Mask = compare(values, text_code(bound) if isinstance(bound, str) else bound)
        return met & ~np.isnan(values)


@dataclass(frozen=True)
class Averages:
    """What to average: a log column and its hold. Where `states` is not NaN, the share of that state."""

    columns: Indices
    holds: Vector
    states: Vector
    gate: RunningTest | None = None
    limits: Matrix | None = None  # low and high (2 × lanes); a reading beyond them is a gap

    def take(self, which: Indices | Mask | slice) -> "Averages":
        """Some of the lanes."""
        limits = None if self.limits is None else self.limits[:, which]
        return Averages(self.columns[which], self.holds[which], self.states[which], self.gate, limits)


class Means(NamedTuple):
    """For each lane, its mean (NaN if nothing is known) and the share of the window that is known."""

    values: Vector
    coverage: Vector

    def where_covered(self, min_coverage: float) -> Vector:
        """The means, with a gap wherever too little of the window is known."""
        return np.where(self.coverage >= min_coverage - 1e-9, self.values, np.nan)


def integrate(log: Log, lanes: Averages, starts: Vector, ends: Vector) -> Matrix:
    """Over each lane's own span: ∫ value dt, ∫ |value| dt and the seconds that are known (3 × lanes)."""
    first = np.maximum(log.times.searchsorted(starts, "right") - 1, 0)
    depth = int((log.times.searchsorted(ends) - first).max(initial=0))
    if len(starts) > 1 and (depth > _DEEP or depth * len(starts) > _CELLS_AT_ONCE):
        halves = slice(len(starts) // 2), slice(len(starts) // 2, None)
        return np.hstack([integrate(log, lanes.take(half), starts[half], ends[half]) for half in halves])
    if depth <= 0:
        return np.zeros((3, len(starts)))

    # Lanes × rows. A single lane's rows are a slice, which is several times faster than gathering them.
    rows: Any
    columns: Any
    if len(starts) == 1:
        rows, columns = slice(first[0], first[0] + depth), lanes.columns[0]
        edges = np.append(log.times[rows], np.inf)[None]
    else:
        reach = first[:, None] + np.arange(depth + 1)
        edges = np.where(reach < len(log.times), log.times.take(reach, mode="clip"), np.inf)
        rows, columns = np.minimum(reach[:, :-1], len(log.times) - 1), lanes.columns[:, None]
    values = log.values[rows, columns]
    until = np.minimum(log.since[rows, columns] + lanes.holds[:, None], ends[:, None])
    np.minimum(until, edges[:, 1:], out=until)
    if lanes.limits is None:
        known = ~np.isnan(values)
    else:
        known = (values >= lanes.limits[0, :, None]) & (values <= lanes.limits[1, :, None])
    if gate := lanes.gate:
        np.minimum(until, log.since[rows, gate.column] + gate.hold, out=until)
        known &= gate.is_met(log.values[rows, gate.column])
    until -= np.maximum(edges[:, :-1], starts[:, None])
    known = known & (until > 0)
    seconds = np.where(known, until, 0.0)
    if (is_state := ~np.isnan(lanes.states)).any():
        values = np.where(is_state[:, None], values == lanes.states[:, None], values)
    areas = np.where(known, values, 0.0) * seconds
    return np.array([areas.sum(axis=1), np.abs(areas).sum(axis=1), seconds.sum(axis=1)])


def _means(sums: Matrix, lengths: Vector) -> Means:
    return Means(sums[0] / np.where(sums[2] > 1e-7, sums[2], np.nan), (sums[2] / lengths).clip(0.0, 1.0))


def window_means(log: Log, lanes: Averages, starts: Vector, ends: Vector) -> Means:
    """Each lane's time-weighted mean from its start to its end."""
    return _means(integrate(log, lanes, starts, ends), ends - starts)


class SlidingWindow:
    """The same means for a window that moves, at a cost that follows the move and not the window's length.

    It adds what enters and subtracts what leaves. Subtraction leaves rounding behind, a great deal of it
    after a wild value, so each lane carries a bound on its error and is summed afresh when that matters.
    """

    def __init__(self, log: Log, lanes: Averages, delays: Vector, length: float) -> None:
        self._log, self._lanes, self._delays, self._length = log, lanes, delays, length
        self._both_edges = lanes.take(np.tile(np.arange(len(delays)), 2))
        self._starts = self._ends = np.full(len(delays), -np.inf)
        self._sums = np.zeros((3, len(delays)))
        self._error = np.zeros(len(delays))  # in units of the machine's epsilon
        # Unequal tolerances keep the lanes from all coming due in the same step.
        self._tolerance = np.linspace(1e-11, 2e-11, len(delays)) / np.finfo(np.float64).eps

    def means(self, end: float) -> Means:
        """The means of the window that ends at this time, each lane earlier by its delay."""
        ends = end - self._delays
        starts = end - self._length - self._delays
        if not ((self._starts <= starts) & (starts < self._ends) & (self._ends <= ends)).all():
            self._sums, self._error = integrate(self._log, self._lanes, starts, ends), np.zeros(len(ends))
        else:
            edges = np.concatenate([self._starts, self._ends]), np.concatenate([starts, ends])
            moved = integrate(self._log, self._both_edges, *edges)
            leaving, entering = moved[:, : len(ends)], moved[:, len(ends) :]
            self._error += self._sums[1] + entering[1]
            self._sums += entering - leaving
            if (doubtful := self._error > self._tolerance * self._sums[1]).any():
                lanes = self._lanes.take(doubtful)
                self._sums[:, doubtful] = integrate(self._log, lanes, starts[doubtful], ends[doubtful])
                self._error[doubtful] = 0.0
        self._starts, self._ends = starts, ends
        return _means(self._sums, ends - starts)

    def forget_before(self, time: float) -> None:
        """Start afresh if the sums reach back past this time, before which the log is about to be cut."""
        if (self._starts < time).any():
            self._starts = self._ends = np.full(len(self._delays), -np.inf)

    def forget_after(self, time: float) -> None:
        """Give up what was summed past this time. Call it before the log changes from there on."""
        if (self._ends > time).any():
            ends = np.minimum(self._ends, np.maximum(time, self._starts))
            self._error += self._sums[1]
            self._sums -= integrate(self._log, self._lanes, ends, self._ends)
            self._ends = ends
