"""The default preset's fitted ensembles: LSSVMs on learned metrics, with a linear part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from softassay_models.amlsen.learned.views import Views
from softassay_models.amlsen.record import SelectedEnsembles
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.ensemble.pool import Candidate
from softassay_models.numerics.kernels import distance_table, in_batches


@dataclass(frozen=True)
class Logarithm:
    """An output u stands for exp(u) − shift. It is held at `ceiling`, so that no estimate explodes."""

    shift: float
    ceiling: float

    def undo(self, outputs: Matrix) -> Matrix:
        """Return what the outputs stand for."""
        return np.asarray(np.exp(outputs.clip(max=self.ceiling)) - self.shift)


@dataclass(frozen=True)
class Machine:
    """One LSSVM, or several that share a kernel, collapsed. Its output for the features f of a row is

    Σᵢ dualᵢ / √(1 + ‖gains ∘ (f − centreᵢ)[curved]‖²) + f[linear] · slopes + bias.

    A centre whose dual is 0 costs nothing.
    """

    curved: Indices
    gains: Vector
    dual: Vector
    linear: Indices
    slopes: Vector
    bias: float
    logarithm: Logarithm | None


class MachineSum:
    """A weighted sum of machines, laid out so that a row costs a few numpy calls, however many there are.

    `centres` holds the centres' features. `places` says where `transform` puts each feature of a row; where
    several share a place, their terms are merged.
    """

    def __init__(
        self,
        transform: Callable[[Matrix], Matrix],
        places: Indices,
        centres: Matrix,
        machines: Sequence[Machine],
        weights: Vector,
        floor: float | None,
    ) -> None:
        self._transform, self._weights = transform, weights
        self._floor = np.array(-np.inf if floor is None else floor)
        self._slopes = np.zeros((len(machines), places.max() + 1))
        self._biases = np.array([machine.bias for machine in machines])
        self._logged = np.array([machine.logarithm is not None for machine in machines])
        self._any_logged = bool(self._logged.any())
        logarithms = [machine.logarithm or Logarithm(0.0, np.inf) for machine in machines]
        self._shifts, self._ceilings = np.array([(each.shift, each.ceiling) for each in logarithms]).T.copy()
        for at, machine in enumerate(machines):
            np.add.at(self._slopes[at], places[machine.linear], machine.slopes)

        # Each kernel's 1 + d² is a product of its own table with (its features, their squared length, 1).
        curved = [(at, machine) for at, machine in enumerate(machines) if machine.dual.any()]
        read = [np.unique(places[machine.curved], return_inverse=True) for _, machine in curved]
        # The last two places of each kernel pick any feature, and are then written over.
        self._picks = np.concatenate([np.arange(0), *(np.append(each, [0, 0]) for each, _ in read)])
        self._squares = np.zeros((2 * len(curved), len(self._picks)))
        self._ones = np.tile([0.0, 1.0], len(curved))
        self._places = np.zeros(2 * len(curved), np.intp)
        self._duals = np.zeros((len(machines), sum(np.count_nonzero(each.dual) for each in machines)))
        self._tables: list[tuple[slice, slice, Matrix]] = []
        columns = rows = slice(0, 0)
        for at, ((owner, machine), (own, merged)) in enumerate(zip(curved, read, strict=True)):
            kept = np.flatnonzero(machine.dual)
            whole = distance_table(centres[np.ix_(kept, machine.curved)] * machine.gains)
            table = np.vstack([np.zeros((len(own), len(kept))), whole[-2], whole[-1] + 1.0])
            terms = whole[:-2] * machine.gains[:, None]
            if len(own) == len(merged):
                table[merged] = terms
            else:  # a product adds rows up many times as fast as np.add.at
                table[:-2] = (merged == np.arange(len(own))[:, None]) @ terms
            columns = slice(columns.stop, columns.stop + len(table))
            rows = slice(rows.stop, rows.stop + len(kept))
            self._tables.append((columns, rows, table.T))
            self._duals[owner, rows] = machine.dual[kept]
            self._squares[2 * at, columns][:-2] = np.bincount(merged, machine.gains**2)
            self._places[2 * at : 2 * at + 2] = columns.stop - 2, columns.stop - 1

    def predict(self, inputs: Matrix) -> Vector:
        """Estimate the target of each row (Eq. 19)."""
        if len(inputs) == 1:  # numpy is twice as quick with operands of one shape
            return np.array([self._estimate(inputs[0])])
        return in_batches(self._estimate, inputs, self._duals.shape[1] + self._slopes.shape[1])

    def _estimate(self, inputs: Matrix) -> Vector:
        """Work with a column for each row, so that numpy's loops run along the rows."""
        features = self._transform(inputs).T
        lifted = features.take(self._picks, axis=0)
        lifted[self._places] = (self._squares.dot(np.square(lifted)).T + self._ones).T
        kernels = np.empty((self._duals.shape[1], *features.shape[1:]))
        for columns, rows, table in self._tables:
            table.dot(lifted[columns], out=kernels[rows])
        np.divide(1.0, np.sqrt(kernels, out=kernels), out=kernels)  # twice as quick as np.reciprocal
        outputs = (self._duals.dot(kernels) + self._slopes.dot(features)).T
        outputs += self._biases
        if self._any_logged:
            np.exp(np.minimum(outputs, self._ceilings), out=outputs, where=self._logged)
            outputs -= self._shifts
        estimates: Vector = np.maximum(outputs, self._floor).dot(self._weights)
        return estimates


