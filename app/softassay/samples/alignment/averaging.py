"""Average a process log over the assays' periods, one tag at a time, and learn what its readings are like."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from softassay.samples.alignment.guards import MOST_WINDOWS, relations_among, swing_of
from softassay.samples.alignment.line_logs import LineLogs, LoggedTag
from softassay.samples.alignment.process_log import ProcessLog, sums
from softassay.samples.long_assays import long_row, weights_of, window_edges
from softassay.signals import stops
from softassay.signals.derived import statistic_of
from softassay.signals.memory import BUCKETS_PER_WINDOW, PAST_ROLES, band_edges
from softassay.signals.records import Restart, Swing, TagRhythm, Window
from softassay.signals.window import Rule, mean_of, standing
from softassay.tables.columns import companion_name
from softassay_models.arrays import Indices, Matrix, Vector

# With more assays than this, a table is a log of its own, and five more columns for each tag cost too much.
MOST_ASSAYS_WITH_MEMORY = 5000
# A few of the earliest are enough to say how soon after a stop the assays begin.
_MOST_RESTARTS = 50


class Periods:
    """What is averaged: the period of each short assay, and each window of a long one.

    `firsts` says where each assay's periods begin. `by_line` has the periods of each of the `known` lines.
    """

    def __init__(
        self, starts: Vector, ends: Vector, lines: Sequence[str], known: Sequence[str], length: float
    ) -> None:
        cuts = [
            window_edges(start, end, length)
            for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        ]
        edges = [
            (start, end) if own is None else own for start, end, own in zip(starts, ends, cuts, strict=True)
        ]
        self.is_long = np.array([each is not None for each in cuts])
        self.counts = np.array([len(each) - 1 for each in edges])
        self.firsts = self.counts.cumsum() - self.counts
        self.starts = np.array([start for each in edges for start in each[:-1]])
        self.ends = np.array([end for each in edges for end in each[1:]])
        self.by_line = [np.flatnonzero(np.repeat(np.equal(lines, line), self.counts)) for line in known]

    def by_assay(self, shares: Matrix) -> Matrix:
        """Average a share of each period over each assay's periods, along the last axis."""
        return np.asarray(np.add.reduceat(shares, self.firsts, axis=-1) / self.counts)


