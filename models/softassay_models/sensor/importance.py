"""Which tags a model leans on, overall and for one row. Both ask only the model's predictions."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from softassay_models.arrays import Indices, Mask, Matrix, Vector
from softassay_models.numerics.folds import thinned

Predict: TypeAlias = Callable[[Matrix], Matrix]

_IMPORTANCE_PREDICTIONS = 2048
_TIMED_PREDICTIONS = 768  # a fit in time keeps all its centres, and upkeep makes one for every assay
_BAND_PREDICTIONS, _CONTRIBUTION_PREDICTIONS = 144, 256


class TagEffects(NamedTuple):
    """For each row, `baseline` and the row of `by_tag` sum to its estimate."""

    baseline: Vector
    by_tag: Matrix


def importance(predict: Predict, inputs: Matrix, source: Indices) -> Vector:
    """Return each tag's share of the estimate's variance. `source` gives the tag of each column.

    Inputs with a past count as if held steady, which ranks the tags alike at a third of the cost.
    """
    inputs, budget = (
        (inputs, _IMPORTANCE_PREDICTIONS) if inputs.ndim == 2 else (inputs[:, 0], _TIMED_PREDICTIONS)
    )
    return _shares(predict, inputs, source == np.arange(int(source[-1]) + 1)[:, None], budget)


def band_importance(predict: Predict, inputs: Matrix) -> Vector:
    """Return the share of the window and of each band of the past, for inputs that hold them."""
    return _shares(predict, inputs, np.eye(inputs.shape[1], dtype=bool)[:, :, None], _BAND_PREDICTIONS)


def _shares(predict: Predict, inputs: Matrix, parts: Mask, budget: int) -> Vector:
    """Return Sobol's total effects by Jansen's estimator, scaled to sum to 1.

    A part's effect is the mean squared change when it alone takes another row's values.
    """
    rows = thinned(len(inputs), max(16, budget // len(parts)))
    order = np.random.default_rng(0).permutation(len(inputs))
    own, donors = inputs[order[rows]], inputs[np.roll(order, 1)[rows]]
    before = predict(own)
    effects = np.array([np.mean((predict(np.where(part, donors, own)) - before) ** 2) for part in parts])
    total = effects.sum()
    return effects / total if total > 0 else np.full(len(parts), 1 / len(parts))


def contributions(predict: Predict, inputs: Matrix, reference: Vector, source: Indices) -> TagEffects:
    """Share out each estimate's difference from that of the reference row, by sampled Shapley values.

    Tags switch from the reference to the row one by one, in fixed random orders and their reverses, which
    is exact up to interactions of two tags. A classifier's estimate is its winning probability.
    """
    tags = int(source[-1]) + 1
    rng = np.random.default_rng(0)
    pairs = int(np.clip(_CONTRIBUTION_PREDICTIONS // (2 * tags), 1, 8))
    turns = np.array([rng.permutation(tags) for _ in range(pairs)])
    turns = np.vstack([turns, tags - 1 - turns])
    switched = turns[:, None, source] < np.arange(tags + 1)[None, :, None]  # orders × steps × columns
    if inputs.ndim == 3:  # a tag switches together with its past
        switched = switched[:, :, None]

    baseline, by_tag = np.empty(len(inputs)), np.empty((len(inputs), tags))
    for at, row in enumerate(inputs):
        outputs = predict(np.where(switched, row, reference).reshape(-1, *row.shape))
        paths = (outputs if outputs.ndim == 1 else outputs[:, outputs[-1].argmax()]).reshape(len(turns), -1)
        baseline[at] = paths[0, 0]
        by_tag[at] = np.take_along_axis(np.diff(paths, axis=1), turns, axis=1).mean(axis=0)
    return TagEffects(baseline, by_tag)
