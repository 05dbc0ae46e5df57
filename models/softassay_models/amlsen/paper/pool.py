"""The published method's fitted ensembles: Gaussian kernels on z-scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from softassay_models.amlsen.record import SelectedEnsembles
from softassay_models.arrays import Matrix, Vector
from softassay_models.ensemble.pool import Candidate
from softassay_models.numerics.kernels import LEAST_EXPONENT, distance_table, in_batches, lift
from softassay_models.numerics.scaling import Scaler

# Every kernel has died out long before this many standard deviations, and its square is still finite.
_FARTHEST = 1e100


@dataclass(frozen=True)
class PaperPredictor:
    """All members as one sum of Gaussians, whose exponents are one product with `table`."""

    scaler: Scaler
    table: Matrix
    coefficients: Vector
    bias: float
    floor: float | None

    def predict(self, inputs: Matrix) -> Vector:
        """Estimate the target of each row (Eq. 19)."""
        estimates = in_batches(self._sum, inputs, len(self.coefficients)) + self.bias
        return estimates if self.floor is None else np.maximum(estimates, self.floor)

    def _sum(self, inputs: Matrix) -> Vector:
        exponents = lift(self.scaler.transform(inputs).clip(-_FARTHEST, _FARTHEST)) @ self.table
        np.maximum(exponents, LEAST_EXPONENT, out=exponents)
        return np.exp(exponents, out=exponents) @ self.coefficients


@dataclass(frozen=True)
class PaperPool:
    """One row of `coefficients` for each kernel width: its fused penalties, collapsed."""

    selection: SelectedEnsembles
    scaler: Scaler
    centres: Matrix
    widths: Vector
    coefficients: Matrix
    biases: Vector
    floor: float | None
    held_out: str

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """The rows of the λ table."""
        return self.selection.candidates

    def predictor(self, candidate: int) -> PaperPredictor:
        """Lay out the candidate at this position."""
        weights = self.selection.weights[candidate]
        coefficients = weights[:, None] * self.coefficients
        kernel, centre = np.nonzero(coefficients)
        table = distance_table(self.centres[centre]) / -self.widths[kernel]
        return PaperPredictor(
            self.scaler, table, coefficients[kernel, centre], float(weights @ self.biases), self.floor
        )

    def details(self) -> dict[str, Any]:
        """Describe the fit in JSON values."""
        return {"preset": "paper", **self.selection.details(self.held_out)}
