import numpy as np
import pytest
from scipy.optimize import minimize

from softassay_models.pls_ols.weights import convex_weights, ols_weights


def members(columns, seed=0):
    rng = np.random.default_rng(seed)
    targets = rng.normal(size=(40, columns)) + 2
    shared = rng.normal(size=targets.shape)
    return np.array(
        [targets + size * shared + 0.3 * rng.normal(size=targets.shape) for size in (0.5, 0.3, 2)]
    ), targets


@pytest.mark.parametrize("columns", [1, 3])
def test_ols_weights_are_the_normalised_slopes_of_lstsq_with_intercepts(columns):
    outputs, targets = members(columns)
    design = np.column_stack([*(each.ravel() for each in outputs), np.tile(np.eye(columns), (40, 1))])
    solution = np.linalg.lstsq(design, targets.ravel())[0]
    fusion = ols_weights(outputs, targets)
    np.testing.assert_allclose(fusion.weights, solution[:3] / solution[:3].sum())
    np.testing.assert_allclose(fusion.fitted(outputs).ravel(), design @ solution)


@pytest.mark.parametrize("slopes", [(1.0, -0.999, 0.0), (-1.0, -1.0, 0.5), (0.0, 0.0, 0.0)])
def test_slopes_that_cancel_or_point_the_wrong_way_give_equal_weights(slopes):
    outputs, _ = members(1)
    np.testing.assert_allclose(ols_weights(outputs, np.tensordot(slopes, outputs, 1)).weights, 1 / 3)


@pytest.mark.parametrize("prior_rows", [0, 50])
def test_convex_weights_match_a_constrained_optimiser(prior_rows):
    outputs, targets = members(2)
    ridge = prior_rows / 40 * np.mean((outputs[0] - targets) ** 2)
    expected = minimize(
        lambda each: np.mean((np.tensordot(each, outputs, 1) - targets) ** 2) + ridge * each[1:] @ each[1:],
        np.ones(3) / 3,
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda each: each.sum() - 1},
        tol=1e-14,
    ).x
    np.testing.assert_allclose(convex_weights(outputs, targets, prior_rows).weights, expected, atol=1e-6)
