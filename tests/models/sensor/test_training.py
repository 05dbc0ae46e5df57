from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from softassay_models import AMLSENRegressor
from softassay_models.errors import FitError
from softassay_models.sensor.fitting import fit_sensor
from tests.models.sensors import QUICK, numeric, plant, quick_fit

PAPER = {"preset": "paper"}


@pytest.mark.parametrize("tradeoff", [0.0, 0.9, 1.0])
def test_validation_for_any_lambda_is_that_of_real_refits(tradeoff):
    rng = np.random.default_rng(1)
    inputs = rng.uniform(-2, 2, (40, 3))
    target = np.sin(2 * inputs[:, 0]) + inputs[:, 1] + rng.normal(0, 0.1, 40)
    options = {"preset": "paper", "kernel_widths": [0.3, 1, 2, 4, 8, 30], "penalties": [10, 1000]}
    sensor = quick_fit(numeric(inputs, target), **options).with_tradeoff(tradeoff)

    model = AMLSENRegressor(tradeoff=tradeoff, **options)
    expected, means = np.empty((2, 40))
    for test in (sensor.held_out.fold == each for each in range(10)):
        expected[test] = model.fit(inputs[~test], target[~test]).predict(inputs[test])
        means[test] = target[~test].mean()
    np.testing.assert_allclose(sensor.held_out_estimates().value, expected)
    assert sensor.validation.rmse == pytest.approx(root_mean_squared_error(target, expected))
    assert sensor.validation.mae == pytest.approx(mean_absolute_error(target, expected))
    assert sensor.validation.r2 == pytest.approx(r2_score(target, expected))
    assert sensor.validation.baselines["mean"].rmse == pytest.approx(root_mean_squared_error(target, means))
    np.testing.assert_allclose(
        sensor.runtime().assess(inputs).value, model.fit(inputs, target).predict(inputs)
    )


def test_another_lambda_equals_a_fresh_fit_with_it():
    changed = quick_fit(plant(30), **{"lambda": 1.0}).with_tradeoff(0.0)
    fresh = quick_fit(plant(30), **{"lambda": 0.0})
    for name in ("validation", "calibration", "options", "members"):
        assert getattr(changed, name) == getattr(fresh, name)
    np.testing.assert_array_equal(changed.checks, fresh.checks)


def test_nothing_about_a_held_out_row_reaches_its_fold():
    samples = plant(30)
    samples.values[[1, 7, 20], 0] = np.nan
    before = quick_fit(samples)
    row, *mates = np.flatnonzero(before.held_out.fold == before.held_out.fold[1])
    altered = replace(samples, values=samples.values.copy(), target=samples.target.copy())
    altered.values[mates, :4] *= 3
    altered.target[[row, *mates]] += 50
    after = quick_fit(altered)
    assert after.held_out_estimates().value[row] == before.held_out_estimates().value[row]
    assert after.held_out.baselines["pls"][row] == before.held_out.baselines["pls"][row]
    assert after.held_out.distance[row] == before.held_out.distance[row]


@pytest.mark.parametrize(("jitter", "fit"), [(0.0, quick_fit), (0.01, quick_fit), (0.01, fit_sensor)])
def test_triplicates_of_useless_tags_show_no_skill(jitter, fit):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(20, 8)).repeat(3, axis=0) + rng.normal(0, jitter, (60, 8))
    sensor = fit(numeric(inputs, rng.normal(size=20).repeat(3) + rng.normal(0, 0.2, 60)))
    assert sensor.validation.folds.units == 20
    assert sensor.validation.r2 < 0.1
    assert not sensor.skill


def test_a_drifting_target_has_skill_only_from_tags_that_drive_it():
    unrelated, related = [], []
    for seed in range(10):
        rng, times = np.random.default_rng(seed), np.arange(80.0)
        own, *tags = rng.normal(size=(80, 5)).cumsum(axis=0).T
        values, driven = np.column_stack(tags), tags[0] + tags[1] + rng.normal(size=80)
        unrelated.append(quick_fit(numeric(values, own, times=times)).skill)
        related.append(quick_fit(numeric(values, driven, times=times)).skill)
    assert sum(unrelated) <= 1
    assert sum(related) >= 9


