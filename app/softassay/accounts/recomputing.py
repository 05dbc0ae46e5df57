"""Estimate afterwards what the sensor would have published, had the readings come in time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import sqlalchemy as sa

from softassay.schemas.accounts import QUARTER
from softassay.schemas.verdict import Verdict
from softassay.serving.live.needs import ReadingsNeeded
from softassay.serving.live.publications import entry_of
from softassay.serving.live.publish import with_bias
from softassay.serving.live.readings import Channels, Scans
from softassay.serving.live.recent import Recent
from softassay.serving.live.replay import Replay, feed
from softassay.serving.live.sources import StoredReadings
from softassay.serving.live.watch import needs_of
from softassay.serving.served import Served
from softassay.store.recomputed import Recomputed
from softassay_models.arrays import Vector

# Seconds between estimates: the longest of these in which a twelfth of the window at most is renewed.
_STEPS, _STEPS_A_WINDOW = (60, 300, QUARTER), 12
_JUST_AFTER = 1e-3
# Asking the store at each step would take a quarter of the time.
_READ_AHEAD = 4 * 3600.0


class _InTime:
    """The stored readings, as if each had arrived at its own time."""

    def __init__(self, connection: sa.Connection) -> None:
        self._stored = StoredReadings(connection)
        self._ahead: tuple[Channels, float, float, list[Scans]] | None = None

    def between(self, channels: Channels, start: float, end: float) -> Iterator[Scans]:
        pages: Iterable[Scans]
        if end - start > _READ_AHEAD:
            pages = self._stored.between(channels, start, end)
        else:
            ahead, until = self._ahead, start + _READ_AHEAD
            if ahead is None or ahead[0] is not channels or not ahead[1] <= start <= end <= ahead[2]:
                self._ahead = ahead = (
                    channels,
                    start,
                    until,
                    list(self._stored.between(channels, start, until)),
                )
            pages = ahead[3]
        for page in pages:
            if (rows := slice(*page.times.searchsorted([start, end], "right"))).start < rows.stop:
                yield Scans(page.times[rows], page.times[rows], page.values[rows], page.present[rows])


class Recomputer:
    """Goes forward in time through the code that serves live estimates."""

    def __init__(self, connection: sa.Connection, served: Served, verdict: Verdict) -> None:
        self._source, self._served, self._verdict = _InTime(connection), served, verdict
        self._replay, self._needs = Replay(self._source), needs_of(served)
        self._channels = Channels(self._needs.channels, served.feed)
        self._hold = max(rule.hold for rule in self._needs.tags.rules)
        self._step = max(each for each in _STEPS if each <= max(served.window.length / _STEPS_A_WINDOW, 60))

    def over(self, gaps: Sequence[tuple[float, float]]) -> list[Recomputed]:
        """Estimate throughout these spans, which are in order, wherever there are readings."""
        found = []
        for start, end in gaps:
            for moment, until in self._moments(start, end):
                estimate, added = with_bias(self._replay.at(moment, self._served), moment, self._verdict)
                entry = entry_of(estimate, added, moment)
                if "no_readings" not in (entry.reasons or ()):
                    found.append(Recomputed(entry, until))
        return found

    def _moments(self, start: float, end: float) -> list[tuple[float, float]]:
        """Return when to estimate, and until when each estimate stands.

        That is once in each step that has a reading, and exactly where a quarter of an hour begins, the
        plant stops or starts, or the feed falls silent or returns.
        """
        scans = self._source.between(self._channels, start - self._hold, end)
        if not len(times := np.concatenate([np.empty(0), *(each.times for each in scans)])):
            return []
        switches = self._switches(start, end)
        pauses, steps = np.diff(times, prepend=-np.inf), times // self._step * self._step
        is_first = np.diff(steps, prepend=-np.inf) > 0
        # In a fast feed the step's start is as good as its first reading, and is often needed anyway.
        regular = np.where(pauses < self._step / 2, steps, times)[is_first]
        silences = times[np.append(pauses[1:], np.inf) > self._hold] + self._hold
        quarters = np.arange(start // QUARTER * QUARTER, end, QUARTER)
        every = [np.array([start, end]), regular, switches, times[pauses > self._hold], silences, quarters]
        cuts = np.unique(np.concatenate(every).clip(start, end))
        latest = np.append(times, -np.inf)[times.searchsorted(cuts[:-1], "right") - 1]
        is_fed = (cuts[:-1] + _JUST_AFTER - latest < self._hold).tolist()
        return [span for span, fed in zip(pairwise(cuts.tolist()), is_fed, strict=True) if fed]

    def _switches(self, start: float, end: float) -> Vector:
        """Return the times at which the running condition turns."""
        window, first = self._served.window.model_copy(update={"memory": False}), self._needs.names[:1]
        needs = ReadingsNeeded(window, first, {}, line=self._served.feed)
        recent = Recent([needs], extra=end - start)
        if (gate := recent.averages(needs.tags).gate) is None:
            return np.empty(0)
        feed(recent, self._source, start - needs.lead - needs.look_back, end)
        # A long stop is one halt for each reading, and where two of those meet nothing turns.
        return np.setxor1d(*gate.halts(recent.log, np.array([start]), np.array([end])))
