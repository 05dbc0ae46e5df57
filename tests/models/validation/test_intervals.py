import numpy as np
import pytest

from softassay_models.validation.intervals import calibrate, rows_needed


def covered(bounds, target):
    return (bounds[0] <= target) & (target <= bounds[1])


@pytest.mark.parametrize(("level", "rows"), [(0.5, 1), (0.8, 4), (0.9, 9), (0.95, 19), (0.99, 99)])
def test_rows_needed(level, rows):
    assert rows_needed(level) == rows


def test_the_half_width_is_the_conformal_order_statistic():
    errors = np.arange(1.0, 20) * (-1) ** np.arange(19)
    calibration = calibrate(errors, np.zeros(19), np.ones(19), 0.9, 19)
    lower, upper = calibration.bounds(np.array([5.0]), np.ones(1))
    assert (lower[0], upper[0]) == pytest.approx((5 - 18, 5 + 18))  # ⌈20 × 0.9⌉ = 18


def test_replicates_count_once():
    errors = np.arange(1.0, 10).repeat(3)
    assert calibrate(-errors, np.zeros(27), np.zeros(27), 0.9, 9).quantile == 9


@pytest.mark.parametrize("level", [0.8, 0.9])
def test_small_calibration_sets_cover_at_their_level(level):
    rng = np.random.default_rng(0)
    shares = []
    for _ in range(300):
        value, distance = rng.uniform(5, 10, 130), rng.chisquare(4, 130)
        target = value + rng.normal(size=130)
        calibration = calibrate(target[:30], value[:30], distance[:30], level, 30)
        shares.append(covered(calibration.bounds(value[30:], distance[30:]), target[30:]).mean())
    assert level - 0.015 < np.mean(shares) < level + 0.03


def test_proportional_errors_are_covered_at_low_and_at_high_levels():
    rng = np.random.default_rng(0)
    value, distance = rng.lognormal(0, 1, 4000), np.ones(4000)
    target = value * rng.lognormal(0, 0.4, 4000)
    hits = covered(calibrate(target, value, distance, 0.9, 4000).bounds(value, distance), target)
    assert hits[value < 0.5].mean() == pytest.approx(0.9, abs=0.03)
    assert hits[value > 2].mean() == pytest.approx(0.9, abs=0.03)


def test_errors_that_grow_with_distance_are_covered_far_out():
    rng = np.random.default_rng(0)
    value, distance = np.zeros(4000), rng.exponential(5, 4000)
    target = rng.normal(0, np.sqrt(1 + distance / 4))
    hits = covered(calibrate(target, value, distance, 0.9, 4000).bounds(value, distance), target)
    assert hits[distance > 10].mean() == pytest.approx(0.9, abs=0.04)
