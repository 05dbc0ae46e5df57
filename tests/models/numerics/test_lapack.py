import ctypes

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


@pytest.fixture
def build(monkeypatch):
    """Stand in for another build of scipy, with its type of integer and these routines."""

    def install(integer, **routines):
        def ilaver(*parts):
            for address, number in zip(parts, (3, 12, 0), strict=True):
                integer.from_address(address).value = number

        def exported(name):
            function = (routines | {"ilaver": ilaver})[name]
            return lambda *given: ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(given))(function)(*given)

        monkeypatch.setattr(lapack, "_routine", exported)
        lapack._integer.cache_clear()

    yield install
    lapack._integer.cache_clear()


@pytest.mark.parametrize("integer", [ctypes.c_int32, ctypes.c_int64])
def test_integers_have_the_width_that_scipy_was_built_with(build, integer):
    def reverse(_triangle, size, _matrix, _stride, pivots, rank, _tolerance, _work, _status):
        integer.from_address(rank).value = integer.from_address(size).value - 2
        (integer * 6).from_address(pivots)[:] = range(6, 0, -1)

    build(integer, dpstrf=reverse)
    factor, order = lapack.pivoted_cholesky(MATRIX.copy(), 0.0)
    assert (len(factor), order.tolist()) == (4, [5, 4, 3, 2, 1, 0])


def test_integers_of_another_width_are_refused(build):
    build(ctypes.c_int16)
    with pytest.raises(RuntimeError, match="integers of 2 bytes"):
        lapack.cholesky(MATRIX.copy())


def test_a_size_beyond_the_integers_does_not_wrap_around():
    with pytest.raises(OverflowError):
        lapack._call("dpotrf", b"L", 2**64 + 6, MATRIX.copy(), 6)
