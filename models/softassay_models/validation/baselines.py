"""The plain answers that a model has to beat: the mean and PLS, or the commonest label."""

from dataclasses import dataclass

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.numerics import folds
from softassay_models.numerics.pls import choose_components, fit_pls
from softassay_models.numerics.scaling import Scaler

_MAX_COMPONENTS = 15


@dataclass(frozen=True)
class Baseline:
    """`constant` is the mean, or the share of each label. `slopes` apply to the inputs less `centre`."""

    constant: Vector
    centre: Vector | None = None
    slopes: Vector | None = None

    def predict(self, inputs: Matrix) -> dict[str, Matrix]:
        """Return each baseline's estimates by name, the constant one first."""
        if self.centre is None or self.slopes is None:
            return {"majority": np.tile(self.constant, (len(inputs), 1))}
        mean = np.full(len(inputs), self.constant[0])
        return {"mean": mean, "pls": mean + (inputs - self.centre) @ self.slopes}


def fit_majority(target: Vector, labels: int) -> Baseline:
    """Learn the share of each label."""
    return Baseline(np.bincount(target.astype(np.intp), minlength=labels) / len(target))


def fit_linear(inputs: Matrix, target: Vector, unit: Indices) -> Baseline:
    """Learn the mean, and PLS on z-scores with its component count chosen on inner folds."""
    scaler = Scaler.fit(inputs)
    scores = scaler.transform(inputs)
    inner = folds.splits(folds.interleaved(unit, 5))
    count = choose_components(scores, target, inner, _MAX_COMPONENTS) if len(inner) > 1 else 1
    slopes = fit_pls(scores, target, count).coefficients()[:, 0] * scaler.gain
    return Baseline(target.mean(keepdims=True), scaler.mean, slopes)
