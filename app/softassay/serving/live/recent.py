"""The recent readings, in memory and in time order, however late or often they arrived."""

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack
from weakref import WeakSet

import numpy as np

from softassay.serving.live.needs import Averaging, ReadingsNeeded
from softassay.serving.live.readings import Channels, Scans
from softassay.serving.live.silence import Silences
from softassay.signals.derived import LONGEST_BLIND
from softassay.signals.log import Arrivals, Log
from softassay.signals.memory import Buckets
from softassay.signals.window import Averages, RunningTest, SlidingWindow
from softassay_models.arrays import Indices, Vector

# Past the horizon, this many readings of a tag stay, so that a tag of a slow log can be seen to freeze.
FEWEST_ROWS = 2000
# 1 GB: two days of 300 tags at one reading a second. Beyond it the oldest readings go, and coverage falls.
MOST_CELLS = 50_000_000
# So many readings show the pace of the feed, and so how many the horizon will hold.
_CELLS_THAT_TELL = 1_000_000


class Recent:
    """A `log` that reaches `horizon` seconds behind its newest reading, and `buckets` of what came before.

    It holds nothing up to `floor`. `holes` lists the spans whose buckets lack readings from there, and must
    be summed from the store. All of it is one line's. Not thread-safe.
    """

    def __init__(self, needs: Sequence[ReadingsNeeded], extra: float = 0.0) -> None:
        self.channels = Channels(
            (one for each in needs for one in each.channels), needs[0].line if needs else ""
        )
        self._derived = list(dict.fromkeys(one for each in needs for one in each.derived))
        self.columns: dict[Hashable, int] = {
            key: at for at, key in enumerate([*self.channels.columns, *self._derived])
        }
        self.look_back = max((each.look_back for each in needs), default=0.0)
        # Set when a reading came that is too old to hold, and yet bears on a derived tag's present value.
        self.outdated = False
        self.horizon = max((each.horizon for each in needs), default=0.0) + extra
        self.reach = max((each.reach for each in needs), default=0.0) + extra
        self.buckets = {
            each: Buckets(self.averages(each.averaging), each.width, each.kept)
            for each in {bucketing for each in needs for bucketing in each.bucketings}
        }
        # A reading counts up to `lead` after its time, and so in buckets that end up to `margin` after it.
        self.lead = max((each.lead for each in needs), default=0.0)
        self.margin = self.lead + self.look_back + max((each.width for each in self.buckets), default=0.0)
        self.windows: WeakSet[SlidingWindow] = WeakSet()
        self.holes: list[tuple[float, float]] = []
        self.floor, self.revision = -math.inf, 0
        self.log = Log(len(self.columns))
        self.silences = Silences(self.log, len(self.channels.columns))

    def serves(self, needs: ReadingsNeeded) -> bool:
        """Whether it holds all that these needs ask for."""
        has_channels = self.columns.keys() >= {*needs.channels, *needs.derived}
        if self.outdated or needs.line != self.channels.line:
            return False
        return has_channels and needs.horizon <= self.horizon and self.buckets.keys() >= set(needs.bucketings)

    def averages(self, averaging: Averaging) -> Averages:
        """Lay out an averaging on the log's columns."""
        columns, gate = self.columns, None
        if averaging.running:
            running, channel, hold = averaging.running
            gate = RunningTest.of(running, channel.states, columns[channel], hold)
        return Averages.of([columns[each] for each in averaging.channels], averaging.rules, gate)

    def insert(self, scans: Scans) -> None:
        """Add readings: of two for one tag and time, the one that arrived later counts."""
        if not len(scans.times):
            return
        densest = self._forget()
        if self.look_back:
            reaching = scans.times[scans.times > self.floor - self.look_back]
            self.outdated |= bool((reaching <= self.floor + LONGEST_BLIND).any())
        if len(old := scans.times[scans.times <= self.floor]):
            self.note_hole(old.min(), old.max())
            scans = Scans._make(each[scans.times > self.floor] for each in scans)
        # Writing readings far apart in one go would rewrite all that lies between them.
        far = max(len(densest) // 8, FEWEST_ROWS)
        for some in _clusters(scans, densest.searchsorted(scans.times), far):
            self._derive(self._write(Arrivals.of(some.times, some.values, some.present)))
        if len(scans.times):
            self.silences.note(scans)
            self.revision += 1

    def note_hole(self, start: float, end: float) -> None:
        """Have the buckets summed from the store, wherever readings of this span count in them."""
        start = max(start, self.log.newest - self.reach)
        if self.buckets and start <= end:
            if self.holes and start <= self.holes[-1][1] and end + self.margin >= self.holes[-1][0]:
                other = self.holes.pop()
                start, end = min(start, other[0]), max(end, other[1] - self.margin)
            self.holes.append((start, end + self.margin))

    def _derive(self, changed: Vector) -> None:
        """Work the derived tags out again, from the times at which their tags' columns have `changed`."""
        for derived in self._derived:
            if (start := min(changed[self.columns[each.key]] for each in derived.operands)) < math.inf:
                changed[self.columns[derived]] = start
                self._write(derived.readings(self.log, self.columns, start))

    def _write(self, arrivals: Arrivals) -> Vector:
        """Return the time from which each column has changed."""
        log, newest, earliest = self.log, self.log.newest, float(arrivals.times.min())
        if not log.has_room(arrivals):
            log.make_room(arrivals, self._growth())
        splice = log.splice(arrivals)
        with ExitStack() as stack:
            for window in self.windows:
                if window.reaches > earliest:
                    stack.enter_context(window.revised(splice))
            log.write(splice)
        for buckets in self.buckets.values():
            if earliest < newest:
                buckets.revise(log, splice)
                if earliest // buckets.width * buckets.width < self.floor + self.lead:
                    self.note_hole(earliest, earliest)
            buckets.update(log, newest if newest > -math.inf else earliest, log.newest)
        return splice.starts

    def _growth(self) -> float:
        """Return by what the log is to grow. Moving a full one would take half as much memory again."""
        counts = self.log.counts
        if (cells := counts.sum()) < _CELLS_THAT_TELL:
            return 1.5
        times = self.log.column(int(counts.argmax())).times
        when_full = min(self.horizon / max(times[-1] - times[0], 1.0), MOST_CELLS / cells)
        return float(1.25 * max(when_full, 1.0))

    def _forget(self) -> Vector:
        """Raise the floor, drop what is under it now and then, and return the longest column's times."""
        log, counts = self.log, self.log.counts
        longest = int(counts.argmax())
        if len(times := log.column(longest).times) >= FEWEST_ROWS:
            self.floor = max(self.floor, min(log.newest - self.horizon, times[-FEWEST_ROWS]))
            if (cells := counts.sum()) > MOST_CELLS:
                self.floor = max(self.floor, times[int(len(times) * (1 - MOST_CELLS / cells))])
            if times[len(times) // 16] < self.floor:
                for window in self.windows:
                    window.forget_before(self.floor)
                log.drop_before(self.floor)
        return log.column(longest).times


def _clusters(scans: Scans, places: Indices, far: int) -> Iterator[Scans]:
    """Part the scans wherever their places in the log are more than `far` apart."""
    if len(places) > 1 and len(cuts := np.flatnonzero(np.diff(ranked := np.sort(places)) > far)):
        clusters = ranked[cuts].searchsorted(places)
        for cluster in range(len(cuts) + 1):
            yield Scans._make(each[clusters == cluster] for each in scans)
    elif len(places):
        yield scans
