"""The least-squares support vector machine (Eq. 6), for many penalties from one decomposition.

With the ridge μ = 1 / RP, let R = μ (K + μI)⁻¹. Eliminating the bias from Eq. 6 leaves

    b = 1ᵀRy / 1ᵀR1,    residuals r = μβ = Cy,    C = R − R11ᵀR / 1ᵀR1.

A refit without row i misses it by rᵢ / Cᵢᵢ, and a refit without the group g misses it by C_gg⁻¹ r_g.
So a penalty costs only R1, Ry and R's diagonal. They come from K = U diag(s) Uᵀ, as
R = I − U diag(s / (s + μ)) Uᵀ, or at half the cost, where K has full rank, from K's tridiagonal form.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from softassay_models.amlsen.paper.low_rank import KernelRows, partial_cholesky
from softassay_models.amlsen.paper.tridiagonal import Tridiagonal
from softassay_models.arrays import Indices, Matrix, Vector

# The part of a kernel that lies this far below the least ridge hardly moves a solution.
_NEGLIGIBLE = 1e-5
# A factorisation of low rank stops paying at this share of the rows.
_LOW_RANK = 0.75
# A kernel whose mean entry is below this is too narrow to be worth the attempt.
_NARROW = 0.1
# A row has no neighbour if its kernel with all other rows sums to less than this.
_ALONE = 1e-10
_FEW_ROWS = 120


@dataclass(frozen=True)
class Basis:
    """Rows whose kernel, `factor`ᵀ `factor`, spans a kernel of low rank; `rotation` turns them into U."""

    rows: Indices
    factor: Matrix
    rotation: Matrix


@dataclass(frozen=True)
class Spectrum:
    """K ≈ U diag(s) Uᵀ, with a basis where the rank is low."""

    vectors: Matrix
    values: Vector
    basis: Basis | None = None


@dataclass(frozen=True)
class LssvmPath:
    """One column for each penalty. An estimate is `kernel(x, rows) @ coefficients + biases`."""

    coefficients: Matrix
    biases: Vector
    held_out_errors: Matrix


def fit_path(
    kernel: KernelRows, target: Vector, penalties: Vector, groups: Indices | None = None
) -> LssvmPath:
    """Solve for every penalty by the fastest route. The kernel's diagonal is 1."""
    if spectrum := _low_rank(kernel, len(target), penalties.max()):
        return solve_path(spectrum, target, penalties, groups)
    if groups is not None or len(target) < _FEW_ROWS:
        return solve_path(_full_rank(kernel(slice(None))), target, penalties, groups)
    ridges = 1 / penalties
    ones, applied, diagonal = ridges * _inverse(kernel(slice(None)), target, ridges)
    biases, residuals = _without_bias(target, ones, applied)
    errors = residuals / (diagonal - np.square(ones) / ones.sum(axis=0))
    return LssvmPath(residuals * penalties, biases, errors)


def decompose(kernel: Matrix, penalty: float) -> Spectrum:
    """Decompose a kernel whose diagonal is 1, precisely enough for penalties up to this one."""
    return _low_rank(lambda rows: kernel[rows], len(kernel), penalty) or _full_rank(kernel)


def solve_path(
    spectrum: Spectrum, target: Vector, penalties: Vector, groups: Indices | None = None
) -> LssvmPath:
    """Solve for every penalty, with the exact errors of refits that each leave out one row or one group."""
    vectors, values, basis = spectrum.vectors, spectrum.values[:, None], spectrum.basis
    kept = values / (values + 1 / penalties)
    along_ones, along_target = vectors.sum(axis=0)[:, None], (target @ vectors)[:, None]
    ones = 1 - vectors @ (kept * along_ones)
    total = ones.sum(axis=0)
    biases, residuals = _without_bias(target, ones, target[:, None] - vectors @ (kept * along_target))
    errors = residuals / (1 - np.square(vectors) @ kept - np.square(ones) / total)
    for rows in [] if groups is None else _groups_by_size(groups):
        local, identity = vectors[rows], np.eye(rows.shape[1])
        for at in range(len(penalties)):
            block = identity - (local * kept[:, at]) @ local.mT
            block -= ones[rows, at, None] * ones[rows, at][:, None] / total[at]
            errors[rows, at] = np.linalg.solve(block, residuals[rows, at, None])[..., 0]
    if basis is None:
        return LssvmPath(residuals * penalties, biases, errors)
    primal = basis.rotation @ (kept * (along_target - along_ones * biases) / values)
    coefficients = np.zeros_like(residuals)
    coefficients[basis.rows] = solve_triangular(basis.factor, primal, check_finite=False)
    return LssvmPath(coefficients, biases, errors)


def _inverse(kernel: Matrix, target: Vector, ridges: Vector) -> Matrix:
    """Return (K + μI)⁻¹1, (K + μI)⁻¹y and the inverse's diagonal, each as rows × ridges. Overwrites K.

    Among many inputs a narrow kernel leaves most rows without a neighbour, and for those K is the identity.
    """
    ones = np.ones(len(target))
    found = np.array([ones, target, ones])[:, :, None] / (1 + ridges)
    linked = np.flatnonzero(kernel @ ones > 1 + _ALONE)
    if len(linked) > 1:
        own = kernel if len(linked) == len(kernel) else kernel[np.ix_(linked, linked)]
        inverse = Tridiagonal.of(own, ridges)
        found[:, linked] = *inverse.solve(np.array([ones, target])[:, linked]), inverse.diagonal()
    return np.asarray(found)


def _low_rank(kernel: KernelRows, size: int, penalty: float) -> Spectrum | None:
    if size < _FEW_ROWS or kernel(np.arange(0, size, size // 16)).mean() < _NARROW:
        return None
    tolerance = float(np.clip(_NEGLIGIBLE / penalty, 1e-14, 1e-8))
    if not (found := partial_cholesky(kernel, size, tolerance, int(_LOW_RANK * size))):
        return None
    factor, rows = found
    values, rotation = np.linalg.eigh(factor @ factor.T)
    values = np.maximum(values, 1e-16 * values[-1])
    roots = np.sqrt(values)
    return Spectrum(factor.T @ (rotation / roots), values, Basis(rows, factor[:, rows], rotation * roots))


def _full_rank(kernel: Matrix) -> Spectrum:
    values, vectors = np.linalg.eigh(kernel)
    return Spectrum(vectors, np.maximum(values, 0.0))


def _without_bias(target: Vector, ones: Matrix, applied: Matrix) -> tuple[Vector, Matrix]:
    """Return the biases and the residuals, given R1 and Ry."""
    biases = target @ ones / ones.sum(axis=0)
    return biases, applied - ones * biases


def _groups_by_size(groups: Indices) -> list[Indices]:
    """Return, for each group size above 1, the rows of such groups (groups × size)."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes[sizes > 1])]
