from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from softassay_models.amlsen.learned.evidence import Hyperparameters
from softassay_models.amlsen.learned.lssvm import solve_exact, solve_fixed_size

RNG = np.random.default_rng(0)
INPUTS, NEW, TARGET = RNG.normal(size=(40, 3)), RNG.normal(size=(7, 3)), RNG.normal(2, 1, 40)
FOUND = Hyperparameters(0.1, 0.0, 2.0, np.ones(3), np.array([0.5, 0.1, 3.0]))
PENALTIES = np.array([0.25, 2.0])
BATCHES = [(INPUTS[part], INPUTS[part], TARGET[part]) for part in (slice(25), slice(25, None))]


def curved(rows, centres):
    return (1 + cdist(rows, centres) ** 2) ** -0.5


def estimates(solution, centres):
    return curved(NEW, centres) @ solution.dual + NEW @ solution.slopes + solution.biases


def dense_estimates(noise):
    own, new = (2 * curved(rows, INPUTS) + rows * FOUND.slopes @ INPUTS.T for rows in (INPUTS, NEW))
    ones = np.ones((40, 1))
    systems = [np.block([[0, ones.T], [ones, own + noise / penalty]]) for penalty in PENALTIES]
    solved = np.linalg.solve(systems, np.r_[0, TARGET]).T
    return new @ solved[1:] + solved[0]


def test_the_exact_solution_matches_a_dense_solve_with_noise_that_pairs_share():
    solution = solve_exact(INPUTS, INPUTS, TARGET, np.arange(40) // 2, replace(FOUND, shared=0.3), PENALTIES)
    noise = 0.1 * np.eye(40) + 0.3 * np.kron(np.eye(20), np.ones((2, 2)))
    assert_allclose(estimates(solution, INPUTS), dense_estimates(noise))


def test_fixed_size_with_every_row_as_a_centre_is_exact():
    solution = solve_fixed_size(BATCHES, INPUTS, FOUND, PENALTIES)
    assert_allclose(estimates(solution, INPUTS), dense_estimates(0.1 * np.eye(40)), atol=1e-5)


def test_twins_among_the_centres_change_nothing():
    few, twins = INPUTS[:10], np.tile(INPUTS[:10], (3, 1))
    expected = estimates(solve_fixed_size(BATCHES, few, FOUND, PENALTIES), few)
    assert_allclose(estimates(solve_fixed_size(BATCHES, twins, FOUND, PENALTIES), twins), expected, atol=1e-5)


def test_fixed_size_without_centres_is_ridge_regression():
    gains = np.sqrt(FOUND.slopes)
    expected = [
        Ridge(0.1 / penalty).fit(INPUTS * gains, TARGET).predict(NEW * gains) for penalty in PENALTIES
    ]
    assert_allclose(
        estimates(solve_fixed_size(BATCHES, INPUTS[:0], FOUND, PENALTIES), INPUTS[:0]).T, expected
    )
