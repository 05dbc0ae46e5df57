"""The classifier's RBF network on steps, for inputs that act through thresholds or are often zero.

Each input is cut into ramps at its quantiles. Two rows then lie as far apart as the number of quantiles
between them, whatever the input's unit or skew. Each ramp has its own gain, so the network can tell rows
apart finely near a threshold, and ignore the same input elsewhere.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from softassay_models.arrays import Matrix, Vector
from softassay_models.numerics.folds import thinned
from softassay_models.numerics.kernels import rbf, squared_distances
from softassay_models.numerics.ramps import quantile_ramps
from softassay_models.numerics.scaling import Scaler
from softassay_models.pls_ols.layers import Ramps, StepNetwork
from softassay_models.pls_ols.members import Fold, RadialPlan, Trained, Training

_RAMPS_EACH = 16  # eight place a threshold too coarsely, and 32 gain nothing
_MOST_RAMPS = 1024  # every estimate compares each ramp with each centre
_MOST_ROWS = 10_000  # their ramps take 80 MB
_WIDTH = 2.0  # the mean squared distance between two rows. Half or twice as much does about as well
_PILOT_ROWS = 500
_PILOT_RIDGE = 0.1
# Few rows misjudge a ramp, so none is shut out. Both are shares of the mean.
_LEAST_FIRST_GAIN = 0.1
_LEAST_RELEVANCE = 0.02
_LEAST_VARIANCE = 0.02  # a ramp that hardly any row climbs would get a huge gain from one row's class


def fit_steps(
    plan: RadialPlan, folds: Sequence[Fold], whole: Training, rng: np.random.Generator
) -> Trained[StepNetwork]:
    """Train an RBF network by this plan on ramps, which each fold learns from its own rows."""
    inner = []
    for fold in folds:
        ramps, training = _on_ramps(fold.training)
        inner.append(replace(fold, training=training, features=ramps.heights(fold.features)))
    ramps, training = _on_ramps(whole)
    alike = {"steps": lambda each: np.ones(each.features.shape[1])}
    trained = replace(plan, views=alike, widths=(_WIDTH,)).fit(inner, training, rng)
    return Trained(StepNetwork(ramps, trained.network), trained.held_out, trained.details)


def _on_ramps(training: Training) -> tuple[Ramps, Training]:
    rows = thinned(len(training.targets), _MOST_ROWS)
    scores, targets = training.features[rows, : len(training.reduction.low)], training.targets[rows]
    inputs, low, high = quantile_ramps(scores, _RAMPS_EACH, _MOST_RAMPS)
    even = Ramps(inputs, low, high, 1 / (high - low))
    heights = even.heights(scores)
    gains = _gains(heights, targets - targets.mean(axis=0)) if len(inputs) else even.gains
    heights *= gains
    return replace(even, gains=even.gains * gains), Training(training.reduction, heights, targets)


def _gains(heights: Matrix, targets: Matrix) -> Vector:
    """Weigh ramps by their correlation with the targets, and then by how much a pilot network uses them.

    The pilot sees what correlation cannot: ramps that only echo another, and ramps that matter together.
    """
    variances = heights.var(axis=0)
    correlations = np.linalg.norm(targets.T @ heights, axis=0) * Scaler.fit(heights).gain
    first = _unit_length(_relative(correlations) + _LEAST_FIRST_GAIN, variances)
    rows = thinned(len(heights), _PILOT_ROWS)
    slopes = first * slope_sizes(heights[rows] * first, targets[rows])
    relevance = _relative(slopes / np.sqrt(variances + _LEAST_VARIANCE))
    return _unit_length(np.sqrt(relevance + _LEAST_RELEVANCE), variances)


def slope_sizes(rows: Matrix, targets: Matrix) -> Vector:
    """Fit a Gaussian at every row, and return the root mean square slope of that fit along each column."""
    kernel = rbf(squared_distances(rows, rows), _WIDTH)
    weights = np.linalg.solve(kernel + _PILOT_RIDGE * np.eye(len(rows)), targets)
    squares = np.zeros(rows.shape[1])
    for output in weights.T:
        terms = kernel * output
        squares += np.square(terms @ rows - terms.sum(axis=1, keepdims=True) * rows).mean(axis=0)
    return np.asarray(2 / _WIDTH * np.sqrt(squares))


def _relative(sizes: Vector) -> Vector:
    return np.asarray(sizes / (sizes.mean() or 1.0))


def _unit_length(gains: Vector, variances: Vector) -> Vector:
    """Scale the gains so that a typical row lies at a distance of 1 from the mean."""
    return np.asarray(gains / np.sqrt(np.square(gains) @ variances))
