import numpy as np
import pytest

from softassay.serving.live import Reading
from softassay.serving.live.recent import CUT_OFF, FEWEST_ROWS, Channel, Recent
from softassay.signals.window import Averages, Log, SlidingWindow, window_means

TAGS = "abc"
LANES = Averages(np.arange(3), np.array([4.0, 9.0, 30.0]), np.full(3, np.nan))
DELAYS = np.array([0.0, 5.0, 11.5])


def insert(recent, *readings):
    recent.insert([Reading(values, time).packed(0) for time, values in readings])


@pytest.mark.parametrize("seed", range(6))
def test_late_repeated_and_partial_readings_give_the_means_of_the_sorted_log(seed):
    random = np.random.default_rng(seed)
    times = np.arange(240.0) - random.choice([0, 0, 0, 1, 7, 60], 240)
    values = random.choice([1.0, 2.5, 7.0, np.nan, 1e30], (240, 3), p=[0.5, 0.2, 0.2, 0.09, 0.01])
    present = random.random((240, 3)) < 0.6
    recent = Recent(map(Channel, TAGS), horizon=100)
    recent.windows["w"] = sliding = SlidingWindow(recent.log, LANES, DELAYS, 40.0)
    for rows in np.split(np.arange(240), np.unique(random.integers(1, 240, 150))):
        given = [{tag: float(values[r, c]) for c, tag in enumerate(TAGS) if present[r, c]} for r in rows]
        insert(recent, *zip(times[rows], given, strict=True))
        order = np.argsort(times[: rows[-1] + 1], kind="stable")
        whole, end = Log.of(times[order], values[order], present[order]), times[order[-1]]
        expected = window_means(whole, LANES, end - 40 - DELAYS, end - DELAYS)
        np.testing.assert_allclose(sliding.means(end), expected, rtol=1e-10, atol=1e-12)


def test_memory_keeps_only_the_horizon_and_an_idle_window_still_comes_out_right():
    recent = Recent(map(Channel, TAGS), horizon=3000)
    recent.windows["w"] = sliding = SlidingWindow(recent.log, LANES, np.zeros(3), 2900.0)
    for first in range(0, 12_000, 500):
        insert(recent, *((float(t), dict.fromkeys(TAGS, float(t))) for t in range(first, first + 500)))
        if first % 2500 == 0:
            end = first + 499
            assert sliding.means(end).values == pytest.approx([(max(end - 2900, 0) + end - 1) / 2] * 3)
    assert FEWEST_ROWS < len(recent.log.times) < 5000


def test_a_rest_lasts_across_gaps_and_ends_at_a_late_different_value():
    recent = Recent([Channel("a")], horizon=100)
    for time, value in enumerate([1.0, 2.0, 2.0, None, "I/O Timeout", 2.0, "2"]):
        insert(recent, (float(time), {"a": value}))
    assert recent.unchanged_since.tolist() == [1]
    insert(recent, (2.5, {"a": 3.0}))
    assert recent.unchanged_since.tolist() == [5]


@pytest.mark.parametrize("text", [False, True])
def test_a_sparse_tag_holds_across_a_gap_but_not_once_its_source_is_cut_off(text):
    recent = Recent([Channel("a", text, sparse=True)], horizon=100)
    insert(recent, (0.0, {"a": 1.0}), (1.0, {"a": None}))
    assert np.isfinite(recent.log.values[-1, 0])
    insert(recent, (2.0, {"a": CUT_OFF}))
    assert np.isnan(recent.log.values[-1, 0])


def test_a_backlog_from_beyond_the_horizon_takes_no_memory():
    recent = Recent([Channel("a")], horizon=100)
    insert(recent, *((1e6 + t, {"a": 1.0}) for t in range(FEWEST_ROWS)))
    insert(recent, *((float(t), {"a": 2.0}) for t in range(500)))
    assert len(recent.log.times) == FEWEST_ROWS
