"""Which tags a model leans on, overall and for one row. Both ask only the model's predictions."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.numerics.folds import thinned

Predict: TypeAlias = Callable[[Matrix], Matrix]

_IMPORTANCE_PREDICTIONS = 2048
_CONTRIBUTION_PREDICTIONS = 256


class TagEffects(NamedTuple):
    """For each row, `baseline` and the row of `by_tag` sum to its estimate."""

    baseline: Vector
    by_tag: Matrix


def importance(predict: Predict, inputs: Matrix, source: Indices) -> Vector:
    """Return each tag's share of the estimate's variance: Sobol's total effect, by Jansen's estimator.

    A tag's effect is the mean squared change when it alone takes another row's value. `source` gives the
    tag of each column.
    """
    tags = int(source[-1]) + 1
    rows = thinned(len(inputs), max(16, _IMPORTANCE_PREDICTIONS // tags))
    order = np.random.default_rng(0).permutation(len(inputs))
    own, donors = inputs[order[rows]], inputs[np.roll(order, 1)[rows]]
    before = predict(own)
    effects = np.array(
        [np.mean((predict(np.where(source == tag, donors, own)) - before) ** 2) for tag in range(tags)]
    )
    total = effects.sum()
    return effects / total if total > 0 else np.full(tags, 1 / tags)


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

    baseline, by_tag = np.empty(len(inputs)), np.empty((len(inputs), tags))
    for at, row in enumerate(inputs):
        outputs = predict(np.where(switched, row, reference).reshape(-1, len(source)))
        paths = (outputs if outputs.ndim == 1 else outputs[:, outputs[-1].argmax()]).reshape(len(turns), -1)
        baseline[at] = paths[0, 0]
        by_tag[at] = np.take_along_axis(np.diff(paths, axis=1), turns, axis=1).mean(axis=0)
    return TagEffects(baseline, by_tag)
