"""The default preset: learned kernels in the paper's two layers, selected on out-of-fold errors.

Leave-one-out would flatter a metric that has seen the row, so each fold learns its own views and kernels.
"""

from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from softassay_models.amlsen.layers import SubModel, fuse_kernels, fuse_penalties, rmse
from softassay_models.amlsen.learned.evidence import STEPS
from softassay_models.amlsen.learned.gross_errors import suspect, unexplained
from softassay_models.amlsen.learned.pool import LearnedPool
from softassay_models.amlsen.learned.recipes import LARGE_RECIPES, RECIPES, KernelRecipe
from softassay_models.amlsen.learned.thinning import thin
from softassay_models.amlsen.learned.training_rows import PenaltyPath, TrainingRows
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.numerics import folds
from softassay_models.numerics.scaling import Scaler
from softassay_models.numerics.threads import run_all

MAX_ROWS = 500_000
EXACT_ROWS = 2000  # an exact solve costs the cube of its rows, and from here on more than one of fixed size
PENALTIES = np.array([0.1, 0.25, 0.5, 1.0, 2.0])
LARGE_PENALTIES = np.array([0.1, 0.3, 1.0, 3.0, 10.0])
_FOLDS = 5
# Enough to tell the kernels apart; further folds would only cost time.
_HELD_OUT_ROWS = 1200


class _Effort(NamedTuple):
    """The steps of the evidence and the most rows that teach it, in a fold and in the final fit.

    A fold only ranks the kernels, so it needs less of both.
    """

    folds: int
    in_a_fold: tuple[int, int]
    final: tuple[int, int]


_FULL, _QUICK = _Effort(_FOLDS, (12, 250), (STEPS, MAX_ROWS)), _Effort(3, (8, 120), (12, 200))

# A kernel fitted in one fold, and its outputs for the rows that the fold held out.
FoldFit: TypeAlias = tuple[PenaltyPath, Matrix]


def fit_learned(inputs: Matrix, target: Vector, groups: Indices | None, quick: bool = False) -> LearnedPool:
    """Fit every kernel in every fold and on all rows, then select."""
    large = len(target) > EXACT_ROWS
    recipes, penalties = (LARGE_RECIPES, LARGE_PENALTIES) if large else (RECIPES, PENALTIES)
    units = folds.units(inputs, groups)
    effort = _QUICK if quick and not large else _FULL
    splits = _splits(units, groups, effort.folds)
    threads = 1 if len(target) < 100 else 4
    parts = run_all(
        lambda rows: TrainingRows(inputs, target, units, rows, large),
        [np.arange(len(target)), *(training for training, _ in splits)],
        threads,
    )
    tests = [np.arange(0), *(held for _, held in splits)]

    def fit_one(job: tuple[KernelRecipe, int]) -> FoldFit:
        recipe, at = job
        path = parts[at].fit(recipe, penalties, *(effort.in_a_fold if at else effort.final))
        return path, parts[at].outputs(path, tests[at])

    fits = run_all(fit_one, [(recipe, at) for recipe in recipes for at in range(len(parts))], threads)
    by_recipe = [fits[start : start + len(parts)] for start in range(0, len(fits), len(parts))]
    floor = 0.0 if target.min() >= 0 else None
    unit = float(Scaler.fit(target[:, None]).spread[0]) or 1.0
    models = _first_layer([each[1:] for each in by_recipe], target[np.concatenate(tests)], floor, unit)
    finals = [each[0][0] for each in by_recipe]
    names, details = zip(*map(_described, recipes, finals), strict=True)
    pool = LearnedPool(
        fuse_kernels(models, names, details, penalties, unit),
        parts[0].views,
        parts[0].centres,
        tuple(path.collapsed(model.weights) for path, model in zip(finals, models, strict=True)),
        floor,
        "out-of-fold",
        large,
        int(suspect(target).sum()),
    )
    return thin(pool, unit * np.array([rmse(model.errors) for model in models]))


def _splits(units: Indices, groups: Indices | None, count: int) -> list[tuple[Indices, Indices]]:
    """Hold out short stretches of rows, since a neighbour in time would give a row away."""
    rows = len(units)
    if units.max() < 2 * _FOLDS:  # inputs with a few settings, which new rows will repeat as well
        units = np.arange(rows) if groups is None else groups
    fold = folds.interleaved(units, count, max(3, round(rows**0.5 / count)))
    splits = folds.splits(fold)
    return splits[: 1 + np.searchsorted(np.cumsum([len(held) for _, held in splits]), _HELD_OUT_ROWS)]


def _first_layer(
    kernels: list[list[FoldFit]], truth: Vector, floor: float | None, unit: float
) -> list[SubModel]:
    """Fuse each kernel's penalties, on errors measured in this unit."""
    each_penalty = np.eye(kernels[0][0][1].shape[1])
    # A slip that nothing foresaw would decide the selection alone.
    scored = ~unexplained(truth, np.hstack([_estimates(fits, each_penalty) for fits in kernels]))

    def errors(fits: list[FoldFit], mixtures: Matrix) -> Matrix:
        estimates = np.maximum(_estimates(fits, mixtures), -np.inf if floor is None else floor)
        return np.asarray((truth[:, None] - estimates)[scored] / unit)

    def fused(fits: list[FoldFit]) -> SubModel:
        model = fuse_penalties(errors(fits, each_penalty))
        # The collapsed machine fuses logarithms, so its errors differ a little from the fused errors.
        return replace(model, errors=errors(fits, model.weights[:, None])[:, 0])

    return [fused(fits) for fits in kernels]


def _described(recipe: KernelRecipe, path: PenaltyPath) -> tuple[str, dict[str, Any]]:
    logged = path.logarithm is not None
    return recipe.name + (", log target" if logged else ""), recipe.details(logged)


def _estimates(fits: list[FoldFit], mixtures: Matrix) -> Matrix:
    """Return one kernel's held-out estimates over the folds, for each mixture of its penalties."""
    estimates = []
    for path, outputs in fits:
        mixed, logarithm = outputs @ mixtures, path.logarithm
        estimates.append(logarithm.undo(mixed) if logarithm else mixed)
    return np.vstack(estimates)
