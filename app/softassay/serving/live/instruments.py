"""The instruments behind a sensor's derived tags."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from softassay.serving.estimate import Reason
from softassay.serving.live.needs import ReadingsNeeded
from softassay.serving.live.recent import Recent
from softassay.signals.derived import Derived, evaluate, statistic_of
from softassay.signals.window import Means, integrate
from softassay_models.arrays import Mask, Vector

# The reasons that speak of an instrument's health, and not of the plant's state.
_FAULTS = {"missing", "stale", "frozen", "partial_window", "too_much_missing", "warming_up", "no_readings"}
# So many moments stand for a window in a what-if: a share of the time is then known to half a percent.
_MOMENTS = 200


class Instruments:
    """`behind` has the tags that each derived input reads."""

    def __init__(self, needs: ReadingsNeeded, recent: Recent) -> None:
        self._needs, self._recent = needs, recent
        self.behind = {name: term.tags for name, term in needs.formulas.items()}
        self._names = list(dict.fromkeys(tag for tags in self.behind.values() for tag in tags))
        self._averages = recent.averages(needs.averaging(self._names))
        self._places = {
            needs.names.index(name): [self._names.index(tag) for tag in tags]
            for name, tags in self.behind.items()
        }

    def overdue(self, inputs: Vector, now: float) -> Vector:
        """Return the inputs' silences, with each derived one as overdue as the most overdue of its tags."""
        own = self._overdue(now)
        for at, places in self._places.items():
            inputs[at] = own[places].max()
        return inputs

    def named_in(self, reasons: tuple[Reason, ...], now: float, end: float) -> tuple[Reason, ...]:
        """For a fault, name the instruments that have it. Otherwise name all, beside the derived tag."""
        if not any(tag in self.behind for each in reasons for tag in each.tags):
            return reasons
        faulty = self._faulty(now, end)

        def names(code: str, tag: str) -> list[str]:
            behind = self.behind.get(tag, [])
            found = [each for each in behind if faulty[self._names.index(each)]]
            return found if found and code in _FAULTS else [tag, *behind]

        return tuple(
            replace(
                each, tags=tuple(dict.fromkeys(name for tag in each.tags for name in names(each.code, tag)))
            )
            for each in reasons
        )

    def were_held(self, name: str, live: float, held: Mapping[str, Vector], end: float) -> Vector:
        """Return what a derived input's `live` value would be, were some tags held at each setting."""
        term, window = self._needs.formulas[name], self._needs.window
        derived = self._needs.tags.channels[self._needs.names.index(name)]
        assert isinstance(derived, Derived)
        times = end - window.delays.get(name, 0.0) - (np.arange(_MOMENTS) + 0.5) * window.length / _MOMENTS
        log, columns = self._recent.log, self._recent.columns

        def at_each_moment(derived: Derived, held: Mapping[str, Vector]) -> Vector:
            values, _ = derived.operand_values(log, columns, times)
            for leaf, key, _ in derived.operands:
                if isinstance(key, Derived):  # the time since stays as it is, unless the condition then holds
                    values[leaf] = np.where(at_each_moment(key, held) > 0, 0.0, values[leaf])
                elif leaf.name in held:
                    values[leaf] = held[leaf.name][:, None] + np.zeros(_MOMENTS)
            return evaluate(derived.term, values)

        now, then = (
            statistic_of(term.statistic, at_each_moment(derived, each), np.ones(_MOMENTS))
            for each in ({}, held)
        )
        # The moments miss some of the readings. That cancels in the change, unless every tag is held.
        return then if held.keys() >= set(term.tags) else live + then - now

    def mean_of(self, tag: str, end: float) -> float:
        """Return the mean of one of the tags in the window that ends then."""
        ends, length = np.full(len(self._names), end), self._needs.window.length
        means = Means.of(integrate(self._recent.log, self._averages, ends - length, ends), length)
        return float(means.values[self._names.index(tag)])

    def _overdue(self, now: float) -> Vector:
        return self._recent.silences.overdue(
            self._averages.columns, np.isfinite(self._averages.rules[1]), now
        )

    def _faulty(self, now: float, end: float) -> Mask:
        """Mark the tags that are sick now, or that are known for less of the window than the best of them."""
        log, averages = self._recent.log, self._averages
        hold, frozen_after, low, high, _ = averages.rules
        since, latest, rested = log.latest(averages.columns)
        well = (now - since <= hold) & (rested < frozen_after) & (latest >= low) & (latest <= high)
        ends = np.full(len(hold), end)
        known = integrate(log, averages, ends - self._needs.window.length, ends)[2]
        return np.asarray(~well | (self._overdue(now) > 1) | (known < 0.99 * known.max()))
