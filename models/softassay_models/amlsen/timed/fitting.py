"""The ensembles that serve: every kernel that has a share, solved on all assays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from softassay_models.amlsen.learned.gross_errors import suspect
from softassay_models.amlsen.learned.pool import LearnedPool
from softassay_models.amlsen.record import SelectedEnsembles
from softassay_models.amlsen.timed.kernels import Drift, KernelFitter, TimedRows
from softassay_models.amlsen.timed.mixing import Mixture
from softassay_models.amlsen.timed.recipes import RECIPES, TimedRecipe
from softassay_models.arrays import Indices, Vector
from softassay_models.ensemble.pool import Candidate, Member


def fit_timed(
    rows: TimedRows, source: Indices, factors: Sequence[Vector], mixture: Mixture
) -> tuple[list[LearnedPool], Drift]:
    """Solve the kernels whose `factors` were learned at the last checkpoint. `source` gives columns' tags.

    There is a pool for each line, and a last one for any other line. They differ only in their offsets.
    """
    count = len(rows.target)
    fitter, rmse = KernelFitter(rows, count, source), mixture.kernel_rmse()
    weights, expected = mixture.ensembles(count)
    used = np.flatnonzero(weights[-1]).tolist()
    machines, drifts = zip(*(fitter.machines(RECIPES[at], factors[at]) for at in used), strict=True)
    remembers = rows.inputs.ndim == 3
    names, details = zip(
        *(_described(recipe, fitter.takes_logarithm(recipe), remembers) for recipe in RECIPES), strict=True
    )

    def member(at: int, weight: float) -> Member:
        cell = {"row": at, "penalties": [1.0], "penalty_weights": [1.0]}
        return Member(names[at], weight, float(rmse[at]), details[at] | cell)

    candidates = tuple(
        Candidate(error, size, tuple(member(at, each[at]) for at in used if each[at]))
        for size, (each, error) in enumerate(zip(weights.tolist(), expected.tolist(), strict=True), start=1)
    )
    pool = LearnedPool(
        SelectedEnsembles(candidates, weights[:, used], names, np.ones(1), rmse[:, None]),
        fitter.views,
        rows.inputs,
        (),
        floor=0.0 if rows.target.min() >= 0 else None,
        held_out="forward",
        fixed_size=False,
        suspect_targets=int(suspect(rows.target).sum()),
    )
    pools = [
        replace(pool, machines=own, offset=offset)
        for own, offset in zip(zip(*machines, strict=True), mixture.offsets[count].tolist(), strict=True)
    ]
    return pools, Drift(*(weights[-1, used] @ np.array(drifts)).tolist())


def _described(recipe: TimedRecipe, logged: bool, remembers: bool) -> tuple[str, dict[str, Any]]:
    remembers = remembers and recipe.spans != "window"
    name = recipe.name + (", with memory" if remembers else "") + (", log target" if logged else "")
    return name, recipe.details(logged) | {"memory": remembers, "drift": recipe.drift}
