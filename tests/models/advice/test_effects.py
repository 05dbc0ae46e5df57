from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from softassay_models.advice.effect_fitting import fit_effects
from softassay_models.advice.effects import Effect
from softassay_models.advice.known import known_assays
from softassay_models.samples import Parts, Samples, Tag
from softassay_models.sensor.fitting import fit_sensor

TAGS = (Tag("carbon"), Tag("CO"), Tag("temp"), Tag("noise"))
BEFORE, AFTER = np.array([[-0.5, 0, 0, 0], [0.5, 0, 0, 0]])


def plant(seed, effect, rows=40, follows=0.6, shape=lambda level: level):
    """Carbon goes with CO, which also raises the target."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, 4))
    values[:, 0] = follows * values[:, 1] + np.sqrt(1 - follows**2) * values[:, 0]
    return Samples(TAGS, values, shape(values @ [effect, 0.5, -0.3, 0] + random.normal(0, 0.15, rows)))


def test_a_linear_effect_and_its_error_are_near_those_of_least_squares():
    samples = plant(0, -0.4, rows=120)
    design = np.column_stack([samples.values, np.ones(120)])
    slopes, squares = np.linalg.lstsq(design, samples.target)[:2]
    error = np.sqrt(squares[0] / 115 * np.linalg.inv(design.T @ design)[0, 0])
    model = fit_effects(samples)
    linear, pooled = (
        each.effect(BEFORE, AFTER) for each in (replace(model, kernels=model.kernels[:1]), model)
    )
    assert (linear.size, linear.error) == pytest.approx((slopes[0], error), rel=0.03)
    assert pooled.size == pytest.approx(slopes[0], abs=2 * error)
    assert pooled.error > linear.error


@pytest.mark.parametrize(("shape", "effect"), [(np.exp, -0.25), (lambda level: level, 0.0)])
def test_intervals_hold_the_true_change_and_tell_it_from_none(shape, effect):
    start, end = shape(effect * BEFORE[0]), shape(effect * AFTER[0])
    found = [fit_effects(plant(seed, effect, shape=shape)).effect(BEFORE, AFTER) for seed in range(20)]
    bounds = np.array([each.bounds(start, 0.9) for each in found])
    assert np.mean((bounds[:, 0] <= end - start) & (end - start <= bounds[:, 1])) >= 0.85
    assert np.mean([each.sign(0.99) == np.sign(effect) for each in found]) >= 0.9


def test_a_tag_that_only_moves_with_another_shows_no_effect():
    assert fit_effects(plant(0, -0.4, follows=0.9999)).effect(BEFORE, AFTER).sign(0.9) == 0


def test_a_line_that_doses_more_and_emits_less_is_no_effect():
    samples, second = plant(2, 0.0, follows=0.0), np.arange(40) % 2
    values = samples.values * [0.3, 1, 1, 1] + np.outer(second - 0.5, [2, 0, 0, 0])
    pooled = Samples(TAGS, values, samples.target - second)
    by_line = replace(pooled, lines=tuple(map(str, second)))
    assert [fit_effects(each).effect(2 * BEFORE, 2 * AFTER).sign(0.9) for each in (pooled, by_line)] == [
        -1,
        0,
    ]


def test_the_raw_association_is_told_beside_the_effect():
    samples = plant(3, -0.15, rows=80, follows=0.8)
    found = fit_effects(samples).effect(BEFORE, AFTER)
    assert found.association == pytest.approx(
        np.corrcoef(samples.values[:, 0], samples.target)[0, 1] * 80**0.5
    )
    assert found.size < 0 < found.association


def test_a_gap_does_not_move_with_the_tag_that_is_changed():
    model, gap = fit_effects(plant(1, 0.0, follows=0.9)), np.array([0, np.nan, 0, 0])
    assert model.effect(BEFORE + gap, AFTER + gap).size == pytest.approx(0, abs=0.15)


@pytest.mark.parametrize("freedoms", [5, 12, 60])
def test_the_bounds_are_students(freedoms):
    expected = stats.t.interval(0.9, freedoms, 2.0, 0.5)
    assert Effect(2.0, 0.5, 0.1, freedoms, None).bounds(7.0, 0.9) == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize(("rows", "timed"), [(30, True), (30, False), (300, True)])
def test_a_sensor_gives_each_probe_its_own_result(rows, timed):
    values = np.random.default_rng(0).normal(size=(rows, 4))
    times = 3600.0 * np.arange(rows) if timed else None
    options = {"preset": "paper", "kernel_widths": [1.0, 4.0], "penalties": [1.0, 10.0]}
    known = known_assays(fit_sensor(Samples(TAGS, values, values.sum(axis=1), times=times), options=options))
    assert len(known.target) == min(rows, 256)
    assert known.target == pytest.approx(known.values.sum(axis=1))


def test_a_long_assay_is_known_by_its_mean_inputs():
    windows, times = np.random.default_rng(0).normal(size=(16, 3, 4)), 3600.0 * np.arange(48).reshape(16, 3)
    parts = tuple(
        Parts(values, ends, np.full(3, 1 / 3), None) for values, ends in zip(windows, times, strict=True)
    )
    means = windows.mean(axis=1)
    samples = Samples(TAGS, means, means.sum(axis=1), times=times[:, -1], parts=parts)
    known = known_assays(fit_sensor(samples, options={"preset": "paper"}))
    assert (known.values, known.target) == (pytest.approx(means), pytest.approx(samples.target))
