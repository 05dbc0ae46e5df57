"""Fusion weights by ordinary least squares (steps 8 to 11 of the paper)."""

import numpy as np
from scipy.optimize import nnls

from softassay_models.arrays import Matrix, Vector

# Where the coefficients cancel to less than this share of their size, dividing by their sum magnifies noise.
_LEAST_SUM = 0.2


def ols_weights(outputs: Matrix, targets: Matrix) -> tuple[Vector, Matrix]:
    """Regress the targets (rows × outputs) on the members' outputs (members × rows × outputs).

    Return the weights bᵢ / Σb, or equal ones where that sum is near zero or negative, and the fitted values.
    Each output column has its own intercept.
    """
    design = (outputs - outputs.mean(axis=1, keepdims=True)).reshape(len(outputs), -1).T
    mean = targets.mean(axis=0)
    slopes = np.linalg.lstsq(design, (targets - mean).ravel())[0]
    fitted = (design @ slopes).reshape(targets.shape) + mean
    if slopes.sum() <= _LEAST_SUM * np.abs(slopes).sum():
        return np.full(len(slopes), 1 / len(slopes)), fitted
    return slopes / slopes.sum(), fitted


def convex_weights(outputs: Matrix, targets: Matrix, prior_rows: float = 0.0) -> tuple[Vector, Matrix]:
    """Return the least-squares weights among those that are non-negative and sum to 1, and the fitted values.

    With such weights the fused error is Ew. Minimising ‖Ev‖² + (Σv − 1)² over v ≥ 0 gives a multiple of them.
    A ridge on all weights but the first favours the first member, as if by `prior_rows` further rows.
    """
    errors = (outputs - targets).reshape(len(outputs), -1).T
    errors = errors / (np.linalg.norm(errors) or 1.0)
    ridge = np.linalg.norm(errors[:, 0]) * np.sqrt(prior_rows / len(targets)) * np.eye(len(outputs))[1:]
    design = np.vstack([errors, ridge, np.ones(len(outputs))])
    shares = nnls(design, np.append(np.zeros(len(design) - 1), 1.0))[0]
    weights = shares / shares.sum()
    return weights, np.tensordot(weights, outputs, 1)