def test_the_reported_error_and_level_hold_on_new_rows():
    new, ratios, coverages = plant(1000, seed=99), [], []
    for seed in range(8):
        sensor = quick_fit(plant(200, seed))
        answer = sensor.runtime().assess(new.values)
        ratios.append(sensor.validation.rmse / root_mean_squared_error(new.target, answer.value))
        coverages.append(np.mean((answer.lower <= new.target) & (new.target <= answer.upper)))
        assert sensor.skill
        assert sensor.validation.baselines["pls"].rmse == pytest.approx(0.3, rel=0.2)
    assert np.mean(ratios) == pytest.approx(1, abs=0.07)
    assert np.mean(coverages) == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize("times", [None, np.arange(50.0)])
def test_the_default_preset_holds_its_level_on_new_rows(times):
    new, sensors = (
        plant(1000, seed=99),
        [fit_sensor(replace(plant(50, seed), times=times)) for seed in range(3)],
    )
    answers = [sensor.runtime().assess(new.values) for sensor in sensors]
    assert (
        0.87 < np.mean([(each.lower <= new.target) & (new.target <= each.upper) for each in answers]) < 0.99
    )
    reported = np.mean([sensor.validation.rmse for sensor in sensors])
    assert (
        0.9 < reported / np.mean([root_mean_squared_error(new.target, each.value) for each in answers]) < 1.5
    )
    assert all(sensor.skill for sensor in sensors)


def test_labels_of_wide_noise_are_reported_near_chance():
    inputs = np.random.default_rng(0).normal(size=(60, 120))
    sensor = fit_sensor(numeric(inputs, np.arange(60) % 2, labels=("under", "over")), "pls-ols", PAPER)
    assert 0.3 < sensor.validation.accuracy < 0.65
    assert not sensor.skill


def test_an_absent_label_is_dropped_and_a_single_row_of_one_is_missed():
    target = np.array([0] + [2] * 10 + [3] * 10)
    inputs = np.random.default_rng(0).normal(0, 0.1, (21, 2)) + target[:, None]
    sensor = fit_sensor(numeric(inputs, target, labels=("rare", "absent", "low", "high")), "pls-ols", PAPER)
    assert sensor.labels == ("rare", "low", "high")
    assert sensor.validation.confusion == ((0, 1, 0), (0, 10, 0), (0, 0, 10))
    assert sensor.validation.balanced_accuracy == pytest.approx(2 / 3)
    assert sensor.skill


def test_a_fold_left_with_one_class_answers_with_it():
    target = np.arange(8) == 0
    sensor = fit_sensor(numeric(plant(8).values[:, :3], target, labels=(False, True)), "pls-ols", PAPER)
    assert sensor.held_out_estimates().value[0].tolist() == [1.0, 0.0]
    assert not sensor.skill


@pytest.mark.parametrize(("rows", "level", "needed"), [(5, 0.9, 9), (8, 0.9, 9), (18, 0.95, 19)])
def test_too_few_rows_for_the_level_give_a_reason_and_no_interval(rows, level, needed):
    sensor = quick_fit(plant(rows), level)
    assert f"at least {needed} held-out assays" in sensor.validation.interval.reason
    assert sensor.runtime().assess(plant(1).values).lower is None
    assert quick_fit(plant(needed), level).validation.interval.reason is None


def test_two_groups_are_enough():
    sensor = quick_fit(replace(plant(40), groups=np.arange(40) % 2))
    assert sensor.validation.folds.count == 2
    assert sensor.skill


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (plant(0), "at least 5 rows with a target, and there are 0"),
        (plant(4), "at least 5 rows with a target, and there are 4"),
        (numeric(np.arange(12.0)[:, None] % 3, np.arange(12)), "hold only 3"),
        (numeric(np.empty((9, 0)), np.arange(9)), "no tag"),
        (replace(plant(9), target=np.full(9, 2.5)), "2.5 in every row"),
        (replace(plant(9), target=np.arange(9) * 1e-200), "too small"),
        (replace(plant(9), groups=np.zeros(9, int)), "one group"),
        (replace(plant(9), target=np.ones(9), labels=("under", "over")), "Every row has the label 'over'"),
        (numeric(np.arange(9.0)[:, None] * 1e300, np.arange(9)), "'t0' holds 1e.300"),
    ],
)
def test_data_that_can_give_no_model_is_refused_with_its_cause(samples, message):
    with pytest.raises(FitError, match=message):
        fit_sensor(samples, "pls-ols")


@pytest.mark.parametrize("level", [0, 1, 90, np.nan])
def test_a_level_is_a_fraction(level):
    with pytest.raises(FitError, match="between 0 and 1"):
        quick_fit(plant(20), level)


def test_progress_rises_to_one():
    seen = []
    fit_sensor(plant(12), "amlsen-lssvm", QUICK, progress=seen.append)
    assert seen == pytest.approx(np.arange(1, 12) / 11)
