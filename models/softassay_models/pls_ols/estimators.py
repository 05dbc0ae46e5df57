"""The PLS-OLS ensemble as scikit-learn estimators."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from softassay_models.arrays import Matrix, Vector
from softassay_models.ensemble.arguments import PLS_OLS_TRADEOFFS, checked_tradeoff, numbered_groups
from softassay_models.ensemble.tradeoff import choose, lambda_table
from softassay_models.errors import FitError
from softassay_models.numerics import folds
from softassay_models.numerics.threads import one_blas_thread
from softassay_models.pls_ols.fitting import fit_pool
from softassay_models.pls_ols.outputs import Concentration
from softassay_models.pls_ols.reduction import MAX_COMPONENTS
from softassay_models.pls_ols.targets import Classification, Regression, Task

MIN_ROWS = 3
MAX_ROWS = 250_000
MAX_CELLS = 25_000_000
MAX_CLASSES = 20
_LARGEST = 1e300  # beyond this, the limits around a column's range overflow


class _PLSOLS(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        preset: str = "default",
        tradeoff: float | None = None,
        components: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.preset = preset
        self.tradeoff = tradeoff
        self.components = components
        self.random_state = random_state

    def _checked(self, X: ArrayLike, y: ArrayLike, **options: bool) -> tuple[Matrix, NDArray[Any]]:
        try:
            inputs, target = validate_data(
                self, X, y, dtype=np.float64, ensure_min_samples=MIN_ROWS, **options
            )
        except ValueError as error:
            raise FitError(str(error)) from error
        if len(inputs) > MAX_ROWS or inputs.size > MAX_CELLS:
            raise FitError(
                f"PLS-OLS takes at most {MAX_ROWS:,} rows and {MAX_CELLS:,} cells, but the table is "
                f"{len(inputs):,} × {inputs.shape[1]:,}. Use fewer rows or columns."
            )
        return inputs, target

    def _fit(self, inputs: Matrix, task: Task, groups: ArrayLike | None) -> Self:
        tradeoff = checked_tradeoff(self.preset, self.tradeoff, PLS_OLS_TRADEOFFS)
        components = self._checked_components()
        if max(inputs.max(), -inputs.min(), np.abs(task.target).max()) > _LARGEST:
            raise FitError(f"A value beyond ±{_LARGEST:g} is too large to fit. Remove it or change its unit.")
        try:
            seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        except ValueError as error:
            raise FitError(
                f"random_state must be a whole number from 0 to {2**32 - 1}, not {self.random_state!r}."
            ) from error
        units = folds.units(inputs, numbered_groups(groups, len(inputs)))
        if units.max() == 0:
            raise FitError(
                "No row can be held out, as all rows have the same inputs or are linked by their groups. "
                "Give inputs that vary, or other groups."
            )
        with one_blas_thread():  # the matrices are too small to share between threads
            self.pool_ = fit_pool(inputs, task, units, self.preset, components, seed)
        self.tradeoff_ = tradeoff
        self.lambda_table_ = lambda_table(self.pool_.candidates, tradeoff)
        self.predictor_ = self.pool_.predictor(choose(self.pool_.candidates, tradeoff))
        return self

    def _checked_components(self) -> int | None:
        count: object = self.components
        if count is None:
            return None
        if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < 1:
            raise FitError(f"components must be a whole number from 1 up, or left out; not {count!r}.")
        return min(int(count), MAX_COMPONENTS)

    def _outputs(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        return self.predictor_.predict(validate_data(self, X, dtype=np.float64, reset=False))


class PLSOLSClassifier(ClassifierMixin, _PLSOLS):  # type: ignore[misc]
    """BP, RBF and Elman networks on PLS scores, fused by least squares, with calibrated probabilities.

    Parameters
    ----------
    preset
        "paper" is the published method; "default" gives the same three networks more to read.
    tradeoff
        λ, from 0 (the fewest networks) to 1 (the least error). None is 1.
    components
        The number of PLS components, cut to 30 and to the data's rank. None chooses it by K-fold PRESS.
    random_state
        Seeds the folds, the centres and the starting weights.

    Attributes
    ----------
    classes_
        The labels as given, sorted.
    pool_
        Every candidate ensemble, from which another λ can choose without a refit.
    tradeoff_, lambda_table_, predictor_
        The λ that was used, the candidates scored for it, and the winner.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit finite inputs to two or more classes. Rows of one group are held out together."""
        inputs, labels = self._checked(X, y)
        try:
            check_classification_targets(labels)
            classes, positions = np.unique(labels, return_inverse=True)
        except (TypeError, ValueError) as error:
            raise FitError(f"Labels must be all text or all whole numbers. {error}") from error
        if len(classes) == 1:
            raise FitError(
                f"There is only one class: every row is {classes.tolist()[0]!r}. Add rows of another class."
            )
        if len(classes) > MAX_CLASSES:
            raise FitError(
                f"The target has {len(classes):,} classes, and the most is {MAX_CLASSES}. "
                "Merge rare classes or, if the target is a measurement, use regression."
            )
        self._fit(inputs, Classification(positions, len(classes)), groups)
        self.classes_ = classes
        return self

    def predict_proba(self, X: ArrayLike) -> Matrix:
        """Return each row's probability of each of `classes_`."""
        return self._outputs(X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return each row's likeliest label."""
        likeliest = self._outputs(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


class PLSOLSRegressor(RegressorMixin, _PLSOLS):  # type: ignore[misc]
    """The ensemble of `PLSOLSClassifier`, adapted to concentrations. It has the same parameters."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit finite inputs, in time order if they have one. Rows of one group are held out together."""
        inputs, values = self._checked(X, y, y_numeric=True)
        try:
            target = np.asarray_chkfinite(values, dtype=np.float64)
        except ValueError as error:
            raise FitError(
                f"The target must be finite numbers; labels need classification. ({error})"
            ) from error
        return self._fit(inputs, Regression(target, Concentration.fit(target, log=False)), groups)

    def predict(self, X: ArrayLike) -> Vector:
        """Estimate the target of each row."""
        return self._outputs(X)
