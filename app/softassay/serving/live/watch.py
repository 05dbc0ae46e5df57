"""One version watching the recent readings: its inputs, and the reasons that depend on time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from softassay.schemas.verdict import NO_VERDICT, Verdict
from softassay.serving.estimate import Estimate
from softassay.serving.live.recent import FEWEST_ROWS, Channel, Recent, code_of
from softassay.serving.quality import Findings, reason
from softassay.serving.served import Served
from softassay.signals.durations import format_duration, moment
from softassay.signals.records import TagRhythm, Window
from softassay.signals.values import NO_CODES, UNSEEN
from softassay.signals.window import Averages, Means, RunningTest, SlidingWindow, window_means
from softassay_models.arrays import Mask, Vector

# A model that was not trained on a log has seen no rhythm, so its tags get these.
PLAIN_HOLD = 300.0
PLAIN_FROZEN_AFTER = 1800.0
# Training takes a window with less, but an estimate is `good` only with this much.
FULL_COVERAGE = 0.8
# A reading further ahead of the clock than this was stored before the clock was set back.
MOST_AHEAD = 120.0
_LONGEST_REST_KEPT = 6 * 3600.0


@dataclass(frozen=True)
class Inputs:
    """A version's inputs, in its tags' order, over one period."""

    start: float
    end: float
    values: Vector
    coverage: Vector


def window_of(served: Served) -> Window:
    """Return the version's window. A length of zero stands for each tag's latest value."""
    if served.version.window:
        return served.version.window
    preparation, hold = served.version.preparation, format_duration(PLAIN_HOLD)
    lively = set(preparation.lively if preparation else ())
    habits = {
        tag.name: TagRhythm(
            hold=hold, frozen_after=format_duration(PLAIN_FROZEN_AFTER) if tag.name in lively else None
        )
        for tag in served.sensor.tags
    }
    return Window(length="0s", max_hold=hold, min_coverage=0.5, tags=habits)


def by_tag(served: Served, values: Vector) -> dict[str, float | str | None]:
    """Name a version's inputs, with None for a gap or an unseen category."""
    return served.reader.named(values.tolist())


class ReadingsNeeded:
    """The channels that a version reads, and how far back."""

    def __init__(self, served: Served) -> None:
        self.window = window = window_of(served)
        tags = served.sensor.tags
        self.habits = [window.tags[tag.name] for tag in tags]
        self.channels = [
            Channel(tag.name, tag.categories is not None, habit.sparse, codes)
            for tag, habit, codes in zip(tags, self.habits, served.codes, strict=True)
        ]
        holds = [habit.hold for habit in self.habits]
        if window.running and (habit := window.running_habit):
            self.channels.append(
                Channel(window.running.tag, habit.states is not None, habit.sparse, habit.codes or NO_CODES)
            )
            holds.append(habit.hold)
        rest = min(max(habit.frozen_after or 0.0 for habit in self.habits), _LONGEST_REST_KEPT)
        # The window ends at the newest reading, which may itself be one hold old.
        self.horizon = (
            max(window.length + max(window.delays.values(), default=0.0), rest) + 2 * max(holds) + 120
        )


def recent_for(needs: Sequence[ReadingsNeeded], extra: float = 0.0) -> Recent:
    """Return an empty log that serves all of these."""
    channels = (channel for each in needs for channel in each.channels)
    return Recent(channels, max((each.horizon for each in needs), default=0.0) + extra)


