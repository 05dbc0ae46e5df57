"""Method names and their estimators. Checking a request imports no scikit-learn; `build` does."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, Self

import softassay_models
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.ensemble.arguments import AMLSEN_TRADEOFFS, PLS_OLS_TRADEOFFS, checked_tradeoff
from softassay_models.ensemble.pool import Pool
from softassay_models.errors import FitError
from softassay_models.samples import Task

DEFAULT_METHOD = "amlsen-lssvm"
PRESETS = ("default", "paper")


class Estimator(Protocol):
    """What training needs of an estimator. A classifier's labels are positions, in rising order."""

    pool_: Pool

    def fit(self, X: Matrix, y: Vector | Indices, groups: Indices | None = None) -> Self:
        """Fit finite inputs."""


class Method(NamedTuple):
    """The estimator's class name for each task, its options beside `preset` and `lambda`, and its λs."""

    estimators: dict[Task, str]
    options: tuple[str, ...]
    tradeoffs: dict[str, float]


METHODS = {
    "amlsen-lssvm": Method(
        {"regression": "AMLSENRegressor"}, ("kernel_widths", "penalties"), AMLSEN_TRADEOFFS
    ),
    "pls-ols": Method(
        {"regression": "PLSOLSRegressor", "classification": "PLSOLSClassifier"},
        ("components", "random_state"),
        PLS_OLS_TRADEOFFS,
    ),
}


def check(method: str, task: Task, options: Mapping[str, Any]) -> None:
    """Refuse an unknown method, task or option, and a bad preset or λ. The estimator checks other values."""
    if method not in METHODS:
        raise FitError(f"There is no method {method!r}. Choose from: {', '.join(METHODS)}.")
    if task not in METHODS[method].estimators:
        able = " or ".join(repr(name) for name, each in METHODS.items() if task in each.estimators)
        raise FitError(f"The method {method!r} cannot do {task}. Use the method {able}.")
    known = ("preset", "lambda", *METHODS[method].options)
    for name in options:
        if name not in known:
            raise FitError(f"{method} has no option {name!r}. Its options are: {', '.join(known)}.")
    if (preset := options.get("preset")) not in (None, *PRESETS):
        raise FitError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    asked = options.get("lambda")
    is_number = isinstance(asked, int | float) and not isinstance(asked, bool)
    if asked is not None and not (is_number and 0 <= asked <= 1):
        raise FitError(f"The option 'lambda' must be a number between 0 and 1, not {asked!r}.")


def tradeoff(method: str, options: Mapping[str, Any]) -> float:
    """Return the λ that the options ask for, or else their preset's own."""
    return checked_tradeoff(
        options.get("preset") or "default", options.get("lambda"), METHODS[method].tradeoffs
    )


def learns_in_time(method: str, options: Mapping[str, Any]) -> bool:
    """Whether these are the default method and preset, which learn memory and drift from assays in time."""
    own = (options.get(name) for name in METHODS[method].options)
    return method == DEFAULT_METHOD and options.get("preset") != "paper" and all(each is None for each in own)


def build(method: str, task: Task, options: Mapping[str, Any], outer_fold: bool = False) -> Estimator:
    """Return an unfitted estimator. An option that is None takes its default."""
    check(method, task, options)
    given = {"tradeoff" if name == "lambda" else name: v for name, v in options.items() if v is not None}
    if outer_fold and method == DEFAULT_METHOD:
        given["quick"] = True  # validation repeats the fit up to ten times, and this errs on the modest side
    estimator: Estimator = getattr(softassay_models, METHODS[method].estimators[task])(**given)
    return estimator
