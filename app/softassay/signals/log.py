"""Readings in memory. Each column has its own times, so a reading takes 20 bytes whenever the others come."""

import mmap
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from softassay.signals.rests import rests
from softassay_models.arrays import Indices, Mask, Matrix, Vector

LARGEST = 1e200  # Readings are clipped here, so that no sum over a window overflows.
# So many readings stay in the processor's cache.
_AT_ONCE = 1 << 15
# A late reading changes the rests after it up to the tag's next move, which is sought among so many readings.
_LOOK_AHEAD = 256


class Cells(NamedTuple):
    """Readings, each with its time (UTC seconds) and how long its tag had shown that value by then."""

    times: Vector
    values: Vector
    rested: Vector


class Arrivals(NamedTuple):
    """New readings: `counts` of them for each of some `columns`, one column after another, in time order.

    Readings that bring their own `rested` must replace their columns from some time on.
    """

    columns: Indices
    counts: Indices
    times: Vector
    values: Vector
    rested: Vector | None = None

    @classmethod
    def of(cls, times: Vector, readings: Matrix, present: Mask) -> Self:
        """Take the `present` cells of rows × columns. Rows with one time keep their order."""
        if len(times) > 1 and (times[1:] < times[:-1]).any():
            order = times.argsort(kind="stable")
            times, readings, present = times[order], readings[order], present[order]
        counts = present.sum(axis=0)
        columns = counts.nonzero()[0]
        times = np.broadcast_to(times, present.T.shape)[present.T]
        return cls(columns, counts[columns], times, readings.T[present.T].clip(-LARGEST, LARGEST))


class Splice(NamedTuple):
    """Where arrivals go: among each column's cells from `first` to `stop`.

    Nothing changes for a column before its time in `starts`, nor from its time in `ends`.
    """

    arrivals: Arrivals
    first: Indices
    stop: Indices
    starts: Vector
    ends: Vector


