"""The paper's members, and ours."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import ceil, sqrt

import numpy as np

from softassay_models.arrays import Matrix, Vector
from softassay_models.pls_ols.members import PerceptronPlan, RadialPlan, Training, View
from softassay_models.pls_ols.networks.marquardt import Schedule
from softassay_models.pls_ols.networks.perceptron import ELMAN_PASSES
from softassay_models.pls_ols.weights import Fusion, convex_weights, ols_weights

_MANY_COMPONENTS = 12
_RESTARTS = 3
_CENTRES = 300
_DISTANCE_SIZE = 0.4  # the spread of the distance from the PLS subspace, beside other inputs of length 1


@dataclass(frozen=True)
class Preset:
    """How to train the three members and fuse them. `anchored` ensembles all hold the RBF member.

    With `steps`, that member also has a network on ramps.
    """

    bp: PerceptronPlan
    rbf: RadialPlan
    elman: PerceptronPlan
    fuse: Callable[[Matrix, Matrix], Fusion]
    anchored: bool = False
    steps: bool = False


def paper_plan(view: View, rows: int) -> Preset:
    """One plain network of each kind on the same inputs, trained to a goal with no weight decay."""
    schedule = Schedule(steps=25, goal=1e-3, stall=5e-3)
    return Preset(
        PerceptronPlan(view, 1, schedule),
        RadialPlan(
            {"scores": view}, (None,), np.array([1e-8]), ceil(min(2 * sqrt(rows), rows / 2, _CENTRES))
        ),
        PerceptronPlan(view, ELMAN_PASSES, schedule),
        ols_weights,
    )


def regression_plan(count: int) -> Preset:
    """Perceptrons read more components than PRESS chose, since their weight decay follows the evidence."""
    schedule, many = Schedule(steps=30, decay=1.0, evidence=True), max(count, _MANY_COMPONENTS)
    views = {"inputs": inputs(), "weighted inputs": inputs(count), "scores": scores(count + 3, 0.5)}
    return Preset(
        PerceptronPlan(scores(many), 1, schedule, _RESTARTS),
        RadialPlan(views, (0.5, 1, 2, 4, 12, 50), np.logspace(-5, 1, 13), _CENTRES, most=4),
        PerceptronPlan(scores(many, 0.5), ELMAN_PASSES, schedule, _RESTARTS),
        convex_weights,
    )


def classification_plan(count: int) -> Preset:
    """Weight decay is fixed: classes that can be separated leave no error from which to infer it.

    On few rows the RBF member is far more reliable than held-out errors can show, so the weights lean to it.
    """
    schedule, many = Schedule(steps=15, decay=0.5), max(count, _MANY_COMPONENTS)
    views = {
        "inputs and distance": with_distance(by_range(inputs())),
        "weighted inputs": by_range(inputs(count)),
    }
    return Preset(
        PerceptronPlan(with_distance(scores(count)), 1, schedule, _RESTARTS),
        RadialPlan(views, (0.5, 1, 2, 4, 12), np.logspace(-3, 1, 9), _CENTRES, most=4, stretch=2.0),
        PerceptronPlan(with_distance(scores(many)), ELMAN_PASSES, schedule, _RESTARTS),
        partial(convex_weights, prior_rows=50),
        anchored=True,
        steps=True,
    )


def scores(count: int, whitening: float = 0.0) -> View:
    """Read the first `count` PLS scores."""
    return lambda training: training.reduction.score_gains(count, whitening)


def inputs(count: int | None = None) -> View:
    """Read the z-scores, weighted by their importance to `count` components if that is given."""
    return lambda training: training.reduction.input_gains(count)


def by_range(view: View) -> View:
    """Give z-scores equal ranges rather than equal spreads, so that a rare value cannot dominate."""

    def gains(training: Training) -> Vector:
        scaled: Vector = view(training) / np.maximum(np.ptp(training.features, axis=0), 1.0)
        return scaled / (float(np.linalg.norm(scaled)) or 1.0)

    return gains


def with_distance(view: View) -> View:
    """Also read the distance from the PLS subspace."""

    def gains(training: Training) -> Vector:
        distance = training.features[:, -1]
        # Among many inputs all distances are nearly equal, and their small differences are noise.
        spread = distance.std() + 0.05 * sqrt(len(training.reduction.low))
        return np.append(view(training)[:-1], _DISTANCE_SIZE / spread)

    return gains
