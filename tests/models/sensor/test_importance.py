import numpy as np
import pytest

from softassay_models.sensor.importance import contributions, importance


def test_importance_is_the_share_of_variance_with_a_tags_columns_taken_together():
    inputs = np.random.default_rng(0).normal(size=(600, 4))
    shares = importance(lambda x: x @ [2, 1, 1, 0], inputs, np.array([0, 1, 1, 2]))
    assert shares == pytest.approx([4 / 6, 2 / 6, 0], abs=0.04)


def test_a_constant_model_leans_on_all_tags_alike():
    assert importance(lambda x: np.ones(len(x)), np.eye(4), np.arange(4)).tolist() == [0.25] * 4


def test_contributions_are_the_shapley_values_of_a_quadratic():
    baseline, by_tag = contributions(
        lambda x: 7 + x[:, 0] * x[:, 1] + 5 * x[:, 2], np.array([[2.0, 3, 1]]), np.zeros(3), np.arange(3)
    )
    assert baseline.tolist() == [7]
    assert by_tag.tolist() == [[3, 3, 5]]


def test_a_classifiers_contributions_explain_its_winning_label():
    baseline, by_tag = contributions(
        lambda x: np.column_stack([x[:, 0], 1 - x[:, 0]]),
        np.array([[0.1, 9]]),
        np.array([0.6, 0]),
        np.arange(2),
    )
    assert baseline == pytest.approx([0.4])
    assert by_tag[0] == pytest.approx([0.5, 0])
