import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

from softassay_models.amlsen.paper.low_rank import partial_cholesky
from softassay_models.amlsen.paper.lssvm import decompose, fit_path

PENALTIES = np.array([0.1, 50.0, 102400.0])
# Rows and width: by eigenvectors, in tridiagonal form (with most rows alone, and none), and at low rank.
ROUTES = pytest.mark.parametrize(("rows", "width"), [(40, 3.0), (163, 0.01), (163, 0.5), (163, 300.0)])


def problem(rows, width):
    rng = np.random.default_rng(rows)
    inputs = rng.normal(size=(rows + 10, 4))
    inputs[1] = inputs[0]
    kernel = rbf_kernel(inputs, inputs[:rows], gamma=1 / width)
    return kernel[:rows], kernel[rows:], 3 + np.sin(inputs[:rows, 0]) + rng.normal(0, 0.2, rows)


def dense_estimates(kernel, target, new):
    """Solve Eq. 6 as it is written, for each penalty."""
    ones = np.ones((len(target), 1))
    systems = [np.block([[0, ones.T], [ones, kernel + np.eye(len(target)) / each]]) for each in PENALTIES]
    solved = np.linalg.solve(systems, np.r_[0, target]).T
    return new @ solved[1:] + solved[0]


def refit_errors(kernel, target, held):
    return target[held, None] - dense_estimates(
        kernel[~held][:, ~held], target[~held], kernel[held][:, ~held]
    )


@ROUTES
def test_estimates_match_a_dense_solve(rows, width):
    kernel, new, target = problem(rows, width)
    path = fit_path(lambda some: kernel[some].copy(), target, PENALTIES)
    assert_allclose(new @ path.coefficients + path.biases, dense_estimates(kernel, target, new), atol=1e-4)


@ROUTES
def test_leave_one_out_matches_real_refits(rows, width):
    kernel, _, target = problem(rows, width)
    errors = fit_path(lambda some: kernel[some].copy(), target, PENALTIES).held_out_errors
    for row in [0, 1, *range(7, rows, 11), rows - 1]:
        assert_allclose(errors[[row]], refit_errors(kernel, target, np.arange(rows) == row), atol=1e-4)


@ROUTES
def test_leave_one_group_out_matches_real_refits(rows, width):
    kernel, _, target = problem(rows, width)
    groups = np.random.default_rng(0).integers(0, 15, rows)
    errors = fit_path(lambda some: kernel[some].copy(), target, PENALTIES, groups).held_out_errors
    for group in np.unique(groups):
        assert_allclose(errors[groups == group], refit_errors(kernel, target, groups == group), atol=1e-4)


def test_a_wide_kernel_is_decomposed_at_low_rank():
    kernel, _, _ = problem(400, 300.0)
    spectrum = decompose(kernel, 1e5)
    assert len(spectrum.values) < 130
    assert_allclose(spectrum.vectors * spectrum.values @ spectrum.vectors.T, kernel, rtol=0, atol=2e-10)


def test_a_kernel_of_high_rank_is_given_up_early():
    kernel, read = rbf_kernel(np.random.default_rng(0).normal(size=(600, 38)), gamma=1e-3), []
    assert partial_cholesky(lambda rows: read.extend(rows) or kernel[rows], 600, 1e-10, 450) is None
    assert len(read) < 350
