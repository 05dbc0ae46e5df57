"""One version watching the recent readings, and what they show that the window's means would hide."""

from itertools import compress

import numpy as np

from softassay.schemas.verdict import NO_VERDICT, Verdict
from softassay.serving.estimate import Estimate, Reason
from softassay.serving.live.inputs import WindowInputs
from softassay.serving.live.instruments import Instruments
from softassay.serving.live.needs import MOST_AHEAD, ReadingsNeeded
from softassay.serving.live.recent import Recent
from softassay.serving.quality import Alternative, Findings, Situation, reason
from softassay.serving.ranges import usual_range
from softassay.serving.served import Served
from softassay.signals import stops
from softassay.signals.durations import moment
from softassay.signals.log import LARGEST
from softassay.signals.values import UNSEEN
from softassay.signals.window import Means, mean_of
from softassay_models.arrays import Mask, Vector

# Training takes a window with less, but an estimate is `good` only with this much.
FULL_COVERAGE = 0.8
# The importance of tags, times the share of the window in which they alone are unknown: for a tag that
# carries a third of the estimate, half an hour in six.
_MOST_UNSEEN = 0.03
# A tag that matters counts at least so much here, however little the model leans on it.
_LEAST_WEIGHT = 0.1
# A feed that has been silent for this many times as long as it may be has stopped.
_STOPPED = 5.0
# The seconds outside a tag's usual range that are no flutter. A window of over 12 hours needs more.
_EXCURSION, _EXCURSION_SHARE = 240.0, 1 / 180


def needs_of(served: Served) -> ReadingsNeeded:
    """Return what a version asks of the readings."""
    limits, settling = served.settings.tag_limits, served.settings.settling_time
    return ReadingsNeeded(served.window, served.reader.names, limits, settling, served.feed)


