"""AMLSEN-LSSVM as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from softassay_models.amlsen.learned import fitting as learned
from softassay_models.amlsen.limits import check_size
from softassay_models.amlsen.paper import fitting as paper
from softassay_models.amlsen.selection import MAX_CANDIDATES
from softassay_models.arrays import Vector
from softassay_models.ensemble.arguments import AMLSEN_TRADEOFFS, checked_tradeoff, numbered_groups
from softassay_models.ensemble.pool import Pool
from softassay_models.ensemble.tradeoff import choose, lambda_table
from softassay_models.errors import FitError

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
        The paper preset's KP and RP grids, of at most 30 values each. None takes the paper's own.
    quick
        Let the default preset select on three folds, not five, and learn its kernels with less effort.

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
        quick: bool = False,
    ) -> None:
        self.preset = preset
        self.tradeoff = tradeoff
        self.kernel_widths = kernel_widths
        self.penalties = penalties
        self.quick = quick

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit finite inputs, in time order if they have one. Rows of one group are held out together."""
        tradeoff = checked_tradeoff(self.preset, self.tradeoff, AMLSEN_TRADEOFFS)
        widths = _grid("kernel_widths", self.kernel_widths, paper.WIDTHS, _WIDTH_RANGE)
        penalties = _grid("penalties", self.penalties, paper.PENALTIES, _PENALTY_RANGE)
        if self.preset != "paper" and (self.kernel_widths is not None or self.penalties is not None):
            raise FitError(
                "The default preset learns its own kernel widths and penalties. "
                "To search your grid, also set preset to 'paper'."
            )
        try:
            inputs, target = validate_data(
                self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=MIN_ROWS
            )
            target = target.astype(np.float64)
        except ValueError as error:
            raise FitError(str(error)) from error
        check_size(self.preset, inputs, target)
        numbered = numbered_groups(groups, len(target))
        self.pool_: Pool
        if self.preset == "paper":
            self.pool_ = paper.fit_paper(inputs, target, numbered, widths, penalties)
        else:
            self.pool_ = learned.fit_learned(inputs, target, numbered, self.quick)
        self.tradeoff_ = tradeoff
        self.lambda_table_ = lambda_table(self.pool_.candidates, tradeoff)
        self.predictor_ = self.pool_.predictor(choose(self.pool_.candidates, tradeoff))
        return self

    def predict(self, X: ArrayLike) -> Vector:
        """Estimate the target of each row."""
        check_is_fitted(self)
        return self.predictor_.predict(validate_data(self, X, dtype=np.float64, reset=False))


def _grid(
    name: str, given: Sequence[float] | None, default: Sequence[float], limits: tuple[float, float]
) -> Vector:
    """Return the distinct values of a grid, in rising order."""
    try:
        values = np.array(default if given is None else given, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError, OverflowError) as error:
        raise FitError(f"{name} must be a list of numbers, such as [1, 10, 100].") from error
    if values.ndim > 1 or not 1 <= len(values) <= MAX_CANDIDATES:
        raise FitError(f"{name} must be a flat list of 1 to {MAX_CANDIDATES} numbers; it has {values.size}.")
    low, high = limits
    if len(outside := values[~((values >= low) & (values <= high))]):
        raise FitError(f"{name} must lie between {low:g} and {high:g}, but {outside[0]:g} does not.")
    return np.unique(values)
