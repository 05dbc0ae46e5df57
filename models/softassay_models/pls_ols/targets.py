"""What differs between estimating a concentration and telling classes apart."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.numerics import folds
from softassay_models.pls_ols.outputs import Concentration, Probabilities
from softassay_models.pls_ols.weights import Fusion

FOLDS = 5
# Priors of the calibration. They decide only where there are a handful of rows.
_USUAL_SLOPE = 4.0
_INTERCEPT_PRECISION = 20.0


@dataclass(frozen=True)
class Regression:
    """Errors are in the target's own unit, also where the networks learn its logarithm."""

    target: Vector
    coding: Concentration

    def encoded(self) -> Matrix:
        """Return what the networks learn (rows × 1)."""
        return self.coding.encode(self.target)

    def take(self, rows: Indices) -> "Regression":
        """Keep only these rows."""
        return Regression(self.target[rows], self.coding)

    def folds(self, units: Indices, _seed: int) -> Indices:
        """Deal out short stretches of rows, as neighbours in time are alike."""
        return folds.interleaved(units, FOLDS)

    def rmse(self, outputs: Matrix) -> float:
        """Score network outputs."""
        size = float(np.abs(self.target).max()) or 1.0
        return size * float(np.sqrt(np.mean(np.square((self.coding.decode(outputs) - self.target) / size))))

    def scores(self, _outputs: Matrix) -> dict[str, Any]:
        """Give any score beside the RMSE."""
        return {}

    def decoder(self, fusion: Fusion, _outputs: Matrix) -> Concentration:
        """Return the way from the members' weighted sum back to the target's unit."""
        mean, spread = self.coding.mean, self.coding.spread
        return replace(
            self.coding, mean=mean + spread * float(fusion.intercepts[0]), spread=spread * fusion.gain
        )

    def facts(self) -> dict[str, Any]:
        """Describe the target in JSON values."""
        return {"log_target": self.coding.log}


@dataclass(frozen=True)
class Classification:
    """The networks learn +1 for a row's class and −1 for the others; two classes need one output."""

    target: Indices
    classes: int

    def encoded(self) -> Matrix:
        """Return what the networks learn (rows × outputs)."""
        signs = 2 * np.eye(self.classes)[self.target] - 1
        return signs[:, 1:] if self.classes == 2 else signs

    def take(self, rows: Indices) -> "Classification":
        """Keep only these rows."""
        return Classification(self.target[rows], self.classes)

    def folds(self, units: Indices, seed: int) -> Indices:
        """Give every fold its share of every class."""
        return folds.stratified(units, self.target, FOLDS, seed)

    def rmse(self, outputs: Matrix) -> float:
        """Score network outputs against class indicators of 0 and 1."""
        return float(np.sqrt(np.mean(np.square(outputs - self.encoded())))) / 2

    def scores(self, outputs: Matrix) -> dict[str, Any]:
        """Give the share of rows whose own class has the largest output."""
        return {"accuracy": float(np.mean((outputs @ self._spread()).argmax(axis=1) == self.target))}

    def decoder(self, fusion: Fusion, outputs: Matrix) -> Probabilities:
        """Calibrate held-out outputs: one positive slope, and an intercept for each class (Platt scaling)."""
        evidence = np.tensordot(fusion.weights, outputs, 1) @ self._spread()
        truth = np.eye(self.classes)[self.target]

        def loss(parameters: Vector) -> tuple[float, Vector]:
            surprise, intercepts = parameters[0], parameters[1:]
            scaled = _USUAL_SLOPE * np.exp(surprise) * evidence
            logits = scaled + intercepts
            logits -= np.logaddexp.reduce(logits, axis=1, keepdims=True)
            excess = np.exp(logits) - truth
            prior = np.append(surprise, _INTERCEPT_PRECISION * intercepts)
            value = prior @ parameters / 2 - np.vdot(truth, logits)
            return float(value), prior + np.append(np.vdot(excess, scaled), excess.sum(axis=0))

        bounds = [(-10.0, 5.0)] + [(-np.inf, np.inf)] * self.classes
        best = minimize(loss, np.zeros(1 + self.classes), jac=True, bounds=bounds, tol=1e-7).x
        return Probabilities(_USUAL_SLOPE * np.exp(best[0]) * self._spread(), best[None, 1:])

    def facts(self) -> dict[str, Any]:
        """Describe the target in JSON values."""
        return {"rows_per_class": np.bincount(self.target, minlength=self.classes).tolist()}

    def _spread(self) -> Matrix:
        """Map outputs to one column for each class, in which a sure row's own class leads by 1."""
        return np.array([[-0.5, 0.5]]) if self.classes == 2 else np.eye(self.classes) / 2


Task = Regression | Classification