class Watch:
    """The window ends at the newest reading, so every process gives the same answer until the next one."""

    def __init__(self, served: Served, needs: ReadingsNeeded, recent: Recent) -> None:
        self.served, self.needs, self.recent, self._window = served, needs, recent, needs.window
        rhythms = [self._window.tags[name] for name in needs.names]
        self._usual = np.array(list(map(usual_range, served.sensor.statistics, rhythms, served.matters))).T
        self._weights = np.maximum(served.sensor.importance, _LEAST_WEIGHT * served.matters)
        self._guessed = np.array([each.swing is None for each in rhythms])
        self.inputs = WindowInputs(needs, recent, self._usual)
        # For each text tag, the category of each of its states. The last entry stands for any other text.
        self._categories = {
            at: np.array([*map(categories.position, rhythms[at].states or ()), UNSEEN])
            for at, categories in served.reader.categories.items()
        }
        self.instruments = Instruments(needs, recent) if needs.formulas else None
        self._running_tags = needs.window.running_tags()
        self._stopped: tuple[object, Mask] | None = None

    def as_inputs(self, values: Vector) -> Vector:
        """Turn the text tags' states into the version's categories."""
        values = values.copy()
        for at, categories in self._categories.items():
            if not np.isnan(values[at]):
                values[at] = categories[int(values[at])]
        return values

    def estimate(self, now: float, verdict: Verdict = NO_VERDICT, explain: bool = False) -> Estimate:
        """Return the estimate that a caller gets at this moment."""
        if not isinstance(found := self.situation(now), Estimate):
            values, time, findings, past = found
            found = self.served.estimates(values, time, verdict, explain, findings, past).rows()[0]
        if self.instruments and found.reasons and (end := self.inputs.end_at(now)) > -np.inf:
            found.reasons = self.instruments.named_in(found.reasons, now, end)
        return found

    def situation(self, now: float) -> Situation | Estimate:
        """Return what that estimate is made from; or the bad estimate, where there is nothing to go on."""
        log, tags, served = self.recent.log, self.inputs.tags, self.served
        if (newest := self.inputs.newest()) == -np.inf:
            return served.bad(moment(now), reason("no_readings"))
        hold, frozen_after, low, high, _ = tags.rules
        since, latest, rested = log.latest(tags.columns)
        if newest > now + MOST_AHEAD:
            # Every new reading falls behind these, so the estimate would stand still.
            return served.bad(moment(now), self._reason("no_readings", since > now + MOST_AHEAD))
        overdue = self.recent.silences.overdue(tags.columns, np.isfinite(frozen_after), now)
        if self.instruments:
            overdue = self.instruments.overdue(overdue, now)
        lapsed = now - since > hold
        if lapsed.all() or (overdue[since == newest].max() > _STOPPED):
            return served.bad(moment(now), reason("no_readings"))
        if stop := self._not_running(now):
            return served.bad(moment(newest), *stop)

        gap, stale = np.isnan(latest), lapsed | (overdue > 1)
        sick = {
            "stale": stale & ~gap,
            "outside_limits": ~stale & ((latest < low) | (latest > high)),
            "frozen": ~stale & (rested >= frozen_after),
            "missing": gap,
        }
        healthy = ~(gap | lapsed | sick["outside_limits"] | sick["frozen"])
        end = self.inputs.end_at(now)
        means = self.inputs.ending(end)
        thin = np.isnan(means.values)
        if healthy.any() and thin[healthy].mean() > 0.5:
            return served.bad(moment(newest), self._reason("warming_up", thin))
        # A tag that has only just failed still has a usable mean; it lowers the quality all the same.
        lost = thin if self._window.length and healthy.any() else thin | ~healthy
        aside = {"frozen": means.frozen > 1e-3, "outside_limits": means.beyond > 1e-3}
        causes = sick | {code: sick[code] | cells for code, cells in aside.items()}
        doubts = {code: cells & ~lost for code, cells in sick.items()}
        if self._window.length:
            partial = self._thinly_covered(means, healthy & ~lost) & ~aside["frozen"]
            doubts["frozen"] = causes["frozen"] & ~lost
            doubts["outside_limits"] |= partial & aside["outside_limits"]
            doubts["partial_window"] = partial & ~aside["outside_limits"]
            doubts["excursion"] = self._strayed(means, latest, now - end)

        past = self.inputs.past(end) if served.window.memory else None
        values = self.as_inputs(means.values)
        bands, alternatives = None if past is None else past.bands[None], []
        if (suspect := (aside["frozen"] | aside["outside_limits"]) & served.matters).any():
            alternatives.append(Alternative(np.where(suspect, means.as_read, values)[None], bands, suspect))
        if past and past.strayed.any():
            alternatives.append(
                Alternative(np.where(lost, np.nan, values)[None], past.without[None], past.strayed)
            )
        findings = Findings(
            {code: cells & lost for code, cells in causes.items()} if lost.any() else {},
            {code: cells for code, cells in doubts.items() if cells.any()},
            (*self._unsettled(end), *(() if served.settings.tags_confirmed else ("unconfirmed_tags",))),
            alternatives,
        )
        return Situation(values[None], moment(newest), findings, bands)

    def _not_running(self, now: float) -> list[Reason]:
        log, gate = self.recent.log, self.inputs.tags.gate
        if gate is None:
            return []
        since, state, _ = log.latest(np.array([gate.column]))
        silent = now - since[0] > gate.hold
        if not silent and gate.is_met(state)[0]:
            return []
        cause = ["stale"] if silent else ["missing"] if np.isnan(state[0]) else []
        return [reason(code, self._running_tags) for code in ("not_running", *cause)]

    def _strayed(self, means: Means, latest: Vector, waited: float) -> Mask:
        """Mark the tags that spent too long outside their usual range. The latest reading stands till now."""
        length = self._window.length
        most = min(max(_EXCURSION, length * _EXCURSION_SHARE), length / 4)
        under = means.under + waited * (latest < self._usual[0])
        over = means.over + waited * (latest > self._usual[1])
        # A range that was guessed from means alone is too narrow for a tag that flutters out on both sides.
        flutters = self._guessed & (np.minimum(under, over) > np.maximum(under, over) / 10)
        return np.asarray((under + over >= most) & ~flutters)

    def _thinly_covered(self, means: Means, healthy: Mask) -> Mask:
        """Mark healthy tags that were not so earlier in the window: most of them, or ones that matter."""
        partial = healthy & (means.coverage < FULL_COVERAGE)
        if np.count_nonzero(partial) > np.count_nonzero(healthy) / 2:
            return partial
        unseen = self._weights * (means.coverage.max() - means.coverage) * healthy
        return np.asarray((unseen >= unseen.max() / 4) & (unseen.sum() > _MOST_UNSEEN))

    def _unsettled(self, end: float) -> tuple[str, ...]:
        """Say if the plant has stood still too recently, or if the readings that would show it still load."""
        if self.recent.holes and self.needs.bucketings:
            return ("loading",)
        if not self.needs.stops:
            return ()
        settling = self.served.settings.settling_time
        numbers = stops.buckets_before(end, settling)
        watched = [self.recent.buckets[each] for each in self.needs.stops]
        key = numbers[0], watched[0].revision
        if self._stopped is None or self._stopped[0] != key:
            if self._window.running:
                running, logged = (each.sums(numbers)[1, 0] for each in watched)
                self._stopped = key, running < logged / 2
            else:
                # Without a running condition, a stop is a time when half of the tags are out of their range.
                means, (low, high) = mean_of(*watched[0].sums(numbers)), self._usual[:, :, None]
                outside = np.count_nonzero((means < low) | (means > high), axis=0)
                self._stopped = key, outside >= max(np.count_nonzero(high < LARGEST) / 2, 2)
        restart = stops.last_restart(self._stopped[1], numbers, end) if self._stopped[1].any() else None
        if restart is None or restart.since >= settling or stops.is_assayed(restart, self._window.restarts):
            return ()
        return ("after_stop",)

    def _reason(self, code: str, tags: Mask) -> Reason:
        return reason(code, compress(self.needs.names, tags.tolist()))
