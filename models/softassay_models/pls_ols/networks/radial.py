"""RBF networks: Gaussians exp(−d² / width) at k-means centres, and a linear output.

The output weights w minimise ‖Gw + bias − y‖² + ridge · wᵀCw, where G holds the rows' activations and C
the centres' own. With every row a centre this is the LSSVM. Substituting w = L⁻ᵀv for C = LLᵀ leaves a
plain ridge regression in v, so one eigendecomposition serves every ridge.
"""

import numpy as np
from scipy.cluster.vq import vq
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dtrtri

from softassay_models.arrays import Matrix, Vector
from softassay_models.numerics.kernels import rbf, squared_distances

_KMEANS_ROUNDS = 8
_KMEANS_ROWS = 10_000
_ROWS_AT_ONCE = 1024
_JITTER = 1e-9  # keeps C positive definite where centres coincide or the width is large


def kmeans(rows: Matrix, gains: Vector, count: int, rng: np.random.Generator) -> Matrix:
    """Return `count` centres, with each column scaled by its gain for distances; all rows if no more."""
    if len(rows) <= count:
        return rows
    rows = rows[rng.permutation(len(rows))[:_KMEANS_ROWS]]
    centres, used = rows[:count].copy(), gains > 0
    scaled = rows[:, used] * gains[used]
    for _ in range(_KMEANS_ROUNDS if used.any() else 0):
        nearest = vq(scaled, centres[:, used] * gains[used], check_finite=False)[0]
        sizes = np.bincount(nearest, minlength=count)
        filled = np.flatnonzero(sizes)
        starts = (np.cumsum(sizes) - sizes)[filled]
        centres[filled] = np.add.reduceat(rows[np.argsort(nearest)], starts) / sizes[filled, None]
    return centres


def spacing_width(centres: Matrix) -> float:
    """Return 2σ² for σ = d / √(2M), where the M centres are at most d apart."""
    return float(squared_distances(centres, centres).max()) / len(centres) or 1.0


def solve_outputs(
    rows: Matrix, targets: Matrix, centres: Matrix, width: float, ridges: Vector
) -> tuple[Matrix, Matrix]:
    """Return the output weights (ridges × centres × targets) and biases (ridges × targets)."""
    count, target_mean = len(centres), targets.mean(axis=0)
    own = rbf(squared_distances(centres, centres), width)
    whitener = dtrtri(np.linalg.cholesky(own + _JITTER * np.eye(count)), lower=1)[0]
    origin = own.mean(axis=0)  # near the activations' mean, so that centring the sums loses no digits
    gram, moments, total = np.zeros((count, count)), np.zeros((count, targets.shape[1])), np.zeros(count)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        activations = own[part] if rows is centres else rbf(squared_distances(rows[part], centres), width)
        whitened = dtrmm(1.0, whitener, (activations - origin).T, lower=1, overwrite_b=1)
        gram += whitened @ whitened.T
        moments += whitened @ (targets[part] - target_mean)
        total += whitened.sum(axis=1)
    mean = total / len(rows)
    values, vectors = np.linalg.eigh(gram - np.outer(total, mean))
    solutions = vectors @ (vectors.T @ moments / (np.maximum(values, 0) + ridges[:, None])[:, :, None])
    weights = whitener.T @ solutions
    return weights, target_mean - mean @ solutions - origin @ weights
