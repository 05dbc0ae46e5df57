"""How the columns vary together: a probabilistic PCA, which fills gaps and defines a distance.

Z-scores are modelled as Gaussian with covariance `V·diag(variances)·Vᵀ + noise·I`, for orthonormal axes
V. Given a row's present columns o, its expected position along the axes is
`t = (noise·diag(1/variances) + VₒᵀVₒ)⁻¹ Vₒᵀ zₒ`, and its gaps are expected at `V·t`.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from softassay_models.arrays import Mask, Matrix, Vector
from softassay_models.preprocessing import Scaler, constant_columns

_MAX_AXES = 32
_LEAST_NOISE = 0.01  # no relation between tags is trusted to better than a tenth of their spread
_REFILLS = 2
_CELLS_PER_BATCH = 2**21


@dataclass(frozen=True)
class Subspace:
    """The main axes of the data. `low` and `high` fence off wild values, which would hide all others."""

    low: Vector
    high: Vector
    scaler: Scaler
    axes: Matrix
    variances: Vector
    noise: float

    @classmethod
    def fit(cls, columns: Matrix, marks: Mask) -> Self:
        """Learn from columns with gaps. `marks` are the 0/1 columns, which count alike however rare."""
        gaps = np.isnan(columns)
        known = np.where(gaps.all(axis=0), 0.0, columns)
        low, high = _fences(known, marks)
        known = np.clip(known, low, high)
        filled = np.where(np.isnan(known), np.nanmean(known, axis=0), known)
        for refills_left in range(_REFILLS if gaps.any() else 0, -1, -1):
            scaler = Scaler.fit(filled)
            scaler = Scaler(
                scaler.mean, np.where(marks, 0.5, scaler.spread), np.where(marks, 2.0, scaler.gain)
            )
            subspace = cls(low, high, scaler, *_principal_axes(scaler.transform(filled)))
            if refills_left:
                filled = subspace.fill(known)
        return subspace

    def fill(self, columns: Matrix) -> Matrix:
        """Replace each NaN with what the row's other columns lead one to expect."""
        gaps = np.isnan(columns)
        incomplete = np.flatnonzero(gaps.any(axis=1))
        filled = columns.copy()
        prior = np.diag(self.noise / self.variances)
        step = max(1, _CELLS_PER_BATCH // max(1, self.axes.size))
        for start in range(0, len(incomplete), step):
            rows = incomplete[start : start + step]
            present = ~gaps[rows]
            scores = np.where(present, self.scaler.transform(np.clip(columns[rows], self.low, self.high)), 0)
            normal = (present[:, None, :] * self.axes.T) @ self.axes + prior
            position = np.linalg.solve(normal, (scores @ self.axes)[:, :, None])[:, :, 0]
            expected = np.clip(self.scaler.restore(position @ self.axes.T), self.low, self.high)
            filled[rows] = np.where(present, columns[rows], expected)
        return filled


def _fences(columns: Matrix, marks: Mask) -> tuple[Vector, Vector]:
    """Return each column's range, cut to three times the width of its central nine tenths."""
    ordered = np.sort(columns, axis=0)  # gaps sort last
    last = np.count_nonzero(~np.isnan(columns), axis=0) - 1
    tail = np.minimum(np.ceil(0.05 * last).astype(np.intp), last // 2)
    least, lower, upper, most = np.take_along_axis(ordered, np.array([0 * last, tail, last - tail, last]), 0)
    width = np.where(marks | constant_columns(np.array([lower, upper])), np.inf, upper - lower)
    return np.maximum(least, lower - width), np.minimum(most, upper + width)


def _principal_axes(scores: Matrix) -> tuple[Matrix, Vector, float]:
    rows, columns = scores.shape
    wide = columns > rows
    variances, vectors = np.linalg.eigh((scores @ scores.T if wide else scores.T @ scores) / rows)
    kept = np.flatnonzero(variances > 1e-9)[::-1][:_MAX_AXES]
    axes = scores.T @ vectors[:, kept] / np.sqrt(variances[kept] * rows) if wide else vectors[:, kept]
    left_over = max(0.0, variances.sum() - variances[kept].sum()) / max(1, columns - len(kept))
    # Few rows understate the smallest variances, by more the more directions there are to choose from.
    directions = variances.sum() ** 2 / max(variances @ variances, 1e-18)
    noise = _LEAST_NOISE + left_over + directions / rows
    return np.ascontiguousarray(axes), variances[kept], float(noise)
