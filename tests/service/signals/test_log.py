import math

import numpy as np
import pytest

from softassay.signals import log as module
from softassay.signals.log import Arrivals, Log


def with_rests(readings):
    """A column's times, values and rests, worked out one reading at a time."""
    rows, last, began = [], math.nan, None
    for time, value in sorted(readings.items()):
        if not math.isnan(value) and value != last:
            last, began = value, time
        rows.append((time, value, 0.0 if math.isnan(value) else time - began))
    return np.array(rows).reshape(-1, 3)


@pytest.mark.parametrize("seed", range(6))
def test_readings_in_any_order_give_the_sorted_columns_and_change_nothing_outside_their_span(
    seed, monkeypatch
):
    monkeypatch.setattr(module, "_LOOK_AHEAD", 5)
    monkeypatch.setattr(module, "_AT_ONCE", 40)
    random, log, columns = np.random.default_rng(seed), Log(4), [{}, {}, {}, {}]
    for step in range(120):
        rows = random.integers(1, 6)
        times = 3.0 * step - random.choice([0, 0, 40, 200]) - random.integers(0, 9, rows)
        readings = random.choice([1.0, 2.0, np.nan], (rows, 4), p=[0.6, 0.2, 0.2])
        present = random.random((rows, 4)) < [0.9, 0.5, 0.05, 0]
        before = list(map(with_rests, columns))
        for row, column in np.argwhere(present):
            columns[column][times[row]] = readings[row, column]
        if not log.has_room(arrivals := Arrivals.of(times, readings, present)):
            log.make_room(arrivals)
        log.write(splice := log.splice(arrivals))
        for at, (old, new) in enumerate(zip(before, map(with_rests, columns), strict=True)):
            np.testing.assert_array_equal(np.transpose(log.column(at)), new)
            outside = (
                each[(each[:, 0] < splice.starts[at]) | (each[:, 0] >= splice.ends[at])]
                for each in (old, new)
            )
            np.testing.assert_array_equal(*outside)


def test_dropping_keeps_the_reading_that_still_stands():
    present = np.array([[1, 1, 0], [1, 0, 0], [1, 0, 0], [1, 0, 1]], bool)
    log = Log.of(np.arange(4.0), np.ones((4, 3)), present)
    log.drop_before(2.5)
    assert [log.column(at).times.tolist() for at in range(3)] == [[2, 3], [0], [3]]
