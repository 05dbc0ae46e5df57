"""Small-sample estimators for soft sensors.

The estimators load on first use, so that a process that only predicts never imports scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from softassay_models.amlsen.estimator import AMLSENRegressor
    from softassay_models.pls_ols.estimators import PLSOLSClassifier, PLSOLSRegressor

__all__ = ["AMLSENRegressor", "PLSOLSClassifier", "PLSOLSRegressor"]

_HOMES = {
    "AMLSENRegressor": "amlsen.estimator",
    "PLSOLSClassifier": "pls_ols.estimators",
    "PLSOLSRegressor": "pls_ols.estimators",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
