"""How the columns vary together: a probabilistic PCA, which fills gaps and defines a distance.

Z-scores are modelled as Gaussian with covariance `V·diag(variances)·Vᵀ + noise·I`, for orthonormal axes
V. Its inverse is `(I − A·Aᵀ) / noise`, where A is V with each axis scaled by `√(variance / (variance +
noise))`. So a row's gaps g are expected at `(I − A_g·A_gᵀ)⁻¹ · A_g·Aᵀz`, with z taken as 0 in the gaps.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from softassay_models.arrays import Indices, Mask, Matrix, Vector
from softassay_models.numerics.pca import principal_axes
from softassay_models.numerics.scaling import Scaler, constant_columns

_MAX_AXES = 32  # every estimate pays for each, and the weaker ones pass for noise
_LEAST_NOISE = 0.01  # no relation between tags is trusted to better than a tenth of their spread
_REFILLS = 2  # rounds of filling the training gaps and learning the axes again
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
            subspace = cls(low, high, scaler, *_axes_and_noise(scaler.transform(filled)))
            if refills_left:
                filled = subspace.fill(known)
        return subspace

    def fill(self, columns: Matrix) -> Matrix:
        """Replace each NaN with what the row's other columns lead one to expect."""
        gaps = np.isnan(columns)
        counts = gaps.sum(axis=1)
        filled = columns.copy()
        for count in set(counts.tolist()) - {0}:
            alike = np.flatnonzero(counts == count)
            step = max(1, _CELLS_PER_BATCH // (count * _MAX_AXES + columns.shape[1]))
            for start in range(0, len(alike), step):
                rows = alike[start : start + step]
                absent = np.nonzero(gaps[rows])[1].reshape(len(rows), count)
                filled[rows[:, None], absent] = self._expected(columns[rows], absent)
        return filled

    @cached_property
    def explained(self) -> Vector:
        """The share of the variance along each axis that is not noise."""
        return self.variances / (self.variances + self.noise)

    @cached_property
    def factor(self) -> Matrix:
        """The matrix A for which the inverse covariance is `(I − A·Aᵀ) / noise`."""
        return self.axes * np.sqrt(self.explained)

    def _expected(self, columns: Matrix, absent: Indices) -> Matrix:
        """Solve for rows with equally many gaps, in the gaps or in the axes, whichever are fewer."""
        scores = self.scaler.transform(columns.clip(self.low, self.high))
        along = (np.where(np.isnan(scores), 0.0, scores) @ self.factor)[:, :, None]
        part = self.factor[absent]
        _, gaps, axes = part.shape
        if gaps <= axes:
            found = np.linalg.solve(np.eye(gaps) - part @ part.mT, part @ along)
        else:
            found = part @ np.linalg.solve(np.eye(axes) - part.mT @ part, along)
        values: Matrix = found[:, :, 0] * self.scaler.spread[absent] + self.scaler.mean[absent]
        return values.clip(self.low[absent], self.high[absent])


def _fences(columns: Matrix, marks: Mask) -> tuple[Vector, Vector]:
    """Return each column's range, cut to three times the width of its central nine tenths."""
    ordered = np.sort(columns, axis=0)  # gaps sort last
    last = np.count_nonzero(~np.isnan(columns), axis=0) - 1
    tail = np.minimum(np.ceil(0.05 * last).astype(np.intp), last // 2)
    least, lower, upper, most = np.take_along_axis(ordered, np.array([0 * last, tail, last - tail, last]), 0)
    width = np.where(marks | constant_columns(np.array([lower, upper])), np.inf, upper - lower)
    return np.maximum(least, lower - width), np.minimum(most, upper + width)


def _axes_and_noise(scores: Matrix) -> tuple[Matrix, Vector, float]:
    rows, columns = scores.shape
    axes, variances = principal_axes(scores, _MAX_AXES)
    kept = axes.shape[1]
    left_over = variances[kept:].sum() / max(1, columns - kept)
    # Few rows understate the smallest variances, by more the more directions there are to choose from.
    directions = variances.sum() ** 2 / max(variances @ variances, 1e-18)
    return axes, variances[:kept], float(_LEAST_NOISE + left_over + directions / rows)
