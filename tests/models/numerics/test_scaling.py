import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

from softassay_models.numerics.scaling import Scaler, constant_columns


@pytest.mark.parametrize(
    ("column", "constant"),
    [
        ([0.3, 0.1 + 0.2, 0.3], True),
        ([7.0, 7.0 + 1e-15, 7.0 - 2e-15], True),
        ([0.0, -0.0, 0.0], True),
        ([np.nan, np.nan, np.nan], True),
        ([4.0, np.nan, 4.0], True),
        ([1e-15, 2e-15, 3e-15], False),
        ([1e9, 1e9 + 1, np.nan], False),
        ([-1e308, 1e308, 0.0], False),
    ],
)
def test_constant_means_no_more_than_rounding(column, constant):
    assert constant_columns(np.array(column)[:, None]).tolist() == [constant]


@pytest.mark.parametrize("size", [1e-200, 1.0, 1e300])
def test_scores_match_scikit_learn_in_any_unit(size):
    values = np.random.default_rng(0).normal(3, 2, (30, 4))
    scaler = Scaler.fit(values * size)
    scores = scaler.transform(values * size)
    np.testing.assert_allclose(scores, StandardScaler().fit_transform(values), atol=1e-12)
    np.testing.assert_allclose(scaler.restore(scores), values * size)


def test_a_constant_column_scores_zero_whatever_it_holds_later():
    scaler = Scaler.fit(np.array([[0.3, 1.0], [0.1 + 0.2, 3.0]]))
    assert scaler.transform(np.array([[50.0, 4.0]])).tolist() == [[0.0, 2.0]]
