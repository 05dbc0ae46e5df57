from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from softassay_models.samples import Parts
from softassay_models.sensor.fitting import fit_sensor
from softassay_models.sensor.scoring import estimates
from tests.models.sensors import numeric, quick_fit

RNG = np.random.default_rng(0)
LENGTH = 16
LOG = lfilter([0.7], [1, -0.7], RNG.normal(size=(26 * LENGTH + 300, 3)), axis=0)
TRUTH = np.exp(0.7 * LOG[:, 0] - 0.4 * LOG[:, 1])
FLOW = RNG.uniform(0.5, 1.5, len(LOG))
NEW = slice(-300, None)


def sampled():
    """Twenty-six long assays, weighted by flow, and six short ones."""
    periods = [np.arange(LENGTH) + LENGTH * at for at in range(26)] + [
        np.array([at]) for at in range(40, 400, 60)
    ]
    periods.sort(key=max)
    parts = [Parts(LOG[each], each * 1.0, FLOW[each] / FLOW[each].sum()) for each in periods]
    target = np.array([each.weights @ TRUTH[rows] for each, rows in zip(parts, periods, strict=True)])
    return numeric(
        np.array([each.weights @ each.values for each in parts]),
        target * RNG.lognormal(0, 0.05, len(parts)),
        times=np.array([each.times[-1] for each in parts]),
        parts=tuple(each if len(each.times) > 1 else None for each in parts),
    )


SAMPLES = sampled()


@pytest.fixture(scope="module")
def sensor():
    return fit_sensor(SAMPLES)


def test_short_windows_are_estimated_better_than_from_the_mean_inputs(sensor):
    errors = [
        np.linalg.norm(each.runtime().assess(LOG[NEW]).value - TRUTH[NEW])
        for each in (sensor, fit_sensor(replace(SAMPLES, parts=None)))
    ]
    assert errors[0] < 0.8 * errors[1]


def test_the_envelope_and_the_interval_are_those_of_short_windows(sensor):
    for each in (sensor, quick_fit(SAMPLES)):
        answer = each.runtime().assess(LOG[NEW])
        assert answer.outside.mean() < 0.1
        assert np.mean((answer.lower <= TRUTH[NEW]) & (TRUTH[NEW] <= answer.upper)) > 0.85


def test_a_long_assay_is_estimated_as_the_weighted_mean_of_its_windows(sensor):
    parts, mean = SAMPLES.parts[0], estimates(sensor, SAMPLES)
    windows = sensor.runtime().assess(parts.values)
    assert mean.value[0] == pytest.approx(parts.weights @ windows.value)
    assert mean.upper[0] - mean.lower[0] < parts.weights @ (windows.upper - windows.lower)