class Log:
    """The columns lie one after another in `cells`, each with room to grow. A gap is NaN.

    A column begins at its `heads` with a gap at -inf, and its last reading is followed, at its `tails`, by
    the time +inf. So every time has a cell that stands then, and every such cell has a next one.
    """

    def __init__(self, columns: int) -> None:
        self.heads = 2 * np.arange(columns)
        self.tails, self._limits = self.heads + 1, self.heads + 2
        size = 2 * columns
        self.cells = Cells(np.resize([-np.inf, np.inf], size), np.full(size, np.nan), np.zeros(size, "f4"))
        self.newest = -np.inf

    @classmethod
    def of(cls, times: Vector, readings: Matrix, present: Mask) -> Self:
        """Make a log of readings (rows × columns) that have nothing before them."""
        return cls(readings.shape[1]).add(Arrivals.of(times, readings, present))

    def add(self, arrivals: Arrivals) -> Self:
        """Write readings into a log that no window or bucket follows, and return it."""
        self.make_room(arrivals)
        self.write(self.splice(arrivals))
        return self

    def beside(self, other: "Log") -> "Log":
        """Return a log of these columns and then the other's."""
        both, size = Log(0), len(self.cells.times)
        both.cells = Cells._make(map(np.concatenate, zip(self.cells, other.cells, strict=True)))
        both.heads = np.append(self.heads, other.heads + size)
        both.tails = np.append(self.tails, other.tails + size)
        both._limits = np.append(self._limits, other._limits + size)
        both.newest = max(self.newest, other.newest)
        return both

    @property
    def counts(self) -> Indices:
        """The number of readings in each column."""
        return self.tails - self.heads - 1

    def column(self, column: int) -> Cells:
        """Return a view of a column's readings."""
        return self._take(slice(self.heads[column] + 1, self.tails[column]))

    def latest(self, columns: Indices) -> Cells:
        """Return each column's last reading."""
        return self._take(self.tails[columns] - 1)

    def at(self, column: int, times: Vector) -> Cells:
        """Return the column's last reading up to each of these times."""
        return self._take(self.places(np.array([column]), times))

    def places(self, columns: Indices, times: Vector) -> Indices:
        """Find the last cell up to each finite time: in one column for all, or in a column for each."""
        places, tails = self.heads[columns], self.tails[columns]
        if len(columns) == 1:
            return np.asarray(
                places + self.cells.times[places[0] + 1 : tails[0]].searchsorted(times, "right")
            )
        for power in reversed(range(int((tails - places).max(initial=1) - 1).bit_length())):
            trials = np.minimum(places + (1 << power), tails)
            np.copyto(places, trials, where=self.cells.times[trials] <= times)
        return places

    def has_room(self, arrivals: Arrivals) -> bool:
        """Whether these readings fit."""
        return bool((self.tails[arrivals.columns] + arrivals.counts < self._limits[arrivals.columns]).all())

    def make_room(self, arrivals: Arrivals, growth: float = 1.25) -> None:
        """Lay the columns out anew, with room for these readings. Room takes no memory until it is used."""
        lengths = self.tails + 1 - self.heads
        sizes = (lengths * growth).astype(np.intp) + 128
        sizes[arrivals.columns] += arrivals.counts
        limits = sizes.cumsum()
        moves = np.column_stack([limits - sizes, self.heads, lengths]).tolist()
        for name in Cells._fields:  # one at a time, so that the old array is freed before the next is made
            old = getattr(self.cells, name)
            new = (_untouched if len(sizes) > 1 else np.empty)(int(sizes.sum()), old.dtype)
            for to, source, length in moves:
                new[to : to + length] = old[source : source + length]
            self.cells = self.cells._replace(**{name: new})
        self.heads, self.tails, self._limits = limits - sizes, limits - sizes + lengths - 1, limits

    def drop_before(self, time: float) -> None:
        """Forget the readings that no longer stood at this time."""
        every = np.arange(len(self.heads))
        kept = np.maximum(self.places(every, np.full(len(every), time)), self.heads + 1)
        for to, source, tail in np.column_stack([self.heads + 1, kept, self.tails]).tolist():
            for each in self.cells:
                each[to : to + tail + 1 - source] = each[source : tail + 1]
        self.tails = self.tails - (kept - self.heads - 1)

    def splice(self, arrivals: Arrivals) -> Splice:
        """Find the places of readings for which there is room."""
        columns, lasts = arrivals.columns, arrivals.counts.cumsum() - 1
        earliest = arrivals.times[lasts + 1 - arrivals.counts]
        first, stop = self.tails[columns], self.tails[columns]
        if len(late := (self.cells.times[first - 1] >= earliest).nonzero()[0]):
            first[late] = self.places(columns[late], np.nextafter(earliest[late], -np.inf)) + 1
            after = self.places(columns[late], arrivals.times[lasts[late]]) + 1
            deep = stop[late] - after > _LOOK_AHEAD
            for at, place in zip(late[deep].tolist(), after[deep].tolist(), strict=True):
                ahead = self._take(slice(place, place + _LOOK_AHEAD))
                numbers = np.flatnonzero(~np.isnan(ahead.values))[1:]
                if len(moves := numbers[ahead.rested[numbers] == 0]):
                    stop[at] = place + moves[0]
        starts, ends = np.full(len(self.heads), np.inf), np.full(len(self.heads), -np.inf)
        starts[columns], ends[columns] = earliest, self.cells.times[stop]
        return Splice(arrivals, first, stop, starts, ends)

    def write(self, splice: Splice) -> None:
        """Put the readings in their places: of two for one column and time, the later counts."""
        (columns, counts, times, values, rested), first, stop = splice[:3]
        offsets = np.append(0, counts.cumsum())
        for some in batches(counts + stop - first):
            own = slice(offsets[some.start], offsets[some.stop])
            self._merge(
                Arrivals(columns[some], counts[some], times[own], values[own]), first[some], stop[some]
            )
        if rested is not None:
            self.cells.rested[spread(self.tails[columns] - counts, counts)] = rested
        self.newest = float(times.max(initial=self.newest))

    def _merge(self, arrivals: Arrivals, first: Indices, stop: Indices) -> None:
        columns, counts, times, values, _ = arrivals
        repeated = times[:-1] == times[1:]
        repeated[counts[:-1].cumsum() - 1] = False
        if np.count_nonzero(held := stop - first) or np.count_nonzero(repeated):
            old, numbers = self._take(spread(first, held)), np.arange(len(columns))
            owners = np.append(numbers.repeat(held), numbers.repeat(counts))
            times, values = np.append(old.times, times), np.append(old.values, values)
            order = np.lexsort((times, owners))
            order = order[np.append((np.diff(times[order]) != 0) | (np.diff(owners[order]) != 0), True)]
            counts, times, values = np.bincount(owners[order]), times[order], values[order]
        rested = rests(
            values, times, counts, *self._rests_before(Arrivals(columns, counts, times, values), first)
        )
        growth, tails = first + counts - stop, self.tails[columns]
        for at in (stop < tails).nonzero()[0].tolist():
            for each in self.cells if growth[at] else ():
                each[stop[at] + growth[at] : tails[at] + growth[at]] = each[stop[at] : tails[at]]
        places = spread(first, counts) if len(first) > 1 else slice(first[0], first[0] + counts[0])
        for each, new in zip(self.cells, (times, values, rested), strict=True):
            each[places] = new
        self.tails[columns] = tails = tails + growth
        self.cells.times[tails] = np.inf

    def _rests_before(self, arrivals: Arrivals, first: Indices) -> tuple[Vector, Vector]:
        """Return each column's last number before its `first` cell, and since when it had shown it."""
        (columns, counts, _, values, _), places = arrivals, first - 1
        if np.count_nonzero(gaps := np.isnan(self.cells.values[places])):
            has_numbers = np.logical_or.reduceat(values == values, counts.cumsum() - counts)
            for at in (gaps & has_numbers).nonzero()[0].tolist():
                earlier = self.cells.values[self.heads[columns[at]] : first[at]]
                places[at] -= np.isnan(earlier[::-1]).argmin()
        last = self._take(places)
        return last.values, last.times - last.rested

    def _take(self, places: Indices | slice) -> Cells:
        times, values, rested = self.cells
        return Cells(times[places], values[places], rested[places])


def _untouched(size: int, kind: np.dtype[Any]) -> Vector:
    """numpy's own large arrays come in pages of 2 MB, so that all the room between columns would be taken."""
    private = mmap.ACCESS_DEFAULT if sys.platform == "win32" else mmap.ACCESS_COPY
    return np.frombuffer(mmap.mmap(-1, size * kind.itemsize, access=private), kind)


def spread(firsts: Indices, counts: Indices) -> Indices:
    """Count up from each first, so many times, and join the lists."""
    ends = counts.cumsum()
    return np.asarray((firsts + counts - ends).repeat(counts) + np.arange(ends[-1] if len(ends) else 0))


def batches(counts: Indices) -> Iterator[slice]:
    """Cut a list of runs with so many readings into batches that the processor's cache holds."""
    ends, first = counts.cumsum(), 0
    while first < len(counts):
        stop = max(int(ends.searchsorted(ends[first] - counts[first] + _AT_ONCE, "right")), first + 1)
        yield slice(first, stop)
        first = stop
