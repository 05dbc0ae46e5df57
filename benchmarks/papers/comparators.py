"""The methods that the AMLSEN-LSSVM paper compares itself with. All work on z-scores."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import differential_evolution

from softassay_models.amlsen.paper.lssvm import decompose, solve_path
from softassay_models.arrays import Matrix, Vector
from softassay_models.numerics import folds
from softassay_models.numerics.kernels import rbf, squared_distances
from softassay_models.numerics.pls import choose_components, fit_pls
from softassay_models.pls_ols.networks.marquardt import Schedule, train
from softassay_models.pls_ols.networks.perceptron import Architecture, with_bias

_MOST_COMPONENTS = 60
_BAGS = 20

# Fits inputs and a target, and returns its estimates for some other rows.
Learner = Callable[[Matrix, Vector, Matrix, np.random.Generator], Vector]


def lssvms(
    inputs: Matrix, target: Vector, test: Matrix, width: float, penalties: Vector
) -> tuple[Matrix, Matrix]:
    """Return the estimates for `test` and the leave-one-out errors, with one column for each penalty."""
    kernel = rbf(squared_distances(inputs, inputs), width)
    path = solve_path(decompose(kernel, penalties.max()), target, penalties)
    return rbf(squared_distances(test, inputs), width) @ path.coefficients + path.biases, path.held_out_errors


def pls(inputs: Matrix, target: Vector, test: Matrix) -> tuple[Vector, int]:
    """Return the estimates and the component count, chosen by leave-one-out."""
    count = choose_components(inputs, target, folds.splits(np.arange(len(target))), _MOST_COMPONENTS)
    return fit_pls(inputs, target, count).predict(test)[:, 0], count


def kernel_pls(inputs: Matrix, target: Vector, test: Matrix, width: float) -> tuple[Vector, int]:
    """KPLS is PLS on coordinates whose inner products are the kernel."""
    kernel = rbf(squared_distances(inputs, inputs), width)
    values, vectors = np.linalg.eigh(kernel)
    kept = values > 1e-10 * values[-1]
    basis = vectors[:, kept] / np.sqrt(values[kept])
    return pls(kernel @ basis, target, rbf(squared_distances(test, inputs), width) @ basis)


def bp_learner(hidden: int) -> Learner:
    """A BP network, with enough weight decay to make it a fair rival."""

    def learn(inputs: Matrix, target: Vector, rows: Matrix, rng: np.random.Generator) -> Vector:
        layout = Architecture(inputs.shape[1], hidden, 1)
        weights, _ = train(layout, inputs, target[:, None], Schedule(steps=15, decay=0.3), rng)
        return layout.forward(weights, with_bias(rows))[0][:, 0]

    return learn


def lssvm_learner(width: float, penalty: float) -> Learner:
    return lambda inputs, target, rows, _: lssvms(inputs, target, rows, width, np.array([penalty]))[0][:, 0]


def gasen(learn: Learner, inputs: Matrix, target: Vector, test: Matrix, seed: int) -> Vector:
    """Bag models, evolve their weights on one more bootstrap sample, and average those above 1 / bags."""
    rng = np.random.default_rng(seed)
    check, *bags = rng.integers(len(target), size=(1 + _BAGS, len(target)))
    rows = np.vstack([inputs[check], test])
    estimates = np.column_stack([learn(inputs[bag], target[bag], rows, rng) for bag in bags])
    errors = estimates[: len(check)] - target[check, None]

    def error(population: Matrix) -> Vector:
        return np.mean(np.square(errors @ (population / population.sum(axis=0))), axis=0)

    weights = differential_evolution(
        error,
        [(0, 1)] * _BAGS,
        maxiter=100,
        popsize=3,
        rng=rng,
        polish=False,
        vectorized=True,
        updating="deferred",
    ).x
    return estimates[len(check) :, weights >= weights.mean()].mean(axis=1)
