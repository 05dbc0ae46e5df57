import numpy as np
import pytest
from scipy.optimize import minimize

from softassay_models.pls_ols.networks.marquardt import Schedule, train
from softassay_models.pls_ols.networks.perceptron import Architecture, with_bias


def wave(rows, noise):
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-2, 2, size=(rows, 2))
    return inputs, np.sin(inputs[:, :1]) + 0.3 * inputs[:, 1:] + noise * rng.normal(size=(rows, 1))


def error(layout, weights, inputs, targets):
    return np.mean((layout.forward(weights, with_bias(inputs))[0] - targets) ** 2)


@pytest.mark.parametrize(
    "rows", [10, 80, 1500], ids=["fewer rows than weights", "more rows", "sampled curvature"]
)
@pytest.mark.parametrize("passes", [1, 3])
def test_training_ends_where_another_optimiser_gains_nothing(rows, passes):
    layout, (inputs, targets) = Architecture(2, 3, 1, passes), wave(rows, 0.2)

    def loss(weights):
        return rows * error(layout, weights, inputs, targets) + 0.5 * weights @ weights

    weights, _ = train(
        layout, inputs, targets, Schedule(300, decay=0.5, stall=1e-8), np.random.default_rng(1)
    )
    assert minimize(loss, weights, options={"maxiter": 20}).fun == pytest.approx(loss(weights), rel=1e-3)


def test_training_stops_at_its_goal():
    layout, (inputs, targets) = Architecture(2, 4, 1), wave(30, 0.0)
    weights, steps = train(layout, inputs, targets, Schedule(200, goal=1e-3), np.random.default_rng(0))
    assert 0 < steps < 200
    assert 1e-5 < error(layout, weights, inputs, targets) <= 1e-3


@pytest.mark.parametrize(("noise", "wrong_decay"), [(0.4, 0.0), (0.01, 1.0)])
def test_evidence_finds_a_decay_that_suits_the_noise(noise, wrong_decay):
    layout, known, unseen = Architecture(2, 6, 1), wave(40, noise), wave(500, 0.0)
    chosen, fixed = (
        error(layout, train(layout, *known, schedule, np.random.default_rng(0))[0], *unseen)
        for schedule in (Schedule(50, decay=1.0, evidence=True), Schedule(50, decay=wrong_decay))
    )
    assert chosen < 0.5 * fixed
