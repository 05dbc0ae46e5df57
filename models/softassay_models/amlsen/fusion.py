"""Weights that fuse the members of an ensemble."""

import sys

import numpy as np

from softassay_models.arrays import Matrix, Vector


def precisions(errors: Matrix) -> Vector:
    """Return 1/σ² for each column of held-out errors, scaled so that the largest is 1."""
    centred = errors - errors.sum(axis=0) / len(errors)
    variances = np.einsum("ij,ij->j", centred, centred)
    floor = max(1e-12 * variances.max(), sys.float_info.min)
    variances = np.maximum(variances, floor)
    return np.asarray(variances.min() / variances)


def inverse_variance_weights(errors: Matrix) -> Vector:
    """Return weights that sum to 1, in proportion to 1/σ² of each column of errors (Eq. 12, 17)."""
    shares = precisions(errors)
    return np.asarray(shares / shares.sum())
