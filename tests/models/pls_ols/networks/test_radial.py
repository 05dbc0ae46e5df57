import numpy as np
import pytest
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from softassay_models.pls_ols.networks.radial import kmeans, solve_outputs, spacing_width


@pytest.mark.parametrize(("rows", "count"), [(25, 25), (2500, 15)])
def test_output_weights_match_ridge_on_nystroem_features(rows, count):
    rng = np.random.default_rng(0)
    inputs, targets, unseen = (
        rng.normal(size=(rows, 4)),
        rng.normal(size=(rows, 2)) + 3,
        rng.normal(size=(9, 4)),
    )
    centres, ridges = kmeans(inputs, np.ones(4), count, rng), np.array([0.01, 5.0])
    features = Nystroem(gamma=1 / 3, n_components=count).fit(centres).transform
    for ridge, weights, bias in zip(
        ridges, *solve_outputs(inputs, targets, centres, 3.0, ridges), strict=True
    ):
        expected = Ridge(ridge).fit(features(inputs), targets).predict(features(unseen))
        np.testing.assert_allclose(rbf_kernel(unseen, centres, 1 / 3) @ weights + bias, expected, atol=1e-5)


def test_centres_are_the_means_of_clusters_in_the_columns_that_have_a_gain():
    rng = np.random.default_rng(0)
    rows = np.column_stack([np.repeat([0.0, 10.0], 20) + rng.normal(size=40), 1000 * rng.normal(size=40)])
    centres = kmeans(rows, np.array([1.0, 0.0]), 2, rng)
    np.testing.assert_allclose(centres[np.argsort(centres[:, 0])], rows.reshape(2, 20, 2).mean(axis=1))


def test_width_follows_the_largest_distance_between_centres():
    sigma = 5 / np.sqrt(2 * 3)
    assert spacing_width(np.array([[0.0, 0.0], [3.0, 4.0], [1.0, 1.0]])) == pytest.approx(2 * sigma**2)
