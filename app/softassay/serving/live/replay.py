"""Run versions over readings of the past, through the same code that serves them live."""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from softassay.schemas.models import Limits
from softassay.serving.live.inputs import WindowInputs
from softassay.serving.live.needs import ReadingsNeeded
from softassay.serving.live.recent import Recent
from softassay.serving.live.sources import ReadingSource
from softassay.serving.live.watch import Watch, needs_of
from softassay.serving.served import Served
from softassay.signals.memory import PAST_ROLES
from softassay.signals.records import Window
from softassay.signals.window import Means
from softassay.tables.columns import companion_name
from softassay_models.arrays import Matrix

# Weeks of readings do not fit in memory, so a long period is summed in pieces of at most this many seconds.
_LONGEST_PIECE = 6 * 3600.0


class Replay:
    """Steps forward in time. A step back, another line, or a version with other tags starts it afresh."""

    def __init__(self, source: ReadingSource) -> None:
        self._source = source
        self._needs: list[ReadingsNeeded] = []
        self._recent, self._now = Recent([]), -math.inf
        self._watches: dict[Served, Watch] = {}

    def at(self, now: float, served: Served) -> Watch:
        """Return the version's watch as it stood at this time."""
        needs = self._watches[served].needs if served in self._watches else needs_of(served)
        if not self._recent.serves(needs):
            same_line = [each for each in self._needs if each.line == needs.line]
            self._needs, self._now = [*same_line, needs], -math.inf
        if not 0 <= now - self._now <= self._recent.reach:
            self._recent, self._watches = Recent(self._needs), {}
            self._now = now - self._recent.reach
        feed(self._recent, self._source, self._now, now)
        self._now = now
        if served not in self._watches:
            # Two are enough to compare versions, and a backtest has a new one for each assay.
            self._watches = dict([*self._watches.items(), (served, Watch(served, needs, self._recent))][-2:])
        return self._watches[served]


def feed(recent: Recent, source: ReadingSource, start: float, end: float) -> None:
    """Insert the readings with `start` < time <= `end`."""
    for scans in source.between(recent.channels, start, end):
        recent.insert(scans)


def means_over(
    source: ReadingSource, needs: ReadingsNeeded, start: float, end: float
) -> tuple[Means, Matrix | None] | None:
    """Return the inputs of a period and the bands before it; for an instant, the tags' latest values."""
    edges = np.linspace(start, end, math.ceil((end - start) / _LONGEST_PIECE) + 1).tolist()
    # A period needs its pieces in memory, and not the window's length.
    spared = needs.window.length if end > start else 0.0
    recent = Recent([needs], extra=min(end - start, _LONGEST_PIECE) - spared)
    inputs, sums = WindowInputs(needs, recent), []
    feed(recent, source, start - needs.reach + (0.0 if needs.past else spared), start)
    for first, last in pairwise(edges):
        feed(recent, source, first, last)
        sums.append(inputs.sums(first, last))
    if recent.log.newest == -math.inf:
        return None
    for buckets in recent.buckets.values():
        buckets.update(recent.log, recent.log.newest, end)
    means = (
        inputs.from_sums(np.sum(sums, axis=0), end - start, needs.window.min_coverage)
        if sums
        else inputs.ending(end)
    )
    return means, None if (past := inputs.past(end)) is None else past.bands


def named(needs: ReadingsNeeded, means: Means) -> dict[str, float | str | None]:
    """Return the inputs by tag, with None for a gap or a text that the log never had."""
    cells: dict[str, float | str | None] = {}
    for name, value in zip(needs.names, means.values.tolist(), strict=True):
        states = needs.window.tags[name].states
        is_gap = math.isnan(value) or (states and value < 0)
        cells[name] = None if is_gap else states[int(value)] if states else value
    return cells


def row_over(
    source: ReadingSource,
    window: Window,
    start: float,
    end: float,
    limits: Mapping[str, Limits],
    line: str = "",
) -> dict[str, float | str | None] | None:
    """Return the cells of an aligned row for this period, or None if the readings cover too little of it."""
    needs = ReadingsNeeded(window, list(window.tags), limits, line=line)
    if (found := means_over(source, needs, start, end)) is None or np.isnan(found[0].values).mean() > 0.5:
        return None
    means, past = found
    cells = named(needs, means)
    for name, bands in zip(needs.names, [] if past is None else past.tolist(), strict=False):
        roles = zip(PAST_ROLES, bands, strict=True)
        cells |= {companion_name(name, role): mean for role, mean in roles if not math.isnan(mean)}
    return cells
