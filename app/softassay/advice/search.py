"""Search the levers' round values for the cheapest setting whose upper bound is under a limit."""

import math
from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from softassay.advice.holding import Held
from softassay.advice.scenario import Scenario
from softassay.schemas.advice import Lever
from softassay_models.arrays import Matrix, Vector
from softassay_models.numerics.folds import thinned

_SETTINGS_A_ROUND = 700  # some tens of milliseconds, and five values for each of four levers
_STEPS = 100  # at least so many round values lie in a lever's range


class Freedom(NamedTuple):
    """Where a lever stands, and the range in which it may be set."""

    present: float
    low: float
    high: float
    lever: Lever

    def values(self, spared: bool) -> Vector:
        """List its round values. Unless it is spared, it stays or moves the way that lowers the target."""
        present, low, high, lever = self
        digits = -math.floor(math.log10((high - low or 1.0) / _STEPS))
        steps = np.arange(math.floor(low * 10.0**digits), high * 10.0**digits + 1)
        values = np.asarray(np.round(steps / 10.0**digits, digits), np.float64)
        values = values[(values >= low) & (values <= high)]
        if not low <= present <= high:
            return values if spared and len(values) else np.union1d(values, [present])
        return np.union1d(values if spared else values[(values - present) * lever.sign < 0], [present])


def upper_bounds(scenario: Scenario, held: Held) -> Vector:
    """Return each setting's upper bound, at first or once settled; infinite where an estimate is not good."""
    every = [scenario.estimates(held, settled) for settled in {False, scenario.remembers}]
    uppers = [np.where(np.equal(each.quality, "good"), np.array(each.upper, float), np.inf) for each in every]
    return np.asarray(np.max(uppers, axis=0))


class LeverSearch:
    """Tries a grid of settings, and then finer grids about the best one.

    The cheapest has the least of the `spare` lever, and then the least sum of moves, each as a share of the
    distance between its lever's bounds. `least_upper` is the lowest upper bound that was met.
    """

    def __init__(
        self, scenario: Scenario, levers: Mapping[str, Freedom], spare: str | None, limit: float
    ) -> None:
        self._scenario, self._tags, self._limit, self.least_upper = scenario, list(levers), limit, math.inf
        self._present = np.array([each.present for each in levers.values()])
        self._spans = np.array([each.lever.high - each.lever.low for each in levers.values()])
        self._spared = np.array([tag == spare for tag in levers])
        self._values = [each.values(tag == spare) for tag, each in levers.items()]

    def best(self) -> dict[str, float] | None:
        """Return the levers to move and their values; None if no setting meets the limit."""
        best, values = None, self._values
        points = int(_SETTINGS_A_ROUND ** (1 / len(values)))
        while True:
            tried = [each[thinned(len(each), points)] for each in values]
            if best is not None:
                tried = list(map(np.union1d, tried, best))
            if (best := self._cheapest(np.array(list(product(*tried))))) is None:
                return None
            if all(len(some) == len(every) for some, every in zip(tried, values, strict=True)):
                moved = zip(self._tags, best.tolist(), self._present.tolist(), strict=True)
                return {tag: value for tag, value, present in moved if value != present}
            values = list(map(_between_neighbours, values, tried, best))

    def _cheapest(self, settings: Matrix) -> Vector | None:
        uppers = upper_bounds(self._scenario, dict(zip(self._tags, settings.T, strict=True)))
        self.least_upper = min(self.least_upper, float(uppers.min()))
        if not len(settings := settings[uppers <= self._limit]):
            return None
        moves = np.abs(settings - self._present) @ (1 / self._spans)
        best: Vector = settings[np.lexsort([moves, settings @ self._spared])[0]]
        return best


def _between_neighbours(values: Vector, tried: Vector, best: float) -> Vector:
    at = int(tried.searchsorted(best))
    return np.asarray(
        values[(values >= tried[max(at - 1, 0)]) & (values <= tried[min(at + 1, len(tried) - 1)])]
    )
