import time
from contextlib import nullcontext

import numpy as np
import pytest

from softassay.serving.live import Reading, loading
from softassay.serving.live.inputs import WindowInputs
from softassay.serving.live.needs import ReadingsNeeded
from softassay.serving.live.readings import CUT_OFF
from softassay.serving.live.recent import FEWEST_ROWS, Recent
from softassay.signals.log import Log
from softassay.signals.records import TagRhythm, Window
from softassay.signals.window import Means, integrate
from softassay.store import readings

HOLDS = {"a": "4s", "b": "9s", "c": "30s"}


def needs_for(length, delays=None, memory=False, **rhythm):
    tags = {tag: TagRhythm(hold=hold, **rhythm) for tag, hold in HOLDS.items()}
    window = Window(
        length=length, delays=delays or {}, max_hold="9s", min_coverage=0, tags=tags, memory=memory
    )
    return ReadingsNeeded(window, list(tags), {})


def insert(recent, *given):
    recent.insert(recent.channels.unpack([Reading(values, time).packed(0) for time, values in given]))


@pytest.mark.parametrize("seed", range(6))
def test_late_repeated_and_partial_readings_give_the_means_of_the_sorted_log(seed):
    random = np.random.default_rng(seed)
    times = 1000 + np.arange(240.0) - random.choice([0, 0, 0, 1, 7, 60], 240)
    values = random.choice([1.0, 2.5, 7.0, np.nan, 1.234e30], (240, 3), p=[0.6, 0.1, 0.2, 0.09, 0.01])
    present = random.random((240, 3)) < 0.6
    needs = needs_for("24s", {"b": "5s", "c": "11.5s"}, memory=True, frozen_after="6s")
    recent, delays = Recent([needs]), np.array([0.0, 5.0, 11.5])
    inputs = WindowInputs(needs, recent)
    for rows in np.split(np.arange(240), np.unique(random.integers(1, 240, 100))):
        given = [{tag: float(values[r, c]) for c, tag in enumerate(HOLDS) if present[r, c]} for r in rows]
        insert(recent, *zip(times[rows], given, strict=True))
        # Of two readings for one tag and time, the later counts.
        moments = np.unique(times[: rows[-1] + 1][present[: rows[-1] + 1].any(axis=1)])
        cells, known = np.zeros((len(moments), 3)), np.zeros((len(moments), 3), bool)
        for row, column in np.argwhere(present[: rows[-1] + 1]):
            at = moments.searchsorted(times[row]), column
            cells[at], known[at] = values[row, column], True
        if not len(moments):
            continue
        whole, end = Log.of(moments, cells, known), moments[-1]

        def means(starts, ends, whole=whole):
            return Means.of(integrate(whole, inputs.tags, starts, ends), ends - starts)

        expected = means(end - 24 - delays, end - delays)
        np.testing.assert_allclose(inputs.ending(end)[:2], expected[:2], rtol=1e-10, atol=1e-12)
        line = (end - delays) // 2 * 2
        bands = [means(line - 24 * edge, line - 12 * edge).values for edge in (2, 4, 8, 16, 32)]
        np.testing.assert_allclose(inputs.past(end).bands.T, bands, rtol=1e-10)


def test_memory_keeps_only_the_horizon_and_an_idle_window_still_comes_out_right():
    needs = needs_for("2900s")
    recent = Recent([needs])
    inputs = WindowInputs(needs, recent)
    for first in range(0, 12_000, 500):
        insert(recent, *((float(t), dict.fromkeys(HOLDS, float(t))) for t in range(first, first + 500)))
        if first % 2500 == 0:
            end = first + 499
            assert inputs.ending(end).values == pytest.approx([(max(end - 2900, 0) + end - 1) / 2] * 3)
    assert FEWEST_ROWS < recent.log.counts[0] < 5000


def test_a_past_beyond_memory_comes_from_the_store_after_a_start_and_after_a_late_reading(
    database, monkeypatch
):
    monkeypatch.setattr(loading, "_CELLS_AT_ONCE", 50_000)
    needs, end = needs_for("240s", memory=True), time.time() // 20 * 20
    ramp = [Reading(dict.fromkeys(HOLDS, back - 0.5), end - back).packed(0) for back in range(8000, -1, -1)]
    late = [Reading({"a": 3000 - 0.5 + 1920}, end - 3000).packed(0)]
    recent = Recent([needs])
    inputs = WindowInputs(needs, recent)

    def bands():
        assert recent.holes
        while recent.holes:
            loading.sum_hole(connection, recent, [needs], nullcontext())
        return inputs.past(end).bands[0]

    with database.write() as connection:
        readings.add(connection, ramp)
        loading.fill(connection, recent, end)
        assert bands() == pytest.approx([360, 720, 1440, 2880, 5760], rel=1e-12)
        assert recent.log.counts[0] <= FEWEST_ROWS
        readings.add(connection, late)
        recent.insert(recent.channels.unpack(late))
        assert bands() == pytest.approx([360, 720, 1440, 2881, 5760], rel=1e-12)


def test_a_rest_lasts_across_gaps_and_ends_at_a_late_different_value():
    recent = Recent([needs_for("1m")])
    for second, value in enumerate([1.0, 2.0, 2.0, None, "I/O Timeout", 2.0, "2"]):
        insert(recent, (float(second), {"a": value}))
    assert recent.log.column(0).rested[-1] == 5
    insert(recent, (2.5, {"a": 3.0}))
    assert recent.log.column(0).rested[-1] == 1


@pytest.mark.parametrize("states", [None, ("1",)])
def test_a_sparse_tag_holds_across_a_gap_but_not_once_its_source_is_cut_off(states):
    recent = Recent([needs_for("1m", sparse=True, states=states)])
    insert(recent, (0.0, {"a": 1.0}), (1.0, {"a": None}))
    assert np.isfinite(recent.log.column(0).values[-1])
    insert(recent, (2.0, {"a": CUT_OFF}))
    assert np.isnan(recent.log.column(0).values[-1])


def test_a_backlog_from_beyond_the_horizon_takes_no_memory():
    recent = Recent([needs_for("1m")])
    insert(recent, *((1e6 + t, {"a": 1.0}) for t in range(FEWEST_ROWS)))
    insert(recent, *((float(t), {"a": 2.0}) for t in range(500)))
    assert recent.log.counts[0] == FEWEST_ROWS
