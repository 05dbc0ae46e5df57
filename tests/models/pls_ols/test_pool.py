import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_wine, make_friedman1

from softassay_models import PLSOLSClassifier, PLSOLSRegressor, artifact
from softassay_models.samples import Samples, Tag
from softassay_models.sensor.fitting import fit_sensor

WINE = tuple(each[::4] for each in load_wine(return_X_y=True))
FRIEDMAN = make_friedman1(45, 6, noise=0.5, random_state=0)


@pytest.fixture(scope="module", params=["default", "paper"])
def preset(request):
    return request.param


@pytest.fixture(
    scope="module", params=[(PLSOLSClassifier, WINE), (PLSOLSRegressor, FRIEDMAN)], ids=["classes", "values"]
)
def fitted(request, preset):
    kind, (inputs, target) = request.param
    return kind(preset).fit(inputs, target), 1.01 * inputs


def test_a_prediction_does_not_depend_on_the_other_rows_or_their_order(fitted):
    model, inputs = fitted
    predict = model.pool_.predictor(2).predict
    alone = np.concatenate([predict(row[None]) for row in inputs])
    order = np.random.default_rng(0).integers(len(inputs), size=3000)
    np.testing.assert_allclose(predict(inputs[order]), alone[order], rtol=1e-7, atol=1e-12)


def gaussians(radial, features):
    squares = (features[:, None] - radial.centres) ** 2
    layers = zip(radial.precisions, radial.readouts, strict=True)
    return radial.bias + sum(np.exp(-squares @ scale) @ readout for scale, readout in layers)


def test_every_candidate_is_the_weighted_sum_of_its_networks(fitted):
    model, inputs = fitted
    pool = model.pool_
    features = pool.reduction.features(inputs)
    outputs = {name: network.outputs(features) for name, network in pool.perceptrons.items()}
    outputs["RBF"] = gaussians(pool.radial, features)
    if pool.steps:
        ramps = pool.steps.ramps
        heights = ramps.gains * (features[:, ramps.inputs] - ramps.low).clip(0, ramps.high - ramps.low)
        outputs["RBF"] += gaussians(pool.steps.radial, heights)
    for at, candidate in enumerate(pool.candidates):
        fused = sum(member.weight * outputs[member.name] for member in candidate.members)
        assert sum(member.weight for member in candidate.members) == pytest.approx(1)
        np.testing.assert_allclose(
            pool.predictor(at).predict(inputs), pool.decoders[at].decode(fused), rtol=1e-6
        )


def test_only_the_elman_network_has_a_context(fitted):
    networks = fitted[0].pool_.perceptrons
    assert networks["Elman"].context.any()
    assert not networks["BP"].context.any()


def test_wild_inputs_give_finite_outputs(fitted):
    model, inputs = fitted
    assert np.isfinite(model.predictor_.predict(np.outer([1e308, -1e308, 0], np.ones(inputs.shape[1])))).all()


@pytest.mark.parametrize(
    ("data", "labels"), [(WINE, ("a", "b", "c")), (FRIEDMAN, None)], ids=["classes", "values"]
)
def test_every_candidate_survives_storage_unchanged(data, labels, preset):
    inputs, target = data[0][::2], data[1][::2]
    tags = tuple(Tag(f"t{at}") for at in range(inputs.shape[1]))
    sensor = fit_sensor(Samples(tags, inputs, target * 1.0, labels), "pls-ols", {"preset": preset})
    stored = artifact.loads(artifact.dumps(sensor)).pool
    assert stored.details() == sensor.pool.details()
    for at in range(3):
        np.testing.assert_array_equal(
            stored.predictor(at).predict(data[0]), sensor.pool.predictor(at).predict(data[0])
        )


def test_predicting_needs_numpy_alone():
    code = "import sys, softassay_models.pls_ols.pool; print({'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