class TimedPredictor:
    """Machines that may read the past: inputs with one hold (1 + bands) × columns for each row."""

    def __init__(self, steady: MachineSum, with_past: Callable[[], MachineSum], offset: float) -> None:
        self._steady, self._with_past, self._offset = steady, cache(with_past), np.array([offset])

    def predict(self, inputs: Matrix) -> Vector:
        """Estimate the target of each row; in steady running, where the inputs hold no past."""
        machines = self._steady if inputs.ndim == 2 else self._with_past()
        estimates: Vector = machines.predict(inputs) + self._offset
        return estimates


@dataclass(frozen=True)
class LearnedPool:
    """One machine for each kernel: its fused penalties, collapsed. `centres` holds input rows.

    A pool that was fitted in time has an `offset` to add, and its centres may hold their past.
    """

    selection: SelectedEnsembles
    views: Views
    centres: Matrix
    machines: tuple[Machine, ...]
    floor: float | None
    held_out: str
    fixed_size: bool
    suspect_targets: int
    offset: float | None = None

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """The rows of the λ table."""
        return self.selection.candidates

    def predictor(self, candidate: int) -> MachineSum | TimedPredictor:
        """Lay out the candidate at this position."""
        weights = self.selection.weights[candidate]
        chosen = np.flatnonzero(weights)
        machines = [self.machines[at] for at in chosen]
        views, remembers = self.views, self.centres.ndim == 3
        transform = views.transform_with_past if remembers else views.transform
        places = views.steady_places() if remembers else np.arange(len(views.gain))

        def lay_out(read: Callable[[Matrix], Matrix], at: Indices) -> MachineSum:
            return MachineSum(read, at, transform(self.centres), machines, weights[chosen], self.floor)

        read = np.concatenate([each for machine in machines for each in (machine.curved, machine.linear)])
        fewer, moved = views.only(places[read])
        steady = lay_out(fewer.transform, moved[places])
        if self.offset is None:
            return steady
        return TimedPredictor(steady, lambda: lay_out(transform, np.arange(len(places))), self.offset)

    def details(self) -> dict[str, Any]:
        """Describe the fit in JSON values."""
        own = {"preset": "default", "fixed_size": self.fixed_size, "centres": len(self.centres)}
        return own | {"suspect_targets": self.suspect_targets} | self.selection.details(self.held_out)
