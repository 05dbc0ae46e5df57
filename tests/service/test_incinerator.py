import numpy as np
import pytest

from softassay.demo.incinerator import DAY, DEAD_TIME, HOUR, MINUTE, UNITS, UPSETS, WEEK, assay, dioxin, tags

THURSDAY = 2900 * WEEK


def upset_over_steady(times):
    times = THURSDAY + np.asarray(times, float)
    return dioxin(times, upsets=True) / dioxin(times)


def test_wet_waste_reaches_the_stack_after_the_dead_time():
    begins = UPSETS["wet_waste"][0]
    before, after = upset_over_steady([begins + DEAD_TIME - MINUTE, begins + DEAD_TIME + MINUTE])
    assert before == pytest.approx(1, abs=0.02)
    assert after > 5


def test_carbon_on_the_bags_works_on_for_a_while_after_its_feed_stops():
    rise = upset_over_steady(UPSETS["carbon_stops"][0] + np.array([1, 41, 101]) * MINUTE)
    assert 1 < rise[0] < rise[1] < rise[2]


def test_a_start_up_is_remembered_when_the_tags_are_ordinary_again():
    started = sum(UPSETS["stop"])
    later = np.array([THURSDAY + started + 12 * HOUR])
    assert (tags(later, upsets=True) == tags(later)).all()
    assert upset_over_steady([started + 12 * HOUR]) == pytest.approx(1 + 2 / np.e)
    stopped = THURSDAY + started - 8 * HOUR
    assert tags(np.array([stopped]), upsets=True)[0, list(UNITS).index("steam_flow")] == 0
    assert np.isnan(assay(stopped, stopped + 6 * HOUR, upsets=True))


def test_the_same_tags_give_another_dioxin_months_later():
    year = THURSDAY + DAY * np.arange(400)
    held = dict(zip(UNITS, tags(year[:1])[0], strict=True))
    drift = dioxin(year, held=held)
    assert drift.max() / drift.min() == pytest.approx(1.08 / 0.92, rel=1e-3)
