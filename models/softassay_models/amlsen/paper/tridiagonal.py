"""(K + μI)⁻¹ for many ridges μ, from one reduction K = QTQᵀ to tridiagonal form.

T + μI = LDLᵀ with a bidiagonal L, so the inverse is ZᵀZ for Z = D^(−½) L⁻¹ Qᵀ. Each row of L⁻¹Qᵀ follows
from the one before, which gives the inverse's diagonal in O(n²) for each ridge. That diagonal is a sum of
squares, which single precision gives to five digits. It only scales the held-out errors.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpttrf, dpttrs

from softassay_models.arrays import Matrix, Vector
from softassay_models.errors import FitError
from softassay_models.numerics.lapack import reflected, rough_rotation, tridiagonalise

_ROWS_AT_ONCE = 8


@dataclass(frozen=True)
class Tridiagonal:
    """Q as reflectors, and for each ridge a row of D's diagonal (`pivots`) and L's subdiagonal (`links`)."""

    reflectors: Matrix
    scales: Vector
    pivots: Matrix
    links: Matrix

    @classmethod
    def of(cls, kernel: Matrix, ridges: Vector) -> Self:
        """Reduce a kernel, which is overwritten."""
        diagonal, subdiagonal, scales = tridiagonalise(kernel)
        pivots, links, failures = zip(
            *(dpttrf(diagonal + ridge, subdiagonal) for ridge in ridges), strict=True
        )
        if any(failures):
            raise FitError("The largest penalty leaves the kernel singular. Use smaller penalties.")
        return cls(kernel, scales, np.array(pivots), np.array(links))

    def solve(self, rights: Matrix) -> Matrix:
        """Return (K + μI)⁻¹ applied to each row of `rights` (rights × size × ridges)."""
        rotated = reflected(self.reflectors, self.scales, rights).T
        solved = [dpttrs(*factors, rotated)[0].T for factors in zip(self.pivots, self.links, strict=True)]
        back = reflected(self.reflectors, self.scales, np.vstack(solved), back=True)
        return back.reshape(len(solved), len(rights), -1).transpose(1, 2, 0)

    def diagonal(self) -> Matrix:
        """Return the diagonal of (K + μI)⁻¹, one column for each ridge."""
        (ridges, size), rotation = self.pivots.shape, rough_rotation(self.reflectors, self.scales)
        total = np.zeros((ridges, size))
        # Z's last row so far, then some rows of Qᵀ.
        window = np.zeros((ridges, 1 + _ROWS_AT_ONCE, size), np.float32)
        block = np.zeros((ridges, _ROWS_AT_ONCE, size), np.float32)
        for start, step in zip(range(0, size, _ROWS_AT_ONCE), self._steps().astype(np.float32), strict=True):
            rows = rotation[start : start + _ROWS_AT_ONCE]
            window[:, 0], window[:, 1 : 1 + len(rows)] = block[:, -1], rows
            np.matmul(step, window, out=block)
            total += np.einsum("rij,rij->rj", block, block)
        return total.T

    def _steps(self) -> Matrix:
        """Unroll zᵢ = gainᵢ qᵢ + carryᵢ zᵢ₋₁ into one small matrix for each block of rows and each ridge."""
        ridges, size = self.pivots.shape
        blocks = -(-size // _ROWS_AT_ONCE)
        gain, carry = np.zeros((2, ridges, blocks * _ROWS_AT_ONCE))
        gain[:, :size] = self.pivots**-0.5
        carry[:, 1:size] = -self.links * gain[:, 1:size] / gain[:, : size - 1]
        steps = np.zeros((blocks, ridges, 1 + _ROWS_AT_ONCE, 1 + _ROWS_AT_ONCE))
        steps[:, :, 0, 0] = 1.0
        for row in range(_ROWS_AT_ONCE):
            steps[:, :, row + 1] = steps[:, :, row] * carry[:, row::_ROWS_AT_ONCE].T[:, :, None]
            steps[:, :, row + 1, row + 1] = gain[:, row::_ROWS_AT_ONCE].T
        return steps[:, :, 1:]
