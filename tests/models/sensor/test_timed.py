from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from softassay_models import artifact
from softassay_models.samples import BANDS
from softassay_models.sensor.fitting import fit_sensor, update_sensor
from softassay_models.sensor.track import track_record
from tests.models.sensors import numeric

DAY = 86400.0


def lagging(rows, seed=0, drift=0.0):
    """The target follows the first tag of two bands ago, and the second tag now."""
    rng = np.random.default_rng(seed)
    spans = rng.normal(size=(rows, 4, 1 + BANDS))
    wander = drift * lfilter([0.2], [1, -0.98], rng.normal(size=rows))
    target = 20 + 2 * spans[:, 0, 2] - spans[:, 1, 0] + wander + rng.normal(0, 0.3, rows)
    return numeric(spans[:, :, 0].copy(), target, times=DAY * np.arange(rows), past=spans[:, :, 1:].copy())


PLANT = lagging(60)


@pytest.fixture(scope="module")
def sensor():
    return fit_sensor(PLANT)


def width(answer):
    return float(np.mean(answer.upper - answer.lower))


def test_a_dead_time_is_learned_and_the_interval_holds_on_later_assays(sensor):
    later = lagging(500, seed=1)
    answer = sensor.runtime().assess(later.values, later.past)
    assert np.sqrt(np.mean((answer.value - later.target) ** 2)) < 0.5
    assert np.mean((answer.lower <= later.target) & (later.target <= answer.upper)) > 0.87
    assert sensor.skill
    assert sensor.importance[:2].sum() > 0.95


def test_without_the_past_the_interval_widens_to_hold_its_level(sensor):
    later = lagging(500, seed=1)
    answer = sensor.runtime().assess(later.values)
    assert np.mean((answer.lower <= later.target) & (later.target <= answer.upper)) > 0.85


def test_contributions_with_a_past_sum_to_the_estimate(sensor):
    rows = PLANT.take(slice(3))
    baseline, by_tag = sensor.runtime().contributions(rows.values, rows.past)
    assert baseline + by_tag.sum(axis=1) == pytest.approx(
        sensor.runtime().assess(rows.values, rows.past).value
    )


@pytest.mark.parametrize("options", [{}, {"preset": "paper", "kernel_widths": [3, 30], "penalties": [1, 30]}])
def test_spoiling_what_was_not_yet_known_moves_no_earlier_estimate(options):
    samples, row = PLANT.take(slice(40)), 33
    spoiled = samples.take(slice(None))
    spoiled.target[row - 1 :] *= 7  # the result just before is still at the lab
    spoiled.values[row + 1 :] = 50 * spoiled.values[row + 1 :] + 3
    spoiled.past[row + 1 :] = np.nan
    before, after = (fit_sensor(each, options=options).held_out for each in (samples, spoiled))
    known = row + 1 - len(before.earlier)
    np.testing.assert_allclose(after.value(1.0)[:known], before.value(1.0)[:known], rtol=1e-9)
    np.testing.assert_allclose(after.baselines["pls"][:known], before.baselines["pls"][:known], rtol=1e-9)
    np.testing.assert_allclose(after.distance[:known], before.distance[:known], rtol=1e-9)
    assert after.value(1.0)[known] != pytest.approx(before.value(1.0)[known])


@pytest.mark.parametrize("corrected", [False, True])
def test_an_update_of_a_stored_sensor_gives_what_a_fresh_fit_gives(sensor, corrected):
    first = PLANT.take(slice(45))
    first.target[7] += corrected
    updated = update_sensor(artifact.loads(artifact.dumps(fit_sensor(first))), PLANT)
    np.testing.assert_allclose(updated.checks, sensor.checks, rtol=1e-6)
    assert updated.validation.rmse == pytest.approx(sensor.validation.rmse)


def test_an_update_on_fewer_rows_takes_nothing_from_the_later_ones(sensor):
    longer = lagging(len(PLANT.target) + 12, seed=5)
    for name in ("values", "target", "past", "times"):
        getattr(longer, name)[: len(PLANT.target)] = getattr(PLANT, name)
    ahead = update_sensor(sensor, longer)
    assert ahead.history.shared_rows(sensor.history.prints) == len(PLANT.target)
    np.testing.assert_allclose(update_sensor(ahead, PLANT).checks, sensor.checks, rtol=1e-6)


def test_a_drifting_offset_is_followed():
    samples = lagging(90, seed=2, drift=3.0)
    timed = fit_sensor(samples)
    design = np.column_stack([samples.past[:, 0, 1], samples.values[:, 1], np.ones(90)])
    steady = [
        samples.target[at] - design[at] @ np.linalg.lstsq(design[: at - 1], samples.target[: at - 1])[0]
        for at in range(90 - timed.validation.scored, 90)
    ]
    assert timed.validation.rmse < 0.8 * np.sqrt(np.mean(np.square(steady)))


def test_time_and_misses_widen_the_interval_and_never_move_the_value(sensor):
    later, rows = lagging(6, seed=3), PLANT.take(slice(5))
    later = replace(later, times=later.times + 60 * DAY)
    kept, broken = (track_record(sensor, replace(later, target=later.target + step)) for step in (0, 3))
    assert (kept.contradicted, kept.stale, broken.contradicted, broken.stale) == (False, False, True, True)
    fresh, old, missed = (
        sensor.runtime().assess(rows.values, rows.past, day * DAY, track)
        for day, track in ((61, None), (400, None), (66, broken))
    )
    assert min(width(old), width(missed)) > 1.2 * width(fresh)
    assert fresh.value.tolist() == old.value.tolist() == missed.value.tolist()


def test_a_sensor_without_skill_earns_it_from_later_assays():
    samples = lagging(60, seed=4)
    samples.target[:] += 3 * samples.values[:, 1]
    young = fit_sensor(samples.take(slice(8)))
    assert not young.skill
    assert track_record(young, samples.take(slice(8, None))).skill


def test_a_group_that_comes_back_is_validated_forward_in_time():
    grouped = fit_sensor(replace(PLANT.take(slice(24)), groups=np.arange(24) % 3))
    assert grouped.validation.folds.scheme == "time"
    assert (grouped.held_out.known < np.arange(len(grouped.held_out.earlier), 24)).all()


def test_results_under_a_detection_limit_do_not_hide_exceedances():
    rng = np.random.default_rng(5)
    values = rng.normal(size=(1060, 3))
    truth = np.exp(values @ [0.8, -0.4, 0] + rng.normal(0, 0.25, 1060))
    detection, limit = np.quantile(truth, [0.7, 0.85])
    under = truth[:60] < detection
    censored = np.where(under[:, None], [-np.inf, detection], np.nan)
    target = np.where(under, detection / 2, truth[:60])
    fitted = fit_sensor(numeric(values[:60], target, times=DAY * np.arange(60), censored=censored))
    upper = fitted.runtime().assess(values[60:]).upper
    assert np.mean(upper[truth[60:] > limit] < limit) < 0.05


@pytest.mark.slow
def test_unrelated_random_walks_earn_no_skill():
    walks = [np.random.default_rng(seed).normal(size=(40, 6)).cumsum(axis=0) for seed in range(40)]
    sensors = [fit_sensor(numeric(each[:, 1:], each[:, 0], times=DAY * np.arange(40))) for each in walks]
    assert sum(each.skill for each in sensors) <= 1
