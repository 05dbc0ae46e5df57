import numpy as np
import pytest

from softassay_models.pls_ols.networks.perceptron import Architecture, gao_hidden_size, with_bias

LAYOUTS = [
    Architecture(4, 3, 1),
    Architecture(4, 3, 2),
    Architecture(4, 3, 1, passes=3),
    Architecture(2, 5, 3, passes=4),
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_jacobian_and_gradient_match_finite_differences(layout):
    rng = np.random.default_rng(0)
    weights = 2 * layout.initial(rng, 2.0)
    inputs, mixes = with_bias(rng.normal(size=(7, layout.inputs))), rng.normal(size=(7, layout.outputs))

    def mixed(at):
        return (layout.forward(at, inputs)[0] * mixes).sum(axis=1)

    nudges = 1e-6 * np.eye(len(weights))
    expected = np.column_stack([(mixed(weights + each) - mixed(weights - each)) / 2e-6 for each in nudges])
    states = layout.forward(weights, inputs)[1]
    np.testing.assert_allclose(layout.jacobian(weights, inputs, states, mixes), expected, atol=1e-7)
    np.testing.assert_allclose(layout.gradient(weights, inputs, states, mixes), expected.sum(0), atol=1e-7)


def test_elman_feeds_its_hidden_layer_back_from_a_zero_context():
    entry, threshold, context, readout, bias = weights = np.array([0.5, 0.1, -0.8, 2.0, 0.3])
    hidden = 0.0
    for _ in range(3):
        hidden = np.tanh(entry * 1.5 + threshold + context * hidden)
    outputs, _ = Architecture(1, 1, 1, passes=3).forward(weights, with_bias(np.array([[1.5]])))
    assert outputs[0, 0] == pytest.approx(readout * hidden + bias)


@pytest.mark.parametrize(
    ("inputs", "outputs", "hidden"), [(1, 1, 2), (6, 1, 4), (19, 1, 8), (34, 1, 10), (5, 3, 5)]
)
def test_hidden_size_follows_gaos_formula(inputs, outputs, hidden):
    assert gao_hidden_size(inputs, outputs) == hidden
