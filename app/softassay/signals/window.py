"""The window calculation: time-weighted means of readings. Aligning and live serving both use it.

A reading stands for its tag until the tag's next reading, a gap, or the end of its hold, whichever comes
first. Time in which the plant is not running counts as a gap. So does a reading that is set aside, because
it is frozen or beyond its engineering limits.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from softassay.signals.records import Running
from softassay.signals.rests import rests
from softassay.signals.values import Categories
from softassay_models.arrays import Indices, Mask, Matrix, Vector

LARGEST = 1e200  # Readings are clipped here, so that no sum over a window overflows.
# So many cells stay in the processor's cache. From `_DEEP` rows on, one column at a time is quicker.
_CELLS_AT_ONCE, _DEEP = 1 << 15, 4096
# A reading counts as no farther outside its usual range than this many widths of that range.
FARTHEST = 2.0
# For each such width, a second outside the range counts as this many more: a gross peak shows sooner.
_HASTE = 5.0

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}


@dataclass
class Log:
    """Rows in time order (UTC seconds). Each holds every column's latest reading and that reading's time.

    A gap is NaN. Before a column's first reading, `since` is -inf. `rested` is how long the column had shown
    that value by then.
    """

    times: Vector
    values: Matrix
    since: Matrix
    rested: Matrix

    @classmethod
    def of(cls, times: Vector, readings: Matrix, present: Mask) -> Self:
        """Make a log of readings (rows × columns) that have nothing before them."""
        values, since = carried(times, readings, present)
        nothing = np.full(readings.shape[1], np.nan)
        return cls(times, values, since, rests(values, since, nothing, np.full_like(nothing, -np.inf)))

    def rows(self, which: slice) -> "Log":
        """Return a view of some rows."""
        return Log(self.times[which], self.values[which], self.since[which], self.rested[which])


def carried(times: Vector, readings: Matrix, present: Mask) -> tuple[Matrix, Matrix]:
    """Carry readings forward over the rows in which they are not `present`; return them with their times."""
    readings = readings.clip(-LARGEST, LARGEST)
    if present.all():
        return readings, np.broadcast_to(times[:, None], readings.shape)
    latest = np.maximum.accumulate(np.where(present, np.arange(len(times))[:, None], -1), axis=0)
    values = np.where(latest < 0, np.nan, np.take_along_axis(readings, latest, axis=0))
    return values, np.where(latest < 0, -np.inf, times[latest])


class RunningTest(NamedTuple):
    """A running condition on one column of a log."""

    column: int
    hold: float
    operator: str
    bound: float

    @classmethod
    def of(cls, running: Running, states: Sequence[str] | None, column: int, hold: float) -> Self:
        """Lay out a condition. A text tag's column holds positions among its `states`."""
        bound = Categories(states).position(running.value) if states else float(running.value)
        return cls(column, hold, running.operator, bound)

    def is_met(self, values: Matrix) -> Mask:
        """A gap does not show that the plant runs."""
        met: Mask = _COMPARISONS[self.operator](values, self.bound)
        return met & ~np.isnan(values)


class Rule(NamedTuple):
    """How one column is averaged. With a `state`, the mean is the share of the time spent in it."""

    hold: float
    frozen_after: float = np.inf
    low: float = -np.inf
    high: float = np.inf
    state: float | None = None


@dataclass(frozen=True)
class Averages:
    """Columns of a log, each with its `Rule` (a column of `rules`) and maybe its `usual` low and high."""

    columns: Indices
    rules: Matrix
    gate: RunningTest | None = None
    usual: Matrix | None = None

    @classmethod
    def of(cls, columns: Sequence[int], rules: Sequence[Rule], gate: RunningTest | None = None) -> Self:
        """Lay out the rules."""
        table = np.array(rules, dtype=np.float64).reshape(-1, len(Rule._fields))
        return cls(np.array(columns, dtype=np.intp), table.T.copy(), gate)

    def take(self, which: Indices | Mask | slice) -> "Averages":
        """Return some of the averages."""
        usual = None if self.usual is None else self.usual[:, which]
        return replace(self, columns=self.columns[which], rules=self.rules[:, which], usual=usual)


