"""A factor of low rank for a kernel, from only a few of the kernel's rows."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from softassay_models.arrays import Indices, Matrix
from softassay_models.numerics.lapack import pivoted_cholesky, triangular_inverse

# Computes the given rows of a kernel matrix, as a new array.
KernelRows: TypeAlias = Callable[[Indices | slice], Matrix]

_CANDIDATES = 96
# Pivots far below the largest that remains would magnify rounding errors, so they wait for a later round.
_PIVOT_RANGE = 1e-3
# Progress comes in bursts. So its pace is judged only after this share of the rank, and may yet double.
_EARLIEST, _HOPE = 1 / 3, 2.0


def partial_cholesky(
    kernel: KernelRows, size: int, tolerance: float, most: int
) -> tuple[Matrix, Indices] | None:
    """Return F (rank × size) with K ≈ FᵀF, and the pivots, in whose columns F is upper triangular.

    K's diagonal is 1. Each round pivots among the rows that are worst explained so far. It ends when no
    entry of K − FᵀF exceeds the tolerance, or with None as soon as rank `most` seems unable to reach that.
    """
    factor, pivots = np.empty((most, size)), np.empty(most, dtype=np.intp)
    remaining, rank = np.ones(size), 0
    ranks, levels = [], []
    while (largest := remaining.max()) > tolerance:
        ranks.append(rank)
        levels.append(np.log(largest / tolerance))
        if rank >= _EARLIEST * most:
            pace = (np.interp(rank / 2, ranks, levels) - levels[-1]) / (rank / 2)
            if _HOPE * pace * (most - rank) < levels[-1]:
                return None
        # All rows tie in the first round, and neighbours tend to be alike.
        rows = remaining.argsort()[-_CANDIDATES:] if rank else np.arange(0, size, -(-size // _CANDIDATES))
        entries, known = kernel(rows), factor[:rank, rows]
        schur = np.ascontiguousarray(entries[:, rows] - known.T @ known)
        upper, order = pivoted_cholesky(schur, max(tolerance, _PIVOT_RANGE * largest))
        if not (count := min(len(upper), most - rank)):
            break
        order, new = order[:count], slice(rank, rank + count)
        unexplained = entries[order] - known[:, order].T @ factor[:rank]
        np.matmul(triangular_inverse(upper[:count, :count].copy()).T, unexplained, out=factor[new])
        pivots[new] = rows[order]
        remaining -= np.einsum("ij,ij->j", factor[new], factor[new])
        rank += count
    return factor[:rank], pivots[:rank]
