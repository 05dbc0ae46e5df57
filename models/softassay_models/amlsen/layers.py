"""The two layers of selection, on held-out errors alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from softassay_models.amlsen.fusion import inverse_variance_weights
from softassay_models.amlsen.record import SelectedEnsembles
from softassay_models.amlsen.selection import best_subset, best_subsets
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.ensemble.pool import Candidate, Member


@dataclass(frozen=True)
class SubModel:
    """The fusion of some penalties under one kernel (a SEN-sub-model). `weights` covers every penalty."""

    weights: Vector
    errors: Vector
    penalty_rmse: Vector

    @property
    def chosen(self) -> Indices:
        """The positions of the fused penalties."""
        return self.weights.nonzero()[0]


def rmse(errors: Matrix) -> Vector:
    """Return the root mean square of each column."""
    return np.asarray(np.sqrt(np.einsum("i...,i...->...", errors, errors) / len(errors)))


def fuse_penalties(errors: Matrix) -> SubModel:
    """Fuse the two or more penalties that err least together (Eq. 13)."""
    subset, best = best_subset(errors), np.zeros(errors.shape[1])
    best[subset] = inverse_variance_weights(errors[:, subset])
    return SubModel(best, errors @ best, rmse(errors))


def fuse_kernels(
    models: Sequence[SubModel],
    names: Sequence[str],
    details: Sequence[dict[str, Any]],
    penalties: Vector,
    unit: float,
) -> SelectedEnsembles:
    """Find the best ensemble of every size from 2 to K − 1 (Eq. 16); of every size, where K is below 3."""
    errors = np.column_stack([model.errors for model in models])
    subsets = best_subsets(errors)
    weights = _weights(errors, subsets[1:-1] or subsets)
    own = unit * rmse(errors)
    described = [
        {
            **details[at],
            "row": at,
            "penalties": penalties[model.chosen].tolist(),
            "penalty_weights": model.weights[model.chosen].tolist(),
        }
        for at, model in enumerate(models)
    ]
    candidates = []
    for column, error in zip(weights.T, unit * rmse(errors @ weights), strict=True):
        chosen = np.flatnonzero(column).tolist()
        members = tuple(Member(names[at], float(column[at]), float(own[at]), described[at]) for at in chosen)
        candidates.append(Candidate(float(error), sum(len(models[at].chosen) for at in chosen), members))
    grid = unit * np.array([model.penalty_rmse for model in models])
    return SelectedEnsembles(tuple(candidates), weights.T.copy(), tuple(names), penalties, grid)


def _weights(errors: Matrix, subsets: Sequence[Indices]) -> Matrix:
    """Return one column of fusion weights for each subset."""
    included = np.zeros((errors.shape[1], len(subsets)))
    for at, subset in enumerate(subsets):
        included[subset, at] = 1.0
    weights = included * inverse_variance_weights(errors)[:, None]
    return np.asarray(weights / weights.sum(axis=0))
