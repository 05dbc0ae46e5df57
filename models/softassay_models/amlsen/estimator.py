"""AMLSEN-LSSVM as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from softassay_models.amlsen import paper
from softassay_models.arrays import Vector
from softassay_models.checks import checked_tradeoff, numbered_groups
from softassay_models.errors import FitError
from softassay_models.pool import Pool
from softassay_models.selection import MAX_CANDIDATES
from softassay_models.tradeoff import choose, lambda_table

DEFAULT_TRADEOFFS = {"default": 1.0, "paper": 0.5}
MIN_ROWS = 3
_WIDTH_RANGE = (1e-6, 1e12)
_PENALTY_RANGE = (1e-6, 1e9)


class AMLSENRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A two-layer selective ensemble of least-squares support vector machines.

    Parameters
    ----------
    preset
        "paper" is the published method; "default" selects from a wider pool in the same layers.
    tradeoff
        λ of Eq. 20, from 0 (the simplest ensemble) to 1 (the least error). None takes the preset's own.
    kernel_widths, penalties
        The KP and RP grids, of at most 30 values each. None takes the preset's own.

    Attributes
    ----------
    pool_
        Every candidate ensemble, from which another λ can choose without a refit.
    tradeoff_, lambda_table_, predictor_
        The λ that was used, the candidates scored for it, and the winner.
    """

    def __init__(
        self,
        preset: str = "default",
        tradeoff: float | None = None,
        kernel_widths: Sequence[float] | None = None,
        penalties: Sequence[float] | None = None,
    ) -> None:
        self.preset = preset
        self.tradeoff = tradeoff
        self.kernel_widths = kernel_widths
        self.penalties = penalties

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit finite inputs, in time order if they have one. Rows of one group are held out together."""
        tradeoff = checked_tradeoff(self.preset, self.tradeoff, DEFAULT_TRADEOFFS)
        widths = _grid("kernel_widths", self.kernel_widths, _WIDTH_RANGE)
        penalties = _grid("penalties", self.penalties, _PENALTY_RANGE)
        try:
            inputs, target = validate_data(
                self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=MIN_ROWS
            )
            target = target.astype(np.float64)
        except ValueError as error:
            raise FitError(str(error)) from error
        self.pool_: Pool = paper.fit_paper(
            inputs,
            target,
            numbered_groups(groups, len(target)),
            np.array(paper.WIDTHS) if widths is None else widths,
            np.array(paper.PENALTIES) if penalties is None else penalties,
        )
        self.tradeoff_ = tradeoff
        self.lambda_table_ = lambda_table(self.pool_.candidates, tradeoff)
        self.predictor_ = self.pool_.predictor(choose(self.pool_.candidates, tradeoff))
        return self

    def predict(self, X: ArrayLike) -> Vector:
        """Estimate the target of each row."""
        check_is_fitted(self)
        return self.predictor_.predict(validate_data(self, X, dtype=np.float64, reset=False))


def _grid(name: str, given: Sequence[float] | None, limits: tuple[float, float]) -> Vector | None:
    """Return the distinct values of a user's grid, in rising order."""
    if given is None:
        return None
    try:
        values = np.array(given, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError, OverflowError) as error:
        raise FitError(f"{name} must be a list of numbers, such as [1, 10, 100].") from error
    if values.ndim > 1 or not 1 <= len(values) <= MAX_CANDIDATES:
        raise FitError(f"{name} must be a flat list of 1 to {MAX_CANDIDATES} numbers; it has {values.size}.")
    low, high = limits
    if len(outside := values[~((values >= low) & (values <= high))]):
        raise FitError(f"{name} must lie between {low:g} and {high:g}, but {outside[0]:g} does not.")
    return np.unique(values)
