"""Principal components, from the smaller of the two Gram matrices."""

import numpy as np

from softassay_models.arrays import Matrix, Vector

_ROUNDING = 1e-9  # a variance of z-scores below this is rounding error


def principal_axes(scores: Matrix, most: int) -> tuple[Matrix, Vector]:
    """Return up to `most` orthonormal axes of z-scores, and the variance along every axis, largest first."""
    rows, columns = scores.shape
    variances, vectors = np.linalg.eigh((scores @ scores.T if columns > rows else scores.T @ scores) / rows)
    real = np.flatnonzero(variances > _ROUNDING)[::-1]
    axes = vectors[:, real[:most]]
    if columns > rows:
        axes = scores.T @ axes / np.sqrt(variances[real[:most]] * rows)
    return np.ascontiguousarray(axes), variances[real]
