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
        self._floor = -np.inf if floor is None else floor
        self._slopes = np.zeros((places.max() + 1, len(machines)))
        self._biases = np.array([machine.bias for machine in machines])
        self._logged = np.array([machine.logarithm is not None for machine in machines])
        logarithms = [machine.logarithm or Logarithm(0.0, np.inf) for machine in machines]
        self._shifts, self._ceilings = np.array([(each.shift, each.ceiling) for each in logarithms]).T.copy()
        for at, machine in enumerate(machines):
            np.add.at(self._slopes[:, at], places[machine.linear], machine.slopes)

        # Each kernel's 1 + d² is a product of (its features, their squared length, 1) with its own table.
        curved = [(at, machine) for at, machine in enumerate(machines) if len(machine.curved)]
        self._duals = np.array([machine.dual for _, machine in curved]).reshape(len(curved), len(centres))
        self._owners = np.eye(len(machines))[[at for at, _ in curved]]
        self._tables: list[tuple[slice, Matrix]] = []
        read = [np.unique(places[machine.curved]) for _, machine in curved]
        # The last two places of each kernel pick any feature, and are then written over.
        self._picks = np.concatenate([np.arange(0), *(np.append(each, [0, 0]) for each in read)])
        self._squares = np.zeros((len(self._picks), 2 * len(curved)))
        self._ones = np.tile([0.0, 1.0], len(curved))
        self._places = np.zeros(2 * len(curved), np.intp)
        end = 0
        for at, (_, machine) in enumerate(curved):
            table, squares = distance_table(centres[:, machine.curved] * machine.gains), machine.gains**2
            table[:-2] *= machine.gains[:, None]
            table[-1] += 1.0
            if len(read[at]) < len(squares):  # the same inputs, span after span
                merged = table[:-2].reshape(-1, len(read[at]), len(centres)).sum(axis=0)
                table, squares = np.vstack([merged, table[-2:]]), squares.reshape(-1, len(merged)).sum(axis=0)
            else:
                self._picks[end : end + len(squares)] = places[machine.curved]
            start, end = end, end + len(table)
            self._tables.append((slice(start, end), np.ascontiguousarray(table)))
            self._squares[start : end - 2, 2 * at] = squares
            self._places[2 * at : 2 * at + 2] = end - 2, end - 1

    def predict(self, inputs: Matrix) -> Vector:
        """Estimate the target of each row (Eq. 19)."""
        if len(inputs) == 1:  # numpy is twice as quick with operands of one shape
            return np.array([self._estimate(inputs[0])])
        return in_batches(self._estimate, inputs, self._duals.size + len(self._slopes))

    def _estimate(self, inputs: Matrix) -> Vector:
        features = self._transform(inputs)
        lifted = features.take(self._picks, axis=-1)
        lifted.T[self._places] = (np.square(lifted).dot(self._squares) + self._ones).T
        kernels = np.empty((len(self._tables), *features.shape[:-1], self._duals.shape[1]))
        for at, (columns, table) in enumerate(self._tables):
            np.matmul(lifted[..., columns], table, out=kernels[at])
        np.divide(1.0, np.sqrt(kernels, out=kernels), out=kernels)  # twice as quick as np.reciprocal
        outputs = np.vecdot(kernels.swapaxes(0, -2), self._duals).dot(self._owners)
        outputs += features.dot(self._slopes)
        outputs += self._biases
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

        steady = lay_out(views.transform, places)
        if self.offset is None:
            return steady
        return TimedPredictor(steady, lambda: lay_out(transform, np.arange(len(places))), self.offset)

    def details(self) -> dict[str, Any]:
        """Describe the fit in JSON values."""
        own = {"preset": "default", "fixed_size": self.fixed_size, "centres": len(self.centres)}
        return own | {"suspect_targets": self.suspect_targets} | self.selection.details(self.held_out)
