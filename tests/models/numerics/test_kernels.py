import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import rbf_kernel

from softassay_models.numerics.kernels import in_batches, inverse_multiquadric, rbf, squared_distances

ROWS, CENTRES = np.split(np.random.default_rng(0).normal(size=(50, 4)), [30])


def test_kernels_match_their_definitions():
    assert_allclose(rbf(squared_distances(ROWS, CENTRES), 7.0), rbf_kernel(ROWS, CENTRES, gamma=1 / 7))
    assert_allclose(inverse_multiquadric(ROWS, CENTRES), (1 + cdist(ROWS, CENTRES) ** 2) ** -0.5)


def test_rounding_never_makes_a_distance_negative():
    assert squared_distances(ROWS + 1e6, ROWS + 1e6).min() == 0


def test_batches_are_small_and_keep_the_order():
    sizes = []

    def first_column(rows):
        sizes.append(len(rows))
        return rows[:, 0]

    assert_allclose(in_batches(first_column, ROWS, 10**6), ROWS[:, 0])
    assert sizes == [8, 8, 8, 6]
