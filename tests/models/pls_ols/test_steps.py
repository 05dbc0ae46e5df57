import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.kernel_ridge import KernelRidge

from softassay_models import PLSOLSClassifier, artifact
from softassay_models.pls_ols.steps import slope_sizes
from softassay_models.samples import Samples, Tag
from softassay_models.sensor.fitting import fit_sensor

RNG = np.random.default_rng(0)
# Pumps that mostly stand still. The rarer class needs the first to run at all, and the second to run slowly.
FLOWS = RNG.lognormal(0, 1.5, (1100, 8)) * (RNG.random((1100, 8)) < 0.5)
UPSET = (FLOWS[:, 0] > 0) & (FLOWS[:, 1] < 0.5)


@pytest.fixture(scope="module")
def model():
    return PLSOLSClassifier().fit(FLOWS[:100], UPSET[:100])


def test_zeros_and_thresholds_are_learned_as_well_as_by_trees(model):
    trees = ExtraTreesClassifier(random_state=0).fit(FLOWS[:100], UPSET[:100])
    assert model.score(FLOWS[100:], UPSET[100:]) >= max(0.93, trees.score(FLOWS[100:], UPSET[100:]))
    assert model.pool_.details()["networks"][0]["steps_weight"] > 0.8


def test_a_network_on_steps_survives_storage():
    tags = tuple(Tag(f"pump{at}") for at in range(8))
    sensor = fit_sensor(Samples(tags, FLOWS[:30], UPSET[:30] * 1.0, ("calm", "upset")), "pls-ols", {})
    stored = artifact.loads(artifact.dumps(sensor)).pool
    assert stored.steps is not None
    np.testing.assert_array_equal(stored.predictor(0).predict(FLOWS), sensor.pool.predictor(0).predict(FLOWS))


def test_a_fold_in_which_no_input_varies_is_fitted():
    inputs = np.array([[0.0]] * 6 + [[1.0]] * 6)
    assert np.isfinite(PLSOLSClassifier().fit(inputs, np.arange(12) % 3 == 0).predict_proba(inputs)).all()


def test_slopes_match_finite_differences_of_a_kernel_ridge():
    rows, targets = np.random.default_rng(0).normal(size=(2, 25, 3))
    predict = KernelRidge(0.1, kernel="rbf", gamma=0.5).fit(rows, targets).predict
    slopes = np.array([(predict(rows + step) - predict(rows - step)) / 2e-5 for step in 1e-5 * np.eye(3)])
    expected = np.sqrt(np.square(slopes).sum(axis=2).mean(axis=1))
    np.testing.assert_allclose(slope_sizes(rows, targets), expected, rtol=1e-6)
