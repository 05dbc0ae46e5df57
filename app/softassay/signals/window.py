"""The window calculation: time-weighted means of readings. Aligning and live serving both use it.

A reading stands for its tag until the tag's next reading, a gap, or the end of its hold, whichever comes
first. Time in which the plant is not running counts as a gap. So does a reading that is set aside, because
it is frozen or beyond its engineering limits.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from softassay.signals.log import LARGEST, Log, Splice, batches, spread
from softassay.signals.records import Running
from softassay.signals.values import Categories
from softassay_models.arrays import Indices, Mask, Matrix, Vector

# A reading counts as no farther outside its usual range than this many widths of that range.
FARTHEST = 2.0
# For each such width, a second outside the range counts as this many more: a gross peak shows sooner.
_HASTE = 5.0

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}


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
        met: Mask = COMPARISONS[self.operator](values, self.bound)
        return met & ~np.isnan(values)

    def halts(self, log: Log, starts: Vector, ends: Vector) -> Matrix:
        """Return the begins and ends (2 × halts) of the times in these spans when the plant did not run."""
        first, last = log.places(np.array([self.column]), np.stack([starts, ends]))
        # The two edges of a long window are far apart, and what lies between them is not looked at.
        apart = (last - first + 1).sum() < last.max() - first.min()
        places = (
            np.unique(spread(first, last - first + 1)) if apart else np.arange(first.min(), last.max() + 1)
        )
        times, values, _ = log.cells
        begins = times[places] + self.hold * self.is_met(values[places])
        halts = np.stack([begins, times[places + 1]]).clip(starts.min(), ends.max())
        return halts[:, halts[0] < halts[1]]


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

    def are_plain(self, least: Vector, most: Vector, rested: Vector) -> bool:
        """Whether readings with these extremes all count as they are, and lie in their usual range."""
        _, frozen_after, low, high, state = self.rules
        if self.usual is not None:
            low, high = np.maximum(low, self.usual[0]), np.minimum(high, self.usual[1])
        return not np.count_nonzero(
            (least < low) | (most > high) | (rested >= frozen_after) | (state == state)
        )

    def changed_by(self, splice: Splice) -> tuple[Vector, Vector]:
        """Return the span in which each average may change. It ends before it starts where none does."""
        starts, ends = splice.starts[self.columns], splice.ends[self.columns]
        if gate := self.gate:
            return np.minimum(starts, splice.starts[gate.column]), np.maximum(ends, splice.ends[gate.column])
        return starts, ends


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
    """Sum each average over its own span, or one average over all spans (8 × spans).

    The sums are ∫ value, ∫ |value|, the seconds known, and what `Means` adds.
    """
    sums, alone = np.zeros((8, len(starts))), len(averages.columns) == 1
    if not len(starts):
        return sums
    columns = averages.columns if alone else np.concatenate([averages.columns] * 2)
    first, last = log.places(columns, np.concatenate([starts, ends])).reshape(2, -1)
    halts, counts = averages.gate and averages.gate.halts(log, starts, ends), last - first + 1
    for some in batches(counts):
        own = averages if alone or some == slice(0, len(starts)) else averages.take(some)
        pieces = _pieces(log, own, first[some], counts[some], (starts[some], ends[some]), halts)
        firsts = counts[some].cumsum() - counts[some]
        sums[: len(pieces), some] = [np.add.reduceat(each, firsts) for each in pieces]
    return sums


def standing(log: Log, average: Averages, start: float, end: float) -> tuple[Vector, Vector]:
    """Return one average's readings in a span, and for how many seconds of it each one counts."""
    starts, ends = np.array([[start], [end]])
    first, last = log.places(average.columns, np.array([start, end]))[:, None]
    halts = average.gate and average.gate.halts(log, starts, ends)
    seconds = _pieces(log, average, first, last - first + 1, (starts, ends), halts)[2]
    return log.cells.values[first[0] : last[0] + 1], seconds


