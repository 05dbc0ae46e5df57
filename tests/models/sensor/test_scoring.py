from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import root_mean_squared_error

from softassay_models.errors import FitError
from softassay_models.sensor.fitting import fit_sensor
from softassay_models.sensor.scoring import score
from tests.models.sensors import numeric, plant, quick_fit


@pytest.fixture(scope="module")
def sensor():
    return quick_fit(plant(40))


def test_a_score_is_that_of_the_served_estimates(sensor):
    new = plant(50, seed=1)
    found = score(sensor, new)
    answer = sensor.runtime().assess(new.values)
    assert found.rmse == pytest.approx(root_mean_squared_error(new.target, answer.value))
    assert found.interval.coverage == np.mean((answer.lower <= new.target) & (new.target <= answer.upper))
    mean = np.full(50, plant(40).target.mean())
    assert found.baselines["mean"].rmse == pytest.approx(root_mean_squared_error(new.target, mean))
    assert found.skill


def test_one_row_has_an_error_but_no_r2_or_skill(sensor):
    found = score(sensor, plant(1, seed=1))
    assert (found.rmse, found.r2, found.skill) == (pytest.approx(found.mae), None, False)


def test_labels_match_by_name_and_a_new_one_is_missed():
    target = np.arange(12) % 2
    values = np.random.default_rng(0).normal(0, 0.05, (12, 2)) + target[:, None]
    sensor = fit_sensor(numeric(values, target, labels=("low", "high")), "pls-ols", {"preset": "paper"})
    found = score(sensor, numeric(values[:3], np.array([2, 0, 1]), labels=("high", "odd", "low")))
    assert found.labels == ("low", "high", "odd")
    assert found.confusion == ((1, 0, 0), (0, 1, 0), (1, 0, 0))


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (replace(plant(5), labels=("a", "b")), "does regression"),
        (plant(0), "nothing to score"),
    ],
)
def test_data_that_does_not_fit_the_model_is_refused(sensor, samples, message):
    with pytest.raises(FitError, match=message):
        score(sensor, samples)
