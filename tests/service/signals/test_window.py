from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from softassay.signals.log import Arrivals, Log
from softassay.signals.rests import same_reading
from softassay.signals.window import Averages, Means, Rule, RunningTest, SlidingWindow, integrate

EPOCH = 1.8e9
HOLDS, DELAYS = np.array([3.0, 9.0, 40.0]), np.array([0.0, 7.0, 31.0])


def random_log(seed, rows=300):
    rng = np.random.default_rng(seed)
    times = EPOCH + np.cumsum(rng.choice([0, 1, 2, 5, 14], rows))
    readings = np.where(rng.random((rows, 3)) < 0.1, np.nan, rng.normal(1, 1, (rows, 3)))
    return times, readings, rng.random((rows, 3)) < 0.7


def lanes(gated):
    gate = RunningTest(2, HOLDS[2], ">", 0.0) if gated else None
    averages = Averages.of(range(3), list(map(Rule, HOLDS)), gate)
    return replace(averages, usual=np.array([[0.0] * 3, [2.0] * 3]))


def window_means(log, averages, starts, ends):
    return Means.of(integrate(log, averages, starts, ends), ends - starts)


def second_by_second(times, readings, present, column, second):
    earlier = np.flatnonzero(present[:, column] & (times <= second))
    held = len(earlier) and second < times[earlier[-1]] + HOLDS[column]
    return readings[earlier[-1], column] if held else np.nan


@pytest.mark.parametrize("gated", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_means_equal_a_count_of_every_second(seed, gated):
    raw = random_log(seed)
    ends = EPOCH + 60 + 180 * seed - DELAYS
    found = window_means(Log.of(*raw), lanes(gated), ends - 120, ends)
    for column in range(3):
        alone = window_means(Log.of(*raw), lanes(gated).take([column]), ends[[column]] - 120, ends[[column]])
        np.testing.assert_allclose(np.ravel(alone), np.array(found)[:, column])
        seconds = np.arange(ends[column] - 120, ends[column])
        values = [
            second_by_second(*raw, column, second)
            for second in seconds
            if not gated or second_by_second(*raw, 2, second) > 0
        ]
        known = [value for value in values if not np.isnan(value)]
        assert found.coverage[column] == pytest.approx(len(known) / 120)
        assert found.values[column] == pytest.approx(np.mean(known) if known else np.nan, nan_ok=True)


@pytest.mark.parametrize("wild", [1.0, 1e9, 1e30, -1.7e308])
def test_a_sliding_window_agrees_with_a_fresh_one_even_after_a_wild_value(wild):
    times, readings, present = random_log(1)
    readings[40:44], present[40:44] = wild, True
    log = Log.of(times, readings, present)
    sliding = SlidingWindow(log, lanes(True), DELAYS, 200.0)
    for step, end in enumerate(np.arange(EPOCH - 5, times[-1] + 300, 3.3)):
        if step % 7 == 0:
            late = Arrivals.of(
                np.array([end - step % 250]), readings[None, step // 7], present[None, step // 7]
            )
            log.make_room(late)
            with sliding.revised(splice := log.splice(late)):
                log.write(splice)
        fresh = window_means(log, lanes(True), end - 200 - DELAYS, end - DELAYS)
        np.testing.assert_allclose(sliding.means(end), fresh, rtol=1e-10, atol=1e-11)


def test_a_step_reads_as_few_cells_with_a_long_window_as_with_a_short_one():
    class Counted(np.ndarray):
        cells = 0

        def __getitem__(self, index):
            found = np.asarray(self)[index]
            Counted.cells += found.size
            return found

    def cells_read(length):
        log = Log.of(EPOCH + np.arange(20_000.0), np.ones((20_000, 3)), np.ones((20_000, 3), dtype=bool))
        log.cells = log.cells._replace(values=log.cells.values.view(Counted))
        sliding = SlidingWindow(log, lanes(True), DELAYS, length)
        sliding.means(EPOCH + 19_000)
        Counted.cells = 0
        for step in range(1, 100):
            sliding.means(EPOCH + 19_000 + step)
        return Counted.cells

    assert 0 < cells_read(18_000.0) <= 2 * cells_read(60.0)


@pytest.mark.parametrize("seed", range(4))
def test_one_average_over_many_spans_equals_each_span_alone(seed):
    log = Log.of(*random_log(seed))
    edges = EPOCH + np.unique(np.random.default_rng(seed).integers(-50, 1500, 30))
    found = np.stack([integrate(log, lanes(True).take([at]), edges[:-1], edges[1:]) for at in range(3)], 1)
    for at, (start, end) in enumerate(pairwise(edges)):
        expected = integrate(log, lanes(True), np.full(3, start), np.full(3, end))
        np.testing.assert_allclose(found[:, :, at], expected, atol=1e-9)


def test_what_is_set_aside_counts_only_in_the_mean_as_read():
    readings = np.array([1.0, 3, 7, 7, 7, 7, 50, 2])[:, None]
    log = Log.of(np.arange(8.0), readings, np.ones((8, 1), bool))
    averages = Averages.of([0], [Rule(5, frozen_after=2, high=20)])
    means = window_means(
        log, replace(averages, usual=np.array([[0.0], [100.0]])), np.zeros(1), np.full(1, 8.0)
    )
    assert np.ravel(means).tolist() == [20 / 5, 5 / 8, 84 / 8, 2, 1, 0, 0]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (12.3456, 12.35, True),
        (12.3456, float(np.float32(12.3456)), True),
        (925.27, 925.0, True),
        (8.123, 8.1, True),
        (12.341, 12.342, False),
        (12.36, 12.3, False),
        (8.1, 8.0, False),
        (0.3, 0.0, False),
    ],
)
def test_a_reading_and_its_rounding_are_the_same_reading(one, other, same):
    assert same_reading(np.array([one, other]), np.array([other, one])).tolist() == [same] * 2
