"""Run versions over the stored readings, through the same code that serves them live."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import sqlalchemy as sa

from softassay.serving.live.recent import FEWEST_ROWS, Recent
from softassay.serving.live.watch import MOST_AHEAD, Inputs, ReadingsNeeded, Watch, recent_for
from softassay.serving.served import Served
from softassay.signals.window import Means
from softassay.store import readings

_LONGEST_PIECE = 6 * 3600.0


def fill(connection: sa.Connection, recent: Recent, now: float, end: float, rows: int = FEWEST_ROWS) -> None:
    """Load what an estimate at `now` can depend on, and at least `rows` readings, up to `end`."""
    end = min(end, now + MOST_AHEAD)
    back = readings.time_back(connection, end, rows)
    start = -math.inf if back is None else min(back, now - recent.horizon)
    for page in readings.between(connection, start, end):
        recent.insert(page)


class Replay:
    """Steps forward in time. `extra` seconds more stay in memory, for a period longer than the window."""

    def __init__(self, connection: sa.Connection, versions: Sequence[Served], extra: float = 0.0) -> None:
        self._connection, self._extra = connection, extra
        self._needs = [(served, ReadingsNeeded(served)) for served in versions]
        self._recent = recent_for([])
        self._watches: list[Watch] = []
        self._now = -math.inf

    def at(self, now: float) -> list[Watch]:
        """Return the versions' watches as they stood at this time."""
        if 0 <= now - self._now <= self._recent.horizon:
            for page in readings.between(self._connection, self._now, now):
                self._recent.insert(page)
        else:
            self._recent = recent_for([needs for _, needs in self._needs], self._extra)
            self._watches = [Watch(served, needs, self._recent) for served, needs in self._needs]
            fill(self._connection, self._recent, now, now, rows=200)
        self._now = now
        return self._watches


def inputs_over(connection: sa.Connection, served: Served, start: float, end: float) -> Inputs:
    """Return the means over a period, taken a piece at a time: weeks of readings do not fit in memory."""
    edges = np.linspace(start, end, math.ceil((end - start) / _LONGEST_PIECE) + 1).tolist()
    replay, pieces = Replay(connection, [served], extra=edges[1] - start), []
    for first, last in pairwise(edges):
        [watch] = replay.at(last)
        pieces.append(watch.means(first, last))
    values, coverage = np.array(pieces).swapaxes(0, 1)
    known = coverage.sum(axis=0)
    mean = np.nansum(values * coverage, axis=0) / np.where(np.isnan(values).all(axis=0), np.nan, known)
    return watch.inputs(start, end, Means(mean, known / len(pieces)))
