"""Partial least squares: one fit yields every component count.

This is Dayal and MacGregor's first improved kernel algorithm (1997). It gives the components of NIPALS
but deflates only the small matrix XᵀY, so a component costs two passes over the inputs.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector

# A score, or a covariance with the targets, this far below the data's own size is rounding error.
_NEGLIGIBLE = 1e-10


@dataclass(frozen=True)
class Pls:
    """Scores are `(x − input_mean) @ rotations`; each matrix has one column per component."""

    input_mean: Vector
    target_mean: Vector
    rotations: Matrix
    loadings: Matrix
    target_loadings: Matrix
    score_spread: Vector

    @property
    def components(self) -> int:
        """How many components the data could give: 0 where inputs or targets are constant."""
        return len(self.score_spread)

    def scores(self, inputs: Matrix, count: int | None = None) -> Matrix:
        """Project rows onto the first `count` components."""
        return (inputs - self.input_mean) @ self.rotations[:, :count]

    def coefficients(self, count: int | None = None) -> Matrix:
        """Return the regression on centred inputs (columns × targets) that `count` components give."""
        return self.rotations[:, :count] @ self.target_loadings[:, :count].T

    def predict(self, inputs: Matrix, count: int | None = None) -> Matrix:
        """Estimate the targets (rows × targets) from `count` components."""
        return (inputs - self.input_mean) @ self.coefficients(count) + self.target_mean

    def path(self, inputs: Matrix, components: int) -> Matrix:
        """Estimate from 1 … `components` (counts × rows × targets); counts past the rank add nothing."""
        terms = np.zeros((components, len(inputs), len(self.target_mean)))
        loadings = self.target_loadings[:, :components]
        terms[: self.components] = np.einsum("rc,tc->crt", self.scores(inputs, components), loadings)
        return np.cumsum(terms, axis=0, out=terms) + self.target_mean


def fit_pls(inputs: Matrix, targets: Matrix, components: int) -> Pls:
    """Extract up to `components`, stopping at the data's rank. Columns are centred here, but not scaled."""
    targets = targets.reshape(len(inputs), -1)
    input_mean, target_mean = inputs.mean(axis=0), targets.mean(axis=0)
    centred, centred_targets = inputs - input_mean, targets - target_mean
    rows, columns = centred.shape
    limit = max(0, min(components, rows - 1, columns))
    rotations, loadings = np.zeros((2, limit, columns))
    target_loadings, squares = np.zeros((limit, targets.shape[1])), np.zeros(limit)
    covariance = centred.T @ centred_targets
    # Sizes before centring, as the rounding error of a constant column grows with its value.
    least_score = _NEGLIGIBLE * np.linalg.norm(centred) + 1e-14 * np.linalg.norm(inputs)
    least_covariance = 1e-14 * (np.linalg.norm(centred) * np.linalg.norm(targets))
    found = 0
    while found < limit:
        weight = _leading_direction(covariance)
        size = np.sqrt(weight @ weight)
        if size <= least_covariance:
            break
        rotation = (weight - (loadings[:found] @ weight) @ rotations[:found]) / size
        score = centred @ rotation
        square = score @ score
        if square <= least_score**2:
            break
        rotations[found], squares[found] = rotation, square
        loadings[found] = score @ centred / square
        target_loadings[found] = rotation @ covariance / square
        covariance -= np.outer(square * loadings[found], target_loadings[found])
        found += 1
    spread = np.sqrt(squares[:found] / rows)
    return Pls(
        input_mean, target_mean, rotations[:found].T, loadings[:found].T, target_loadings[:found].T, spread
    )


def press(
    inputs: Matrix, targets: Matrix, folds: Iterable[tuple[Indices, Indices]], components: int
) -> Vector:
    """Sum the squared held-out errors for 1 … `components`, with PLS fitted inside each (train, test) fold.

    A fold that runs out of rank repeats the error of its last component.
    """
    targets = targets.reshape(len(inputs), -1)
    total = np.zeros(components)
    for train, test in folds:
        estimates = fit_pls(inputs[train], targets[train], components).path(inputs[test], components)
        total += np.square(estimates - targets[test]).sum(axis=(1, 2))
    return total


def choose_components(
    inputs: Matrix, targets: Matrix, folds: Iterable[tuple[Indices, Indices]], components: int
) -> int:
    """Return the count, from 1 to `components`, with the least PRESS; the smallest wins a tie."""
    return int(np.argmin(press(inputs, targets, folds, max(1, min(components, *inputs.shape))))) + 1


def _leading_direction(covariance: Matrix) -> Vector:
    """Return the first left singular vector, times its singular value."""
    if covariance.shape[1] == 1:
        return covariance[:, 0]
    result: Matrix = covariance @ np.linalg.eigh(covariance.T @ covariance)[1][:, -1]
    return result
