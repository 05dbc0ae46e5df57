"""Error figures for estimates and for labels."""

from dataclasses import dataclass

import numpy as np

from softassay_models.arrays import Matrix, Vector
from softassay_models.numerics.scaling import constant_columns


@dataclass(frozen=True)
class Scores:
    """Regression fills the first three; R² is None for a constant target.

    `relative_error` is the median of |error| / assay, for a positive target that spans a decade or more.
    `confusion[i][j]` counts the rows of label i that were given label j.
    """

    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    confusion: tuple[tuple[int, ...], ...] | None = None
    relative_error: float | None = None


def measure(target: Vector, value: Matrix) -> Scores:
    """Score estimates (rows), or probabilities (rows × labels) against label positions."""
    if value.ndim == 1:
        errors = target - value
        square = float(np.mean(errors**2))
        r2 = None if constant_columns(target[:, None])[0] else 1 - square / float(target.var())
        positive = target > 0
        spans_decades = target.min() >= 0 and target.max() >= 10 * target[positive].min(initial=np.inf)
        relative = float(np.median(np.abs(errors[positive]) / target[positive])) if spans_decades else None
        return Scores(rmse=square**0.5, mae=float(np.abs(errors).mean()), r2=r2, relative_error=relative)

    counts = confusion(target, value)
    actual = counts.sum(axis=1)
    return Scores(
        accuracy=float(counts.trace() / len(target)),
        balanced_accuracy=float(np.mean(counts.diagonal()[actual > 0] / actual[actual > 0])),
        confusion=tuple(map(tuple, counts.astype(int).tolist())),
    )


def confusion(target: Vector, probabilities: Matrix) -> Matrix:
    """Count the rows by true label and by likeliest label."""
    counts = np.zeros((probabilities.shape[1],) * 2)
    np.add.at(counts, (target.astype(np.intp), probabilities.argmax(axis=1)), 1)
    return counts


def correlation(first: Vector, second: Vector) -> float:
    """Return Pearson's r, or 0 where either side is constant."""
    if len(first) < 2 or constant_columns(np.column_stack([first, second])).any():
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])
