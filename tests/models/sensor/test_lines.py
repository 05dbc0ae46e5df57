from dataclasses import replace

import numpy as np
import pytest

from softassay_models import artifact
from softassay_models.sensor.fitting import fit_sensor, update_sensor
from softassay_models.sensor.scoring import estimates, score
from softassay_models.sensor.track import track_record
from tests.models.sensors import numeric, quick_fit

LEVELS = {"one": 10.0, "two": 14.0, "new": 12.0, "unseen": 12.0}


def sisters(lines, seed=0, start=0.0):
    """The lines share their slopes, and each has its own level."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(len(lines), 4))
    target = values @ [2, -1, 0, 0] + [LEVELS[each] for each in lines] + rng.normal(0, 0.3, len(lines))
    return numeric(values, target, times=start + np.arange(len(lines)) * 3600.0, lines=tuple(lines))


PLANT = sisters(["one", "two"] * 18 + ["new", "one", "two"] * 4)


@pytest.fixture(scope="module")
def pooled():
    return fit_sensor(PLANT)


def test_each_line_gets_its_own_level_and_the_shared_slopes(pooled):
    assert pooled.lines == ("one", "two", "new")
    assert len(pooled.importance) == len(pooled.tags) == 4
    for line in pooled.lines:
        assert score(pooled.on_line(line), sisters([line] * 100, seed=1)).rmse < 0.7


def test_a_line_is_measured_against_its_own_mean(pooled):
    own, report = PLANT.take(np.array(PLANT.lines) == "two"), pooled.validation.lines["two"]
    # The lines take turns, and only the result just before is unknown, so each knows all its own.
    errors = own.target[1:] - own.target.cumsum()[:-1] / np.arange(1, len(own.target))
    held_out = pooled.held_out.of_line("two")
    assert held_out.target - held_out.baselines["mean"] == pytest.approx(errors[-len(held_out.target) :])
    assert (report.rows, report.skill) == (22, True)


@pytest.mark.parametrize("line", ["new", "unseen"])
def test_a_young_line_has_a_wider_interval_and_no_skill_until_its_assays_bear_it_out(pooled, line):
    young, old = (pooled.on_line(each).runtime().assess(np.zeros((1, 4))) for each in (line, "one"))
    assert young.upper - young.lower > 1.5 * (old.upper - old.lower)
    sensor, later = pooled.on_line(line), sisters([line] * 15, seed=2, start=1e6)
    assert not track_record(sensor).skill
    assert not track_record(sensor, later.take(slice(3))).skill
    assert track_record(sensor, later).skill
    assert not track_record(sensor, replace(later, target=later.target[::-1])).skill


def test_lines_survive_storing_and_an_update(pooled):
    rows = sisters(["two", "unseen", "one", "new"], seed=3)
    expected = [
        pooled.on_line(line).runtime().assess(rows.values).value[at] for at, line in enumerate(rows.lines)
    ]
    stored = artifact.loads(artifact.dumps(pooled))
    updated = update_sensor(fit_sensor(PLANT.take(slice(30))), PLANT)
    for sensor in (stored, updated):
        np.testing.assert_allclose(estimates(sensor, rows).value, expected, rtol=1e-7)


def test_a_line_unlike_its_sisters_is_served_by_its_own_fit():
    samples = replace(sisters(["one", "two", "new"] * 20), times=None)
    odd = np.array(samples.lines) == "new"
    samples.target[odd] = 24 - samples.target[odd]
    sensor, alone = quick_fit(samples), quick_fit(replace(samples.take(odd), lines=None))
    assert sensor.validation.lines["new"] == alone.validation
    rows = samples.values[:5]
    assert sensor.on_line("new").runtime().assess(rows).value == pytest.approx(
        alone.runtime().assess(rows).value
    )


def test_a_classifier_takes_lines_too():
    samples = replace(sisters(["one", "two"] * 20), times=None)
    over = replace(samples, target=(samples.target > 12) * 1.0, labels=("under", "over"))
    sensor = fit_sensor(over, "pls-ols", {"preset": "paper"})
    chances = [sensor.on_line(line).runtime().assess(np.zeros((1, 4))).value[0, 1] for line in sensor.lines]
    assert chances[0] < 0.5 < chances[1]
    assert not track_record(sensor.on_line("unseen"), over.take(slice(3))).skill
