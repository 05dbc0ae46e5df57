import numpy as np
import pytest

from softassay_models.amlsen.fusion import inverse_variance_weights


def test_weights_follow_the_inverse_variance_of_the_errors():
    errors = np.array([[1.0, 2.0, 12.0], [-1.0, -2.0, 8.0]])  # variances 1, 4, 4
    assert inverse_variance_weights(errors) == pytest.approx([4 / 6, 1 / 6, 1 / 6])


def test_a_perfect_member_takes_the_weight_and_perfect_members_share_it():
    assert inverse_variance_weights(np.array([[0.0, 1.0], [0.0, -1.0]])) == pytest.approx([1, 0], abs=1e-9)
    assert inverse_variance_weights(np.zeros((3, 2))).tolist() == [0.5, 0.5]
