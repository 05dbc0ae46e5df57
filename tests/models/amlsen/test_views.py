import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from softassay_models.amlsen.learned.views import Views

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=(200, 2))
INPUTS = np.column_stack([NORMAL[:, 0], np.exp(1.5 * NORMAL[:, 1]), RNG.random(200) < 0.1, np.full(200, 7.0)])
VIEWS = Views.fit(INPUTS, NORMAL.sum(axis=1))


def view(name, inputs=INPUTS, views=VIEWS):
    return views.transform(inputs)[:, views.columns(name)]


def test_a_lognormal_input_is_bent_to_its_logarithm_and_the_others_stay_straight():
    assert np.corrcoef(view("bent")[:, 1], NORMAL[:, 1])[0, 1] > 0.9
    assert_allclose(view("bent")[:, [0, 3]], scale(INPUTS)[:, [0, 3]], atol=1e-4)


@pytest.mark.parametrize("name", ["z-scores", "bent", "ramps"])
def test_a_rare_switch_moves_its_feature_as_far_as_an_even_one_would(name):
    assert np.ptp(view(name)[:, -1 if name == "ramps" else 2]) == pytest.approx(2)


def test_an_input_is_followed_for_one_range_beyond_training_and_then_held():
    high, span = INPUTS[:, 0].max(), np.ptp(INPUTS[:, 0])
    rows = np.tile(INPUTS[0], (3, 1))
    rows[:, 0] = high + span / 2, high + span, 1e30
    expected = (np.array([high + span / 2, high + span, high + span]) - INPUTS[:, 0].mean()) / INPUTS[
        :, 0
    ].std()
    assert_allclose(view("z-scores", rows)[:, 0], expected)


def test_an_input_that_never_moved_has_no_say():
    assert_allclose(VIEWS.transform(INPUTS + np.array([0, 0, 0, 100])), VIEWS.transform(INPUTS))


def test_each_input_gets_ramps_of_unit_variance_and_a_switch_gets_one():
    _, sources = VIEWS.pick(["ramps"])
    assert np.bincount(sources).tolist() == [8, 8, 1]
    assert_allclose(np.bincount(sources, view("ramps").var(axis=0))[:2], 1)


@pytest.mark.parametrize("shape", [(40, 5), (12, 30)])
def test_projections_follow_scikit_learn(shape):
    inputs = np.random.default_rng(1).normal(size=shape)
    target = inputs[:, 0] - inputs[:, 1] ** 2
    views = Views.fit(inputs, target)
    expected = {
        "pls": PLSRegression(3).fit(inputs, target).transform(inputs),
        "principal": PCA(3).fit_transform(scale(inputs)),
    }
    for name, scores in expected.items():
        ours = view(name, inputs, views)
        assert_allclose(np.abs(scale(ours[:, :3])), np.abs(scale(scores)), atol=1e-8)
        assert ours.var(axis=0).mean() == pytest.approx(1)