def _pieces(
    log: Log,
    averages: Averages,
    first: Indices,
    counts: Indices,
    spans: tuple[Vector, Vector],
    halts: Matrix | None,
) -> list[Vector]:
    """Return what each reading adds to the sums; only to the first three, if it adds nothing to the rest."""

    def for_each_reading(table: Matrix) -> Matrix:
        return table if table.shape[-1] == 1 else table.repeat(counts, axis=-1)

    places, lasts = spread(first, counts), counts.cumsum() - 1
    firsts = lasts + 1 - counts
    begins, values, rested = (each.take(places) for each in log.cells)
    until = np.minimum(begins + for_each_reading(averages.rules[0]), log.cells.times[1:].take(places))
    begins[firsts], until[lasts] = spans[0], np.minimum(until[lasts], spans[1])
    np.copyto(until, begins, where=(until < begins) | np.isnan(values))
    seconds = until - begins
    if halts is not None and halts.size:
        seconds -= _halted(halts, until) - _halted(halts, begins)
    extremes = np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)
    if averages.are_plain(*extremes, np.maximum.reduceat(rested, firsts)):
        areas = np.where(seconds > 0, values * seconds, 0.0)
        return [areas, np.abs(areas), seconds]

    frozen_after, low, high, state = for_each_reading(averages.rules[1:])
    beyond = (values < low) | (values > high)
    aside = beyond | (rested >= frozen_after)
    if np.count_nonzero(is_state := state == state):
        values = np.where(is_state, values == state, values)
    values, known = np.where(seconds > 0, values, 0.0), np.where(aside, 0.0, seconds)
    areas = values * known
    pieces = [areas, np.abs(areas), known]
    if averages.usual is not None:
        low, high = for_each_reading(averages.usual)
        if np.count_nonzero((aside | (values < low) | (values > high)) & (seconds > 0)):
            reach = FARTHEST * (high - low)
            held = values.clip(low - reach, high + reach)
            # What the user has called impossible is more likely a glitch than a peak.
            haste = np.where(beyond, 0.0, _HASTE / np.maximum(high - low, 1 / LARGEST))
            under, over = ((far > 0) * (1 + far * haste) for far in (low - held, held - high))
            pieces += [each * seconds for each in (held * aside, aside & ~beyond, beyond, under, over)]
    return pieces


def _halted(halts: Matrix, times: Vector) -> Vector:
    """Return the seconds of all halts up to each time."""
    begins, ends = halts
    lengths, latest = ends - begins, np.maximum(begins.searchsorted(times) - 1, 0)
    return np.asarray(
        (lengths.cumsum() - lengths)[latest] + (times - begins[latest]).clip(0, lengths[latest])
    )


class SlidingWindow:
    """The same means for a window that moves, at a cost that follows the move and not the window's length.

    It adds what enters and subtracts what leaves. Subtraction leaves rounding behind, a great deal of it
    after a wild value, so each average carries a bound on its error and is summed afresh when that matters.
    It `reaches` up to the last end that it was asked for.
    """

    def __init__(self, log: Log, averages: Averages, delays: Vector, length: float) -> None:
        self._log, self._averages, self._delays, self._length = log, averages, delays, length
        self._both_edges = averages.take(np.tile(np.arange(len(delays)), 2))
        self._starts = self._ends = np.full(len(delays), -np.inf)
        self.reaches = -np.inf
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
        self._starts, self._ends, self.reaches = starts, ends, end
        return Means.of(self._sums.copy(), ends - starts)

    def forget_before(self, time: float) -> None:
        """Start afresh if the sums reach back past this time, before which the log is about to be cut."""
        if (self._starts < time).any():
            self._starts = self._ends = np.full(len(self._delays), -np.inf)

    @contextmanager
    def revised(self, splice: Splice) -> Iterator[None]:
        """Stay right while late readings are written: take out the spans that change, and put them back."""
        starts, ends = self._averages.changed_by(splice)
        starts, ends = np.maximum(starts, self._starts), np.minimum(ends, self._ends)
        changed = starts < ends
        spans = self._averages.take(changed), starts[changed], ends[changed]
        old = integrate(self._log, *spans)
        yield
        new = integrate(self._log, *spans)
        self._error[changed] += self._sums[1, changed] + new[1]
        self._sums[:, changed] += new - old
