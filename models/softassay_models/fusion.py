"""Weights that fuse the members of an ensemble."""

import numpy as np

from softassay_models.arrays import Matrix, Vector


def precisions(errors: Matrix) -> Vector:
    """Return 1/σ² for each column of held-out errors, scaled so that the largest is 1."""
    variances = errors.var(axis=0)
    floor = max(1e-12 * variances.max(), np.finfo(np.float64).tiny)
    variances = np.maximum(variances, floor)
    return np.asarray(variances.min() / variances)


def inverse_variance_weights(errors: Matrix) -> Vector:
    """Return weights that sum to 1, in proportion to 1/σ² of each column of errors (Eq. 12, 17)."""
    shares = precisions(errors)
    return shares / shares.sum()