class Averager:
    """Collects the tags' means with their past, their `coverage`, and all that a `Window` tells of them."""

    def __init__(self, logs: LineLogs, periods: Periods, plan: Window) -> None:
        self._logs, self._periods, self._plan = logs, periods, plan
        self._memory = len(periods.firsts) <= MOST_ASSAYS_WITH_MEMORY
        self._means: list[pl.Series] = []
        self.coverage: list[Vector] = []
        self.rhythms: dict[str, TagRhythm] = {}
        # Windows all through the log. What came after the last assay was not known when that was sampled.
        first, last = min(log.times[0] for log in logs.logs), periods.ends.max()
        step = max((last - first) * len(logs.logs) / MOST_WINDOWS, plan.length / 4)
        self._probes = np.arange(last, first + plan.length, -step)[::-1]
        self._probed: dict[str, tuple[Vector, Vector]] = {}

    def add(self, tag: LoggedTag, delay: float) -> None:
        """Take in one tag."""
        periods, name, is_mean = self._periods, tag.name, not (tag.rhythm.states or tag.statistic)
        # For each period: its coverage, its value, and the bands of its past.
        found = np.full((2 + len(PAST_ROLES) * (is_mean and self._memory), len(periods.starts)), np.nan)
        probed, swings = [], []
        for line, own in enumerate(periods.by_line):
            if len(own):
                found[:, own], probes, swing = self._on_line(tag, line, own, delay, len(found) > 2)
                probed.append(probes)
                swings += [swing] if swing else []
        self.coverage.append(found[0])
        cells = pl.Series(name, found[1], nan_to_null=True)
        self._means.append(
            pl.Series(name, tag.rhythm.states)[cells.cast(pl.UInt32)] if tag.rhythm.states else cells
        )
        for role, band in zip(PAST_ROLES, found[2:], strict=False):
            self._means.append(pl.Series(companion_name(name, role), band, nan_to_null=True))
        self.rhythms[name] = tag.rhythm.model_copy(update={"swing": _widest(swings) if is_mean else None})
        if is_mean and name not in self._plan.derived:  # a formula cannot vouch for its own tags
            self._probed[name] = np.column_stack(probed).ravel(), found[1]

    def _on_line(
        self, tag: LoggedTag, line: int, own: Indices, delay: float, with_past: bool
    ) -> tuple[Matrix, Vector, Swing | None]:
        process, length = self._logs.logs[line], self._plan.length
        log, average = process.gated(tag.readings[line], tag.rule)
        starts, ends = self._periods.starts[own] - delay, self._periods.ends[own] - delay
        spans = [(starts, ends), (self._probes - length - delay, self._probes - delay)]
        if with_past:
            edges = band_edges(ends, length).T * (length / BUCKETS_PER_WINDOW)
            spans += zip(edges[1:], edges[:-1], strict=True)
        summed = sums(log, average, spans)
        means, probed, *bands = (
            mean_of(area, known, self._plan.min_coverage * (last - first))
            for (area, known), (first, last) in zip(summed, spans, strict=True)
        )
        times, values, rested = log.column(0)
        counted = np.where(process.runs_at(times) & (rested < tag.rule.frozen_after), values, np.nan)
        swing = swing_of(times, counted, starts, ends, means)
        if states := tag.rhythm.states:
            each_state = (
                process.gated(tag.readings[line], tag.rule._replace(state=at)) for at in range(len(states))
            )
            longest = np.argmax([sums(*each, spans[:1])[0][0] for each in each_state], axis=0)
            means = np.where(np.isnan(means), np.nan, longest)
        for at in np.flatnonzero(~np.isnan(means)) if tag.statistic else ():
            means[at] = statistic_of(tag.statistic, *standing(log, average, starts[at], ends[at]))
        return np.array([(summed[0][1] / (ends - starts)).clip(0, 1), means, *bands]), probed, swing

    def rows(self) -> pl.DataFrame:
        """Return a row for each assay."""
        periods, plan, windows = self._periods, self._plan, pl.DataFrame(self._means)
        if not periods.is_long.any():
            return windows
        coverage, rows = np.median(self.coverage, axis=0), []
        for first, count, is_long in zip(
            periods.firsts.tolist(), periods.counts.tolist(), periods.is_long, strict=True
        ):
            own = slice(first, first + count)
            if is_long:
                flow = windows[plan.flow][own].to_numpy() if plan.flow else None
                weights = weights_of(coverage[own], flow, plan.min_coverage)
                rows.append(long_row(windows[own], list(self.rhythms), periods.ends[own], weights))
            else:
                rows.append(windows.row(first, named=True))
        texts = dict.fromkeys((name for row in rows for name in row), pl.String())
        return pl.DataFrame(
            [
                pl.Series(name, [row.get(name) for row in rows], kind)
                for name, kind in (texts | windows.schema).items()
            ]
        )

    def running_shares(self) -> Vector | None:
        """Return the share of each period in which the plant was seen to run, if there is a condition."""
        if self._logs.running is None:
            return None
        periods, shares = self._periods, np.zeros(len(self._periods.starts))
        for process, own in zip(self._logs.logs, periods.by_line, strict=True):
            if len(own):
                starts, ends = periods.starts[own], periods.ends[own]
                shares[own] = _running(process, starts, ends)[0] / (ends - starts)
        return shares

    def learned(self) -> Window:
        """Return the window with what the log showed of its tags and its stops."""
        relations = []
        if self._probed:
            logged, assayed = (np.column_stack(each) for each in zip(*self._probed.values(), strict=True))
            relations = relations_among(list(self._probed), logged, assayed)
        # A cartridge has sampled every restart, but says next to nothing about any one of them.
        is_short, restarts = np.repeat(~self._periods.is_long, self._periods.counts), []
        for process, own in zip(self._logs.logs, self._periods.by_line, strict=True):
            restarts += _restarts(process, self._periods.ends[own[is_short[own]]])
        learned = {
            "tags": self.rhythms,
            "max_hold": float(np.median([each.hold for each in self.rhythms.values()])),
            "running": self._logs.running,
            "running_habit": self._logs.running_habit,
            "memory": self._memory,
            "relations": relations,
            "restarts": sorted(restarts, key=lambda each: each.since)[:_MOST_RESTARTS],
        }
        return self._plan.model_copy(update=learned)


def _widest(swings: Sequence[Swing]) -> Swing | None:
    if not swings:
        return None
    down, up, lowest = zip(*((each.down, each.up, each.lowest) for each in swings), strict=True)
    return Swing(down=max(down), up=max(up), lowest=min(lowest))


def _running(process: ProcessLog, starts: Vector, ends: Vector) -> tuple[Vector, Vector]:
    """Return the seconds of each period in which the plant ran, and those in which its state is known."""
    assert process.gate is not None
    test, readings = process.gate
    log, average = process.gated(readings, Rule(test.hold))
    running, logged = (
        sums(log, each, [(starts, ends)])[0][1] for each in (average, replace(average, gate=None))
    )
    return running, logged


def _restarts(process: ProcessLog, ends: Vector) -> list[Restart]:
    """Return how soon after a stop, and after how long a one, these assays were sampled."""
    if process.gate is None or not len(ends):
        return []
    periods = [
        (end, stops.buckets_before(end, stops.LONGEST_SETTLING))
        for end in np.unique(ends)[-MOST_ASSAYS_WITH_MEMORY:].tolist()
    ]
    numbers = np.unique(np.concatenate([each for _, each in periods]))
    begins = np.asarray(numbers * stops.BUCKET, dtype=np.float64)
    running, logged = _running(process, begins, begins + stops.BUCKET)
    stopped = running < logged / 2
    found = (stops.last_restart(stopped[numbers.searchsorted(each)], each, end) for end, each in periods)
    return list(filter(None, found))