class Means(NamedTuple):
    """For each average: its mean (NaN if nothing is known), and the share of the window that is known.

    `as_read` is the mean if what was set aside is true. The rest are seconds: frozen, beyond the limits, and
    under and over the usual range. All of these need that range.
    """

    values: Vector
    coverage: Vector
    as_read: Vector
    frozen: Vector
    beyond: Vector
    under: Vector
    over: Vector

    @classmethod
    def of(cls, sums: Matrix, lengths: Vector | float) -> Self:
        """Divide the sums of `integrate` by their time."""
        area, _, known, aside, frozen, beyond, under, over = sums
        as_read = mean_of(area + aside, known + frozen + beyond)
        return cls(mean_of(area, known), (known / lengths).clip(0, 1), as_read, frozen, beyond, under, over)


def mean_of(area: Matrix, seconds: Matrix, least: Matrix | float = 0.0) -> Matrix:
    """Divide, with a gap where no time is known, or less than `least` seconds."""
    return area / np.where((seconds > 1e-7) & (seconds >= least * (1 - 1e-9)), seconds, np.nan)


def integrate(log: Log, averages: Averages, starts: Vector, ends: Vector) -> Matrix:
    """Sum each average over its own span: ∫ value, ∫ |value|, the seconds known, and what `Means` adds."""
    first = np.maximum(log.times.searchsorted(starts, "right") - 1, 0)
    depth = int((log.times.searchsorted(ends) - first).max(initial=0))
    if len(starts) > 1 and (depth > _DEEP or depth * len(starts) > _CELLS_AT_ONCE):
        halves = slice(len(starts) // 2), slice(len(starts) // 2, None)
        return np.hstack([integrate(log, averages.take(half), starts[half], ends[half]) for half in halves])
    sums = np.zeros((8, len(starts)))
    if depth <= 0:
        return sums
    rows: Any
    if len(starts) == 1:  # a slice is several times faster than gathering rows
        rows = slice(first[0], first[0] + depth)
        edges = np.append(log.times[rows], np.inf)[None]
    else:
        reach = first[:, None] + np.arange(depth + 1)
        edges = np.where(reach < len(log.times), log.times.take(reach, mode="clip"), np.inf)
        rows = np.minimum(reach[:, :-1], len(log.times) - 1)
    edges = np.minimum(np.maximum(edges, starts[:, None]), ends[:, None])
    values, seconds, frozen, beyond = _pieces(log, averages, rows, edges)
    aside = frozen | beyond
    known = np.where(aside, 0.0, seconds)
    areas = values * known
    sums[:3] = areas.sum(axis=1), np.abs(areas).sum(axis=1), known.sum(axis=1)
    if averages.usual is not None:
        low, high = averages.usual[:, :, None]
        if np.count_nonzero((aside | (values < low) | (values > high)) & (seconds > 0)):
            reach = FARTHEST * (high - low)
            held = values.clip(low - reach, high + reach)
            # What the user has called impossible is more likely a glitch than a peak.
            haste = np.where(beyond, 0.0, _HASTE / np.maximum(high - low, 1 / LARGEST))
            under, over = ((far > 0) * (1 + far * haste) for far in (low - held, held - high))
            sums[3:] = [(each * seconds).sum(axis=1) for each in (held * aside, frozen, beyond, under, over)]
    return sums


def integrate_between(log: Log, averages: Averages, edges: Vector) -> Matrix:
    """Return ∫ value and the seconds known, between each two of these rising edges (2 × averages × spans)."""
    sums = np.zeros((2, len(averages.columns), len(edges) - 1))
    first, last = log.times.searchsorted(edges[0], "right"), log.times.searchsorted(edges[-1])
    if not last:
        return sums
    places = log.times[first:last].searchsorted(edges)
    cuts = np.maximum(np.insert(log.times[first:last], places, edges), log.times[0])[None]
    rows = np.maximum(np.insert(np.arange(first, last), places, first + places - 1), 0)[:-1]
    starts, step = (places + np.arange(len(edges)))[:-1], max(1, _CELLS_AT_ONCE // len(rows))
    for at in range(0, len(averages.columns), step):
        values, seconds, frozen, beyond = _pieces(log, averages.take(slice(at, at + step)), rows, cuts)
        seconds[frozen | beyond] = 0.0
        sums[:, at : at + step] = [
            np.add.reduceat(each, starts, axis=1) for each in (values * seconds, seconds)
        ]
    return sums


def _pieces(log: Log, averages: Averages, rows: Any, edges: Matrix) -> tuple[Matrix, Matrix, Mask, Mask]:
    """For the rows between the edges: the values, how long they stand, and which are frozen or beyond."""
    columns = averages.columns[0] if len(averages.columns) == 1 else averages.columns[:, None]
    hold, frozen_after, low, high, state = averages.rules[:, :, None]
    values = log.values[rows, columns]
    until, counts = np.minimum(log.since[rows, columns] + hold, edges[:, 1:]), values == values
    if gate := averages.gate:
        np.minimum(until, log.since[rows, gate.column] + gate.hold, out=until)
        counts &= gate.is_met(log.values[rows, gate.column])
    until -= edges[:, :-1]
    counts = counts & (until > 0)
    beyond = (values < low) | (values > high)
    frozen = (log.rested[rows, columns] >= frozen_after) & ~beyond
    if np.count_nonzero(is_state := state == state):
        values = np.where(is_state, values == state, values)
    return np.where(counts, values, 0.0), np.where(counts, until, 0.0), frozen, beyond


class SlidingWindow:
    """The same means for a window that moves, at a cost that follows the move and not the window's length.

    It adds what enters and subtracts what leaves. Subtraction leaves rounding behind, a great deal of it
    after a wild value, so each average carries a bound on its error and is summed afresh when that matters.
    """

    def __init__(self, log: Log, averages: Averages, delays: Vector, length: float) -> None:
        self._log, self._averages, self._delays, self._length = log, averages, delays, length
        self._both_edges = averages.take(np.tile(np.arange(len(delays)), 2))
        self._starts = self._ends = np.full(len(delays), -np.inf)
        self._sums = np.zeros((8, len(delays)))
        self._error = np.zeros(len(delays))  # in units of the machine's epsilon
        # Unequal tolerances keep the averages from all coming due in the same step.
        self._tolerance = np.linspace(1e-11, 2e-11, len(delays)) / np.finfo(np.float64).eps

    def means(self, end: float) -> Means:
        """The means of the window that ends at this time, each average earlier by its delay."""
        ends = end - self._delays
        starts = end - self._length - self._delays
        if not ((self._starts <= starts) & (starts < self._ends) & (self._ends <= ends)).all():
            self._sums, self._error = integrate(self._log, self._averages, starts, ends), np.zeros(len(ends))
        else:
            edges = np.concatenate([self._starts, self._ends]), np.concatenate([starts, ends])
            moved = integrate(self._log, self._both_edges, *edges)
            leaving, entering = moved[:, : len(ends)], moved[:, len(ends) :]
            self._error += self._sums[1] + entering[1]
            self._sums += entering - leaving
            if (doubtful := self._error > self._tolerance * self._sums[1]).any():
                averages = self._averages.take(doubtful)
                self._sums[:, doubtful] = integrate(self._log, averages, starts[doubtful], ends[doubtful])
                self._error[doubtful] = 0.0
        self._starts, self._ends = starts, ends
        return Means.of(self._sums.copy(), ends - starts)

    def forget_before(self, time: float) -> None:
        """Start afresh if the sums reach back past this time, before which the log is about to be cut."""
        if (self._starts < time).any():
            self._starts = self._ends = np.full(len(self._delays), -np.inf)

    def forget_after(self, time: float) -> None:
        """Give up what was summed past this time. Call it before the log changes from there on."""
        if (self._ends > time).any():
            ends = np.minimum(self._ends, np.maximum(time, self._starts))
            self._error += self._sums[1]
            self._sums -= integrate(self._log, self._averages, ends, self._ends)
            self._ends = ends
