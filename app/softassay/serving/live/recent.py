"""The recent readings, in memory and in time order, however late or often they arrived."""

import math
from collections.abc import Sequence
from weakref import WeakSet

import numpy as np

from softassay.serving.live.needs import Averaging, ReadingsNeeded
from softassay.serving.live.readings import Channels, Scans
from softassay.serving.live.silence import Silences
from softassay.signals.memory import Buckets
from softassay.signals.rests import rests
from softassay.signals.window import Averages, Log, RunningTest, SlidingWindow, carried
from softassay_models.arrays import Matrix

# Past the horizon, this many rows stay, so that a tag of a slow log can be seen to freeze.
FEWEST_ROWS = 2000
# 1 GB: two days of 300 tags at one reading a second. Beyond it the oldest rows go, and coverage falls.
MOST_CELLS = 50_000_000


class Recent:
    """A `log` that reaches `horizon` seconds behind its newest row, and `buckets` of what came before.

    It holds nothing up to `floor`. `holes` lists the spans whose buckets lack readings from there, and must
    be summed from the store. All of it is one line's. Not thread-safe.
    """

    def __init__(self, needs: Sequence[ReadingsNeeded], extra: float = 0.0) -> None:
        self.channels = Channels(
            (one for each in needs for one in each.channels), needs[0].line if needs else ""
        )
        self.horizon = max((each.horizon for each in needs), default=0.0) + extra
        self.reach = max((each.reach for each in needs), default=0.0) + extra
        self.buckets = {
            each: Buckets(self.averages(each.averaging), each.width, each.kept)
            for each in {bucketing for each in needs for bucketing in each.bucketings}
        }
        # A reading counts in buckets up to this far from its time.
        self.margin = max((each.lead for each in needs), default=0.0)
        self.margin += max((each.width for each in self.buckets), default=0.0)
        self.windows: WeakSet[SlidingWindow] = WeakSet()
        self.holes: list[tuple[float, float]] = []
        self.floor, self.revision = -math.inf, 0
        self._room = self._empty(0)
        self.log = self._room.rows(slice(0))
        self.silences = Silences(self.log)

    def serves(self, needs: ReadingsNeeded) -> bool:
        """Whether it holds all that these needs ask for."""
        has_channels = needs.line == self.channels.line and self.channels.columns.keys() >= set(
            needs.channels
        )
        return has_channels and needs.horizon <= self.horizon and self.buckets.keys() >= set(needs.bucketings)

    def averages(self, averaging: Averaging) -> Averages:
        """Lay out an averaging on the log's columns."""
        columns, gate = self.channels.columns, None
        if averaging.running:
            running, channel, hold = averaging.running
            gate = RunningTest.of(running, channel.states, columns[channel], hold)
        return Averages.of([columns[each] for each in averaging.channels], averaging.rules, gate)

    def insert(self, scans: Scans) -> None:
        """Add readings: of two for one tag and time, the one that arrived later counts."""
        held = self.log.times
        if len(held) >= FEWEST_ROWS:
            self.floor = max(self.floor, min(held[-1] - self.horizon, held[-FEWEST_ROWS]))
        if len(old := scans.times[scans.times <= self.floor]):
            self.note_hole(old.min(), old.max())
            scans = Scans._make(each[scans.times > self.floor] for each in scans)
        if not len(scans.times):
            return
        earliest = float(scans.times.min())
        changed = min(earliest, held[-1]) if len(held) else earliest
        for window in self.windows:
            window.forget_after(earliest)
        first = int(held.searchsorted(earliest))
        self._write(first, self._rebuilt(first, earliest, scans))
        self.silences.note(scans)
        for buckets in self.buckets.values():
            buckets.update(self.log, changed, self.log.times[-1])
        if len(held) and earliest < min(held[-1], self.floor + self.margin):
            self.note_hole(earliest, earliest)
        self.revision += 1

    def note_hole(self, start: float, end: float) -> None:
        """Have the buckets summed from the store, wherever readings of this span count in them."""
        start = max(start, self.log.times[-1] - self.reach) if len(self.log.times) else start
        if self.buckets and start <= end:
            if self.holes and start <= self.holes[-1][1] and end + self.margin >= self.holes[-1][0]:
                other = self.holes.pop()
                start, end = min(start, other[0]), max(end, other[1] - self.margin)
            self.holes.append((start, end + self.margin))

    def _rebuilt(self, first: int, earliest: float, scans: Scans) -> Log:
        """Return the rows from `first` on with the scans among them. The row before is carried forward."""
        log, seed = self.log, min(first, 1)
        kept = slice(first - seed, None)
        own = log.since[kept] == log.times[kept, None]
        own[:seed] = True
        times = np.concatenate([log.times[kept], scans.times])
        order = np.argsort(times, kind="stable")
        times = times[order]
        values, since = carried(
            times, np.vstack([log.values[kept], scans.values])[order], np.vstack([own, scans.present])[order]
        )
        since = np.where(since < earliest, log.since[first - 1], since) if seed else since
        rows = np.flatnonzero(np.diff(times, append=np.inf) > 0)[seed:]
        values, since = values[rows], since[rows]
        return Log(times[rows], values, since, rests(values, since, *self._rests_before(first, values)))

    def _rests_before(self, first: int, values: Matrix) -> tuple[Matrix, Matrix]:
        """Return each column's last number before this row, and since when it had shown it."""
        log, columns = self.log, np.arange(values.shape[1])
        if not first:
            return np.full(len(columns), np.nan), np.full(len(columns), -np.inf)
        rows = np.full(len(columns), first - 1)
        if (gaps := np.isnan(log.values[first - 1])).any():
            back = gaps & ~np.isnan(values).all(axis=0)
            rows[back] -= (~np.isnan(log.values[first - 1 :: -1, back])).argmax(axis=0)
        last = log.values[rows, columns]
        return last, np.where(np.isnan(last), -np.inf, log.since[rows, columns] - log.rested[rows, columns])

    def _write(self, first: int, tail: Log) -> None:
        if first + len(tail.times) > len(self._room.times):
            first = self._make_room(first, tail)
        end = first + len(tail.times)
        for name, room in vars(self._room).items():
            room[first:end] = getattr(tail, name)
            setattr(self.log, name, room[:end])  # the sliding windows hold this same object

    def _make_room(self, first: int, tail: Log) -> int:
        """Move the rows that are still needed to the front, and return how many they are."""
        log, rows = self.log, first + len(tail.times)
        expired = (
            int(log.times.searchsorted(min(tail.times[0], log.times[-1]) - self.horizon)) - 1 if first else 0
        )
        surplus = rows - MOST_CELLS // len(self.channels.columns)
        dropped = min(max(min(expired, rows - FEWEST_ROWS), surplus, 0), max(first - 1, 0))
        if dropped:
            self.floor = max(self.floor, log.times[dropped])
            for window in self.windows:
                window.forget_before(log.times[dropped])
        if (rows - dropped) * 9 // 8 > len(self._room.times):
            self._room = self._empty((rows - dropped) * 5 // 4 + 64)
        for name, room in vars(self._room).items():
            room[: first - dropped] = getattr(log, name)[dropped:first]
            setattr(log, name, room[:0])  # frees the old array before the next one is copied
        return first - dropped

    def _empty(self, rows: int) -> Log:
        shape = rows, len(self.channels.columns)
        values, since = np.empty(shape, order="F"), np.empty(shape, order="F")
        return Log(np.empty(rows), values, since, np.empty(shape, np.float32, order="F"))
