"""Average a process log over the assays' periods, one tag at a time, and learn what its readings are like."""

import numpy as np
import polars as pl

from softassay.samples.alignment.guards import MOST_WINDOWS, relations_among, swing_of
from softassay.samples.alignment.process_log import ProcessLog, Trace
from softassay.signals import stops
from softassay.signals.memory import BUCKETS_PER_WINDOW, PAST_ROLES, band_edges
from softassay.signals.records import Restart, TagRhythm, Window
from softassay.signals.window import Rule, mean_of
from softassay.tables.columns import companion_name
from softassay.tables.table import Table
from softassay_models.arrays import Vector

# With more assays than this, a table is a log of its own, and five more columns for each tag cost too much.
MOST_ASSAYS_WITH_MEMORY = 5000
# A few of the earliest are enough to say how soon after a stop the assays begin.
_MOST_RESTARTS = 50


class Averager:
    """Collects the tags' `means` with their past, their `coverage`, and all that a `Window` tells of them."""

    def __init__(self, log: ProcessLog, starts: Vector, ends: Vector, length: float, least: float) -> None:
        self._log, self._starts, self._ends, self._length, self._least = log, starts, ends, length, least
        self.memory = len(starts) <= MOST_ASSAYS_WITH_MEMORY
        self.means: list[pl.Series] = []
        self.coverage: list[Vector] = []
        self.rhythms: dict[str, TagRhythm] = {}
        # Windows all through the log. What came after the last assay was not known when that was sampled.
        step = max((ends.max() - log.times[0]) / MOST_WINDOWS, length / 4)
        self._probes = np.arange(ends.max(), log.times[0] + length, -step)[::-1]
        self._probed: dict[str, tuple[Vector, Vector]] = {}

    def add(self, trace: Trace, delay: float) -> None:
        """Take in one tag."""
        name, rhythm, log = trace.column.name, trace.rhythm, self._log.log_of(trace)
        starts, ends = self._starts - delay, self._ends - delay
        rule = Rule(rhythm.hold, rhythm.frozen_after or np.inf)
        spans = [(starts, ends)]
        if not rhythm.states:
            spans.append((self._probes - self._length - delay, self._probes - delay))
        if self.memory and not rhythm.states:
            edges = band_edges(ends, self._length).T * (self._length / BUCKETS_PER_WINDOW)
            spans += zip(edges[1:], edges[:-1], strict=True)
        sums = self._log.sums(log, rule, spans)
        means, *others = (
            mean_of(area, known, self._least * (last - first))
            for (area, known), (first, last) in zip(sums, spans, strict=True)
        )
        self.coverage.append((sums[0][1] / (ends - starts)).clip(0, 1))
        cells = pl.Series(name, means, nan_to_null=True)
        if rhythm.states:
            states = range(len(rhythm.states))
            shares = [self._log.sums(log, rule._replace(state=state), spans)[0][0] for state in states]
            self.means.append(
                pl.Series(name, rhythm.states)[np.argmax(shares, axis=0)].set(cells.is_null(), None)
            )
        else:
            past = zip(PAST_ROLES, others[1:], strict=False)
            self.means += [
                cells,
                *(pl.Series(companion_name(name, role), band, nan_to_null=True) for role, band in past),
            ]
            times, values, rested = log.column(0)
            counted = np.where(self._log.runs_at(times) & (rested < rule.frozen_after), values, np.nan)
            rhythm = rhythm.model_copy(update={"swing": swing_of(times, counted, starts, ends, means)})
            self._probed[name] = others[0], means
        self.rhythms[name] = rhythm

    def learned(self, window: Window) -> Window:
        """Return the window with what the log showed of its tags and its stops."""
        relations = []
        if self._probed:
            logged, assayed = (np.column_stack(each) for each in zip(*self._probed.values(), strict=True))
            relations = relations_among(list(self._probed), logged, assayed)
        return window.model_copy(
            update={"tags": self.rhythms, "relations": relations, "restarts": self._restarts()}
        )

    def _restarts(self) -> list[Restart]:
        """Return how soon after a stop, and after how long a one, the soonest assays were sampled."""
        if (gate := self._log.gate) is None:
            return []
        periods = [
            (end, stops.buckets_before(end, stops.LONGEST_SETTLING))
            for end in np.unique(self._ends)[-MOST_ASSAYS_WITH_MEMORY:].tolist()
        ]
        numbers = np.unique(np.concatenate([each for _, each in periods]))
        begins = np.asarray(numbers * stops.BUCKET, dtype=np.float64)
        log, rule, span = self._log.log_of(gate), Rule(gate.rhythm.hold), [(begins, begins + stops.BUCKET)]
        running, logged = (self._log.sums(log, rule, span, gated)[0][1] for gated in (True, False))
        stopped = running < logged / 2
        found = (stops.last_restart(stopped[numbers.searchsorted(each)], each, end) for end, each in periods)
        return sorted(filter(None, found), key=lambda each: each.since)[:_MOST_RESTARTS]


def relearned(window: Window, process: Table, clock: str | None, starts: Vector, ends: Vector) -> Window:
    """Return an aligned dataset's window as these of its assays alone would have made it."""
    log = ProcessLog(process, clock, window.length, None, window)
    if window.running:
        log.require(window.running)
    averager = Averager(log, starts, ends, window.length, window.min_coverage)
    for trace in log.traces([column for column in process.columns if column.name in window.tags]):
        averager.add(trace, window.delays.get(trace.column.name, 0.0))
    return averager.learned(window)
