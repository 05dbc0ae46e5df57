"""Run versions over readings of the past, through the same code that serves them live."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from softassay.samples.long_assays import long_row, weights_of, window_edges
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
from softassay_models.arrays import Matrix, Vector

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
        watch = self._watches.pop(served, None) or Watch(served, needs, self._recent)
        # The last three are enough for a backtest, which keeps one version and has a new one for each assay.
        self._watches = dict([*self._watches.items(), (served, watch)][-3:])
        return watch


def feed(recent: Recent, source: ReadingSource, start: float, end: float) -> None:
    """Insert the readings with `start` < time <= `end`."""
    for scans in source.between(recent.channels, start, end):
        recent.insert(scans)


def means_over(
    source: ReadingSource, needs: ReadingsNeeded, start: float, end: float
) -> tuple[Means, Matrix | None] | None:
    """Return the inputs of a period and the bands before it; for an instant, the tags' latest values."""
    return next(_each_period(source, needs, [start, end]))


def _each_period(
    source: ReadingSource, needs: ReadingsNeeded, edges: Sequence[float]
) -> Iterator[tuple[Means, Matrix | None] | None]:
    """Yield `means_over` for equal periods that follow one another."""
    # A maximum is no sum of pieces.
    whole = any(term.statistic for term in needs.formulas.values())
    # A period needs its pieces in memory, and not the window's length.
    spared = needs.window.length if edges[1] > edges[0] else 0.0
    recent = Recent([needs], extra=min(edges[1] - edges[0], math.inf if whole else _LONGEST_PIECE) - spared)
    inputs = WindowInputs(needs, recent)
    feed(recent, source, edges[0] - needs.reach + (0.0 if needs.past else spared), edges[0])
    for start, end in pairwise(edges):
        sums = []
        for first, last in pairwise(
            np.linspace(start, end, math.ceil((end - start) / _LONGEST_PIECE) + 1).tolist()
        ):
            feed(recent, source, first, last)
            sums.append(inputs.sums(first, last))
        if recent.log.newest == -math.inf:
            yield None
            continue
        for buckets in recent.buckets.values():
            buckets.update(recent.log, recent.log.newest, end)
        if sums:
            means = inputs.from_sums(np.sum(sums, axis=0), end - start, needs.window.min_coverage)
        means = inputs.with_statistics(means, start, end) if sums else inputs.ending(end)
        yield means, None if (past := inputs.past(end)) is None else past.bands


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
    if (edges := window_edges(start, end, window.length)) is not None:
        return _long_row(source, needs, edges)
    if (found := means_over(source, needs, start, end)) is None or np.isnan(found[0].values).mean() > 0.5:
        return None
    return _cells(needs, *found)


def _long_row(
    source: ReadingSource, needs: ReadingsNeeded, edges: Vector
) -> dict[str, float | str | None] | None:
    window, found = needs.window, list(_each_period(source, needs, edges.tolist()))
    coverage = np.array([np.median(each[0].coverage) if each else 0.0 for each in found])
    if coverage.mean() < max(window.min_coverage - 1e-9, 1e-9):
        return None
    schema = {name: pl.String if each.states else pl.Float64 for name, each in window.tags.items()}
    schema |= {companion_name(name, role): pl.Float64 for name in needs.names for role in PAST_ROLES}
    rows = pl.DataFrame([_cells(needs, *each) if each else dict.fromkeys(schema) for each in found], schema)
    weights = weights_of(coverage, rows[window.flow].to_numpy() if window.flow else None, window.min_coverage)
    return long_row(rows, needs.names, edges[1:], weights) or None


def _cells(needs: ReadingsNeeded, means: Means, past: Matrix | None) -> dict[str, float | str | None]:
    cells = named(needs, means)
    for name, bands in zip(needs.names, [] if past is None else past.tolist(), strict=False):
        roles = zip(PAST_ROLES, bands, strict=True)
        cells |= {companion_name(name, role): mean for role, mean in roles if not math.isnan(mean)}
    return cells
