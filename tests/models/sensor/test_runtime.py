from dataclasses import replace

import numpy as np
import pytest

from tests.models.sensors import FURNACE, IDLE, LINE, OXYGEN, STEAM, numeric, plant, quick_fit

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def sensor():
    return quick_fit(plant(80))


def row(**changes):
    values = {"furnace": 900.0, "steam": 45.0, "oxygen": 8.0, "idle": 0.0, "line": 1.0} | changes
    return np.array([list(values.values())])


def test_ordinary_rows_are_inside_and_lose_nothing(sensor):
    answer = sensor.runtime().assess(plant(1000, seed=1).values)
    assert answer.outside.mean() < 0.06
    assert not answer.lost.any()
    assert (answer.outside == (answer.distance > 1)).all()
    assert (answer.outside == answer.blame.any(axis=1)).all()


def test_a_cold_furnace_is_outside_named_and_less_certain(sensor):
    usual, cold = (sensor.runtime().assess(each) for each in (row(), row(furnace=750.0)))
    assert not usual.outside[0]
    assert np.flatnonzero(cold.blame).tolist() == [FURNACE]
    assert cold.upper - cold.lower > 3 * (usual.upper - usual.lower)


def test_tags_that_disagree_are_outside_though_each_is_in_range(sensor):
    blamed = np.flatnonzero(sensor.runtime().assess(row(furnace=875.0, steam=47.5)).blame).tolist()
    assert blamed
    assert set(blamed) <= {FURNACE, STEAM}


@pytest.mark.parametrize("wild", [1e308, -1e308, 1e30])
@pytest.mark.parametrize("tag", ["furnace", "idle"])
def test_a_huge_value_is_flagged_and_every_result_is_finite(sensor, tag, wild):
    answer = sensor.runtime().assess(row(**{tag: wild}))
    assert [sensor.tags[at].name for at in np.flatnonzero(answer.blame)] == [tag]
    assert all(np.isfinite(field).all() for field in answer)
    assert np.isfinite(sensor.runtime().contributions(row(**{tag: wild})).by_tag).all()


@pytest.mark.parametrize("gap", [np.nan, np.inf, -np.inf])
def test_a_gap_is_filled_from_the_other_tags_and_widens_the_interval(sensor, gap):
    whole = sensor.runtime().assess(row(furnace=880.0, steam=44.0))
    filled = sensor.runtime().assess(row(furnace=gap, steam=44.0))
    assert filled.value == pytest.approx(20 + 3.5 + 8 + 1, abs=0.4)
    assert filled.lost == pytest.approx(sensor.importance[FURNACE])
    assert filled.upper - filled.lower > whole.upper - whole.lower
    assert not filled.outside[0]


@pytest.mark.parametrize("position", [np.nan, -1.0, 2.0])
def test_an_unknown_category_is_a_gap(sensor, position):
    answer = sensor.runtime().assess(row(line=position))
    assert answer.lost == pytest.approx(sensor.importance[LINE])
    assert answer.value == pytest.approx(20 + 1.5 + 8 + 0.5, abs=0.4)


def test_a_row_of_gaps_loses_everything(sensor):
    assert sensor.runtime().assess(np.full((1, 5), np.nan)).lost == pytest.approx(1)


def test_a_row_gets_the_same_answer_alone_and_in_a_large_mixed_batch(sensor):
    values = plant(5000, seed=2).values
    values[1::7, OXYGEN], values[2::7, FURNACE] = np.nan, 700
    given, runtime = values.copy(), sensor.runtime()
    together = runtime.assess(values)
    for at in (0, 1, 2, 4999):
        for alone, batched in zip(runtime.assess(values[at : at + 1]), together, strict=True):
            np.testing.assert_allclose(alone[0], batched[at], rtol=1e-7)
    np.testing.assert_array_equal(values, given)


def test_importance_ranks_the_true_causes(sensor):
    shares = sensor.importance
    assert shares.sum() == pytest.approx(1)
    assert shares[FURNACE] + shares[STEAM] > shares[OXYGEN] > shares[LINE] > shares[IDLE]


def test_contributions_add_up_to_the_estimate(sensor):
    values = np.vstack([row(oxygen=10.0), row(furnace=np.nan)])
    baseline, by_tag = sensor.runtime().contributions(values)
    np.testing.assert_allclose(baseline + by_tag.sum(axis=1), sensor.runtime().assess(values).value)
    assert by_tag[0, OXYGEN] == pytest.approx(2, abs=0.4)


def test_a_positive_target_gets_no_negative_estimate_or_bound():
    samples = plant(60)
    sensor = quick_fit(replace(samples, target=samples.target - samples.target.min()))
    answer = sensor.runtime().assess(row(furnace=1000.0, steam=50.0, oxygen=4.0))
    assert answer.value.tolist() == answer.lower.tolist() == [0.0]
    assert answer.upper[0] > 0


@pytest.mark.parametrize(
    "draw", [lambda rng, size: rng.normal(size=size), lambda rng, size: rng.standard_t(3, size)]
)
def test_many_tags_and_few_assays_flag_few_ordinary_rows_but_every_gross_one(draw):
    values = draw(np.random.default_rng(0), (560, 120))
    values[:, 1:4] = values[:, :1] + 0.3 * values[:, 1:4]
    runtime = quick_fit(numeric(values[:60], values[:60, 0])).runtime()
    new = values[60:]
    assert runtime.assess(new).outside.mean() < 0.1
    new[:, 0] = values[:60, 0].max() + 6 * values[:60, 0].std()
    assert runtime.assess(new).blame[:, 0].all()


def test_constant_and_empty_tags_do_no_harm():
    samples = plant(30)
    values = np.column_stack([samples.values[:, :3], np.zeros(30), np.full(30, np.nan)])
    runtime = quick_fit(numeric(values, samples.target)).runtime()
    assert runtime.assess(values).lost.max() == 0
    assert np.flatnonzero(runtime.assess(row(idle=1e308, line=np.nan)).blame).tolist() == [IDLE]
