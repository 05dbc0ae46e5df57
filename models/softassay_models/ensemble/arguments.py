"""Checks of the arguments that all estimators take."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from softassay_models.arrays import Indices
from softassay_models.errors import FitError

# Each preset's own λ. Only the AMLSEN paper asks for a simpler ensemble than the one with the least error.
AMLSEN_TRADEOFFS = {"default": 1.0, "paper": 0.5}
PLS_OLS_TRADEOFFS = {"default": 1.0, "paper": 1.0}


def checked_tradeoff(preset: object, tradeoff: object, defaults: Mapping[str, float]) -> float:
    """Return the λ to use, given each preset's own."""
    if not isinstance(preset, str) or preset not in defaults:
        raise FitError(f"preset must be {' or '.join(map(repr, defaults))}, not {preset!r}.")
    if tradeoff is None:
        return defaults[preset]
    if not isinstance(tradeoff, Real) or not 0 <= float(tradeoff) <= 1:
        raise FitError(f"λ must be a number between 0 and 1, not {tradeoff!r}.")
    return float(tradeoff)


def numbered_groups(groups: ArrayLike | None, rows: int) -> Indices | None:
    """Number the groups from 0; None where every row stands alone."""
    if groups is None:
        return None
    labels = np.asarray(groups)
    if labels.shape != (rows,):
        raise FitError(
            f"groups must hold one label for each of the {rows} rows, but its shape is {labels.shape}."
        )
    distinct, numbers = np.unique(
        labels.astype(str) if labels.dtype == object else labels, return_inverse=True
    )
    if len(distinct) < 2:
        raise FitError(
            "All rows are in one group, so none can be held out. Give two or more groups, or none."
        )
    return None if len(distinct) == rows else numbers
