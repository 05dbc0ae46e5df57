"""The default preset: learned kernels in the paper's two layers, selected on out-of-fold errors.

Leave-one-out would flatter a metric that has seen the row, so each fold learns its own views and kernels.
"""

from dataclasses import replace

import numpy as np

from softassay_models import folds
from softassay_models.amlsen.layers import SubModel, fuse_kernels, fuse_penalties
from softassay_models.amlsen.recipes import LARGE_RECIPES, RECIPES, Recipe
from softassay_models.amlsen.training_rows import Path, TrainingRows
from softassay_models.amlsen.wide_pool import WidePool
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.preprocessing import Scaler
from softassay_models.threads import run_all

MAX_ROWS = 500_000
EXACT_ROWS = 3000
PENALTIES = np.array([0.1, 0.25, 0.5, 1.0, 2.0])
LARGE_PENALTIES = np.array([0.1, 0.3, 1.0, 3.0, 10.0])
_FOLDS = 5
# Enough to tell the kernels apart; further folds would only cost time.
_HELD_OUT_ROWS = 1200


def fit_wide(inputs: Matrix, target: Vector, groups: Indices | None) -> WidePool:
    """Fit every kernel in every fold and on all rows, then select."""
    large = len(target) > EXACT_ROWS
    recipes, penalties = (LARGE_RECIPES, LARGE_PENALTIES) if large else (RECIPES, PENALTIES)
    units = folds.units(inputs, groups)
    splits = _splits(units, groups)
    threads = 1 if len(target) < 100 else 4
    parts = run_all(
        lambda rows: TrainingRows(inputs, target, units, rows, large),
        [np.arange(len(target)), *(training for training, _ in splits)],
        threads,
    )
    tests = [np.arange(0), *(held for _, held in splits)]

    def fit_one(job: tuple[Recipe, int]) -> tuple[Path, Matrix]:
        recipe, at = job
        path = parts[at].fit(recipe, penalties)
        return path, parts[at].outputs(path, tests[at])

    fits = run_all(fit_one, [(recipe, at) for recipe in recipes for at in range(len(parts))], threads)
    by_recipe = [fits[start : start + len(parts)] for start in range(0, len(fits), len(parts))]
    floor = 0.0 if target.min() >= 0 else None
    unit = float(Scaler.fit(target[:, None]).spread[0]) or 1.0
    models = [_first_layer(each[1:], target[np.concatenate(tests)], floor, unit) for each in by_recipe]
    finals = [each[0][0] for each in by_recipe]
    names = [
        recipe.name + (", log target" if path.logarithm else "")
        for recipe, path in zip(recipes, finals, strict=True)
    ]
    details = [
        {
            "kernel": "inverse multiquadric + linear" if recipe.curved else "linear",
            "views": list(dict.fromkeys(recipe.curved + recipe.linear)),
            "log_target": path.logarithm is not None,
        }
        for recipe, path in zip(recipes, finals, strict=True)
    ]
    return WidePool(
        fuse_kernels(models, names, details, penalties, unit),
        parts[0].views,
        parts[0].centres,
        tuple(path.collapsed(model.weights) for path, model in zip(finals, models, strict=True)),
        floor,
        "out-of-fold",
        large,
    )


def _splits(units: Indices, groups: Indices | None) -> list[tuple[Indices, Indices]]:
    """Hold out short stretches of rows, since a neighbour in time would give a row away."""
    rows = len(units)
    if units.max() < 2 * _FOLDS:  # inputs with a few settings, which new rows will repeat as well
        units = np.arange(rows) if groups is None else groups
    fold = folds.interleaved(units, _FOLDS, max(3, round(rows**0.5 / _FOLDS)))
    splits = folds.splits(fold)
    return splits[: 1 + np.searchsorted(np.cumsum([len(held) for _, held in splits]), _HELD_OUT_ROWS)]


def _first_layer(
    fits: list[tuple[Path, Matrix]], truth: Vector, floor: float | None, unit: float
) -> SubModel:
    """Fuse the penalties. The fusion's errors are those of the collapsed machine, which fuses logarithms."""

    def errors(mixtures: Matrix) -> Matrix:
        estimates = np.vstack([_estimates(path, outputs @ mixtures) for path, outputs in fits])
        return (truth[:, None] - estimates.clip(min=floor)) / unit

    model = fuse_penalties(errors(np.eye(fits[0][1].shape[1])))
    return replace(model, errors=errors(model.weights[:, None])[:, 0])


def _estimates(path: Path, outputs: Matrix) -> Matrix:
    if path.logarithm is None:
        return outputs
    return np.exp(np.minimum(outputs, path.logarithm.ceiling)) - path.logarithm.shift
