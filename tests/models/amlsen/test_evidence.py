import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from softassay_models.amlsen.learned.evidence import KernelPart, Posterior, Terms, learn
from softassay_models.numerics.averaging import Averaging

RNG = np.random.default_rng(0)
INPUTS, NOISE = RNG.normal(size=(90, 4)), RNG.normal(size=90)
TARGET = np.sin(2 * INPUTS[:, 0]) + 0.2 * NOISE
ALONE, TRIPLES = np.arange(90), np.arange(90) // 3
EVERY, PAIRED = KernelPart(INPUTS, np.arange(4), 1.5), KernelPart(INPUTS, np.array([0, 0, 1, 1]), 1.0)
ALIKE = KernelPart(INPUTS, np.arange(4), 0.0)
NOTHING = KernelPart(INPUTS[:, :0], np.arange(0), 0.0)


@pytest.mark.parametrize("units", [ALONE, TRIPLES])
@pytest.mark.parametrize(
    "terms",
    [
        Terms(EVERY, EVERY, True),
        Terms(PAIRED, EVERY, False),
        Terms(NOTHING, PAIRED, False),
        Terms(ALIKE, ALIKE, False),
    ],
)
def test_the_gradient_matches_finite_differences(terms, units):
    posterior = Posterior(terms, TARGET, units)
    point = np.random.default_rng(1).normal(size=posterior.size)
    expected = approx_fprime(point, lambda factors: posterior.cost(factors)[0], 1e-6)
    assert_allclose(posterior.cost(point)[1], expected, atol=1e-3)


@pytest.mark.parametrize("fading", [False, True])
def test_the_gradient_holds_with_a_past_drift_lines_and_long_assays(fading):
    part = KernelPart(INPUTS, np.array([0, 1, 0, 1]), 1.5, spans=np.array([0, 0, 1, 1]))
    days, line = np.arange(30.0), np.arange(30) % 2
    averaging = Averaging(TRIPLES, np.tile([0.2, 0.3, 0.5], 30))
    in_time = np.array([1.0, 0.5]), np.abs(days[:, None] - days), fading, line[:, None] == line
    terms = Terms(part, part, True, *in_time, averaging, own_delays=True)
    posterior = Posterior(terms, averaging.mean(TARGET), ALONE[:30])
    point = np.random.default_rng(1).normal(size=posterior.size)
    expected = approx_fprime(point, lambda factors: posterior.cost(factors)[0], 1e-6)
    assert_allclose(posterior.cost(point)[1], expected, atol=1e-3)


@pytest.mark.parametrize("part", [EVERY, ALIKE])
def test_the_cost_is_the_normal_likelihood_at_its_best_scale(part):
    posterior = Posterior(Terms(part, part, False), TARGET, TRIPLES)
    origin = np.zeros(posterior.size)
    at = posterior.parameters(origin)
    covariance = (
        at.amplitude / np.sqrt(1 + cdist(INPUTS, INPUTS, "sqeuclidean", w=at.widths))
        + INPUTS @ np.diag(at.slopes) @ INPUTS.T
        + 1
        + at.noise * np.eye(90)
        + at.shared * np.kron(np.eye(30), np.ones((3, 3)))
    )
    scale = TARGET @ np.linalg.solve(covariance, TARGET) / 90
    expected = -multivariate_normal(cov=scale * covariance).logpdf(TARGET) - 45 * np.log(2 * np.pi * np.e)
    assert posterior.cost(origin)[0] == pytest.approx(expected)


def test_the_input_that_matters_and_the_noise_are_found():
    found = learn(Terms(EVERY, EVERY, True), TARGET, ALONE)
    assert found.widths[0] > 20 * found.widths[1:].max()
    assert found.variance**0.5 == pytest.approx(0.2, rel=0.25)


def test_copies_of_a_row_do_not_hide_its_noise():
    copies = KernelPart(INPUTS[TRIPLES], np.arange(4), 1.5)
    terms, target = Terms(copies, copies, True), (INPUTS[:, 0] + 0.5 * NOISE)[TRIPLES]
    assert learn(terms, target, ALONE).variance ** 0.5 < 0.01
    assert 0.25 < learn(terms, target, TRIPLES).variance ** 0.5 < 0.75
