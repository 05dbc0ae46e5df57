"""Distances between rows, and the kernels built on them."""

from collections.abc import Callable

import numpy as np

from softassay_models.arrays import Matrix, Vector

# exp(-60) adds nothing to a sum of ones, and far smaller values slow the arithmetic down.
LEAST_EXPONENT = -60.0
_CELLS_AT_ONCE = 1 << 18


def squared_distances(rows: Matrix, centres: Matrix) -> Matrix:
    """Return ‖row − centre‖² (rows × centres)."""
    distances = lift(rows) @ distance_table(centres)
    return np.maximum(distances, 0.0, out=distances)


def lift(rows: Matrix) -> Matrix:
    """Append ‖row‖² and 1 to each row: its squared distances are then one product with `distance_table`."""
    lifted = np.ones((len(rows), rows.shape[1] + 2))
    lifted[:, :-2] = rows
    lifted[:, -2] = np.vecdot(rows, rows)
    return lifted


def distance_table(centres: Matrix) -> Matrix:
    """Return the columns (−2c, 1, ‖c‖²) for the centres c."""
    return np.vstack([-2 * centres.T, np.ones(len(centres)), np.vecdot(centres, centres)])


def rbf(squared: Matrix, width: float) -> Matrix:
    """Return exp(−d² / width)."""
    exponent = squared * (-1 / width)
    return np.exp(np.maximum(exponent, LEAST_EXPONENT, out=exponent), out=exponent)


def inverse_multiquadric(rows: Matrix, centres: Matrix) -> Matrix:
    """Return 1 / √(1 + d²): a mixture of Gaussians of all widths, at a fraction of an exponential's cost."""
    table = distance_table(centres)
    table[-1] += 1.0
    kernel = lift(rows) @ table
    return np.divide(1.0, np.sqrt(kernel, out=kernel), out=kernel)


def in_batches(estimate: Callable[[Matrix], Vector], rows: Matrix, cells_per_row: int) -> Vector:
    """Apply `estimate` to so few rows at a time that its kernel matrix stays in the processor's cache."""
    step = max(8, _CELLS_AT_ONCE // max(cells_per_row, 1))
    if len(rows) <= step:
        return estimate(rows)
    return np.concatenate([estimate(rows[start : start + step]) for start in range(0, len(rows), step)])
