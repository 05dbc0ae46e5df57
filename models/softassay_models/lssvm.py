"""The least-squares support vector machine (Eq. 6), for many penalties from one decomposition.

With the kernel K = U diag(s) Uᵀ and the ridge μ = 1 / RP, let R = μ (K + μI)⁻¹ = I − U diag(s / (s + μ)) Uᵀ.
Eliminating the bias from Eq. 6 leaves

    b = 1ᵀRy / 1ᵀR1,    residuals r = μβ = Cy,    C = R − R11ᵀR / 1ᵀR1.

A refit without row i misses it by rᵢ / Cᵢᵢ, and a refit without the group g misses it by C_gg⁻¹ r_g.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from softassay_models.arrays import Indices, Matrix, Vector

# The part of a kernel that lies this far below the least ridge cannot move a solution.
_NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Spectrum:
    """K ≈ U diag(s) Uᵀ. Where the rank is low, `centres` span it and `factor` is their kernel's Cholesky."""

    vectors: Matrix
    values: Vector
    centres: Indices
    factor: Matrix | None = None
    rotation: Matrix | None = None


@dataclass(frozen=True)
class LssvmPath:
    """One column for each penalty. An estimate is `kernel(x, rows) @ coefficients + biases`."""

    coefficients: Matrix
    biases: Vector
    held_out_errors: Matrix


def decompose(kernel: Matrix, penalty: float) -> Spectrum:
    """Decompose a kernel, precisely enough for penalties up to this one."""
    tolerance = max(_NEGLIGIBLE / penalty, 1e-14)
    packed, pivots, rank, _ = lapack.dpstrf(kernel.T, tol=min(tolerance, 1e-8), lower=1)
    if rank > 0.75 * len(kernel):
        values, vectors = np.linalg.eigh(kernel)
        return Spectrum(vectors, np.maximum(values, 0.0), np.arange(len(kernel)))
    pivots = pivots.astype(np.intp) - 1
    lower = np.tril(packed[:, :rank])
    values, rotation = np.linalg.eigh(lower.T @ lower)
    values = np.maximum(values, 1e-16 * values[-1])
    vectors = np.empty_like(lower)
    vectors[pivots] = lower @ (rotation / np.sqrt(values))
    return Spectrum(vectors, values, pivots[:rank], lower[:rank], rotation)


def solve_path(
    spectrum: Spectrum, target: Vector, penalties: Vector, groups: Indices | None = None
) -> LssvmPath:
    """Solve for every penalty, with the exact errors of refits that each leave out one row or one group."""
    vectors, values = spectrum.vectors, spectrum.values[:, None]
    kept = values / (values + 1 / penalties)
    along_ones, along_target = vectors.sum(axis=0)[:, None], (target @ vectors)[:, None]
    ones = 1 - vectors @ (kept * along_ones)
    total = ones.sum(axis=0)
    biases = target @ ones / total
    residuals = target[:, None] - vectors @ (kept * along_target) - ones * biases
    errors = residuals / (1 - np.square(vectors) @ kept - np.square(ones) / total)
    if groups is not None:
        for rows in _groups_by_size(groups):
            local, identity = vectors[rows], np.eye(rows.shape[1])
            for at in range(len(penalties)):
                block = identity - (local * kept[:, at]) @ local.mT
                block -= ones[rows, at, None] * ones[rows, at][:, None] / total[at]
                errors[rows, at] = np.linalg.solve(block, residuals[rows, at, None])[..., 0]
    if spectrum.factor is None or spectrum.rotation is None:
        return LssvmPath(residuals * penalties, biases, errors)
    primal = spectrum.rotation @ (kept / np.sqrt(values) * (along_target - along_ones * biases))
    coefficients = np.zeros_like(residuals)
    coefficients[spectrum.centres] = solve_triangular(spectrum.factor, primal, trans="T", lower=True)
    return LssvmPath(coefficients, biases, errors)


def _groups_by_size(groups: Indices) -> list[Indices]:
    """Return, for each group size above 1, the rows of such groups (groups × size)."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes[sizes > 1])]