class Watch:
    """The window ends at the newest reading, so every process gives the same answer until the next one."""

    def __init__(self, served: Served, needs: ReadingsNeeded, recent: Recent) -> None:
        self.served, self._window, self._recent = served, needs.window, recent
        tags, window = served.sensor.tags, needs.window
        columns = np.array([recent.columns[channel] for channel in needs.channels])
        self._columns = columns[: len(tags)]
        self._holds = np.array([habit.hold for habit in needs.habits])
        self._frozen_after = np.array([habit.frozen_after or np.inf for habit in needs.habits])
        self._codes = {
            place: np.array([code_of(each) for each in tag.categories])
            for place, tag in enumerate(tags)
            if tag.categories is not None
        }
        self._is_text = np.isin(np.arange(len(tags)), list(self._codes))
        self._low = np.where(self._is_text, -np.inf, served.low)
        self._high = np.where(self._is_text, np.inf, served.high)
        self._gate = None
        if window.running and window.running_habit:
            self._gate = RunningTest(window.running, int(columns[-1]), window.running_habit.hold)

        # A lane for each tag, and after those one for each state of each text tag.
        owners = np.concatenate([np.arange(len(tags)), *(np.full(len(c), p) for p, c in self._codes.items())])
        states = np.concatenate([np.full(len(tags), np.nan), *self._codes.values()])
        limits = np.array([self._low, self._high])[:, owners]
        self._lanes = Averages(self._columns[owners], self._holds[owners], states, self._gate, limits)
        self._delays = np.array([window.delays.get(tag.name, 0.0) for tag in tags])[owners]
        arrays = self._lanes.columns, self._lanes.holds, states, limits, self._delays
        self.key = window.length, self._gate, *(each.tobytes() for each in arrays)

    def over(self, start: float, end: float, min_coverage: float | None = None) -> Inputs:
        """Return the means over any period, as aligning would give them."""
        return self.inputs(start, end, self.means(start, end), min_coverage)

    def means(self, start: float, end: float) -> Means:
        """Return each lane's mean over a period, however little of it is covered."""
        return window_means(self._recent.log, self._lanes, start - self._delays, end - self._delays)

    def newest(self) -> float:
        """Return the time of the newest reading of the version's tags, or -inf."""
        return float(self._recent.log.since[-1:, self._columns].max(initial=-np.inf))

    def present(self) -> Inputs | None:
        """Return the inputs at the newest reading of the version's tags, if there is one."""
        log, length = self._recent.log, self._window.length
        if (end := self.newest()) == -np.inf:
            return None
        if not length:
            held = end - log.since[-1, self._columns] <= self._holds
            values = np.where(held, log.values[-1, self._columns], np.nan)
            for place, codes in self._codes.items():
                if not np.isnan(values[place]):
                    values[place] = next(iter(np.flatnonzero(codes == values[place])), UNSEEN)
            return Inputs(end, end, values, 1.0 - np.isnan(values))
        if self.key not in self._recent.windows:
            self._recent.windows[self.key] = SlidingWindow(log, self._lanes, self._delays, length)
        return self.inputs(end - length, end, self._recent.windows[self.key].means(end))

    def inputs(self, start: float, end: float, means: Means, least: float | None = None) -> Inputs:
        """Turn the lanes' means into inputs, with a gap where less than `least` is covered."""
        count = len(self._columns)
        values = means.where_covered(self._window.min_coverage if least is None else least)
        lane = count
        for place, codes in self._codes.items():
            shares, lane = values[lane : lane + len(codes)], lane + len(codes)
            if not np.isnan(values[place]):
                values[place] = UNSEEN if 1 - shares.sum() > shares.max() + 1e-9 else shares.round(9).argmax()
        return Inputs(start, end, values[:count], means.coverage[:count])

    def estimate(self, now: float, verdict: Verdict = NO_VERDICT, explain: bool = False) -> Estimate:
        """Return the estimate that a caller gets at this moment."""
        log, window = self._recent.log, self._window
        since = log.since[-1, self._columns] if len(log.times) else np.full(len(self._columns), -np.inf)
        if (ahead := since > now + MOST_AHEAD).any():
            # Every new reading falls behind these, so the estimate would stand still.
            return self.served.bad(moment(now), reason("no_readings", self._names(ahead)))
        stale = now - since > self._holds
        if stale.all() or self._has_stopped(now, since) or (inputs := self.present()) is None:
            return self.served.bad(moment(now), reason("no_readings"))
        time = moment(inputs.end)
        if gate := self._gate:
            silent = now - log.since[-1, gate.column] > gate.hold
            state = log.values[-1, gate.column : gate.column + 1]
            if silent or not gate.is_met(state)[0]:
                cause = ["stale"] if silent else ["missing"] if np.isnan(state[0]) else []
                codes = ["not_running", *cause]
                return self.served.bad(time, *(reason(code, [gate.running.tag]) for code in codes))

        latest = log.values[-1, self._columns]
        rested = since - self._recent.unchanged_since[self._columns]
        sick = {
            "stale": stale & ~np.isnan(latest),
            "frozen": ~stale & ~np.isnan(latest) & (rested >= self._frozen_after),
            "missing": np.isnan(latest),
        }
        beyond = ~stale & ((latest < self._low) | (latest > self._high))
        healthy = ~np.logical_or.reduce([beyond, *sick.values()])
        thin = np.isnan(inputs.values)
        if healthy.any() and thin[healthy].mean() > 0.5:
            return self.served.bad(time, reason("warming_up", self._names(thin)))

        # A tag that has only just failed still has a usable mean; it lowers the quality all the same.
        lost = thin | (sick["frozen"] & (rested >= window.length * (1 - window.min_coverage)))
        if not window.length or not healthy.any():
            lost |= ~healthy
        if window.length:
            sick["missing"] |= beyond & lost
        faults = {code: cells & lost for code, cells in sick.items()} if lost.any() else {}
        doubts = {code: cells & ~lost for code, cells in sick.items()} | {"outside_limits": beyond}
        partial = healthy & ~lost & (inputs.coverage < FULL_COVERAGE)
        if np.count_nonzero(partial) > np.count_nonzero(healthy) / 2:
            doubts["partial_window"] = partial
        findings = Findings(faults, {code: cells for code, cells in doubts.items() if cells.any()})
        return self.served.estimates(inputs.values[None], time, verdict, explain, findings).rows()[0]

    def _has_stopped(self, now: float, since: Vector) -> bool:
        """Notice the end of a fast feed early, though a model of a slow log would hold for hours."""
        silence = now - since.max()
        if silence <= PLAIN_HOLD:
            return False
        log = self._recent.log
        until = int(log.times.searchsorted(since.max(), "right"))
        times = log.since[max(until - FEWEST_ROWS, 0) : until, self._columns[since.argmax()]]
        steps = np.diff(np.unique(times[np.isfinite(times)]))[-200:]
        return len(steps) >= 50 and bool(silence > 10 * steps.max())

    def _names(self, cells: Mask) -> list[str]:
        return list(compress(self.served.version.features, cells.tolist()))
