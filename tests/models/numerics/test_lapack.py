import numpy as np
import pytest
from numpy.testing import assert_allclose

from softassay_models.numerics import lapack

ROWS = np.random.default_rng(0).normal(size=(9, 6))
MATRIX = ROWS.T @ ROWS


def test_cholesky_solves_and_inverts_like_numpy():
    factor = MATRIX.copy()
    assert lapack.cholesky(factor)
    upper = np.triu(factor)
    assert_allclose(lapack.cholesky_solve(factor, ROWS), np.linalg.solve(MATRIX, ROWS.T).T)
    assert_allclose(lapack.cholesky_inverse(factor), np.linalg.inv(MATRIX))
    assert_allclose(lapack.times_triangular(ROWS.copy(), upper), ROWS @ upper)
    assert_allclose(lapack.triangular_inverse(upper.copy()), np.linalg.inv(upper), atol=1e-12)


def test_an_indefinite_matrix_is_reported():
    assert not lapack.cholesky(-MATRIX)


@pytest.mark.parametrize("matrix", [MATRIX.astype(np.float32), MATRIX[::2, ::2], np.asfortranarray(MATRIX)])
def test_memory_that_lapack_would_misread_is_refused(matrix):
    with pytest.raises(TypeError):
        lapack.cholesky(matrix)
