from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softassay.figures import figure, percent
from softassay.report.axes import number_axis, time_axis


@settings(derandomize=True, deadline=None)
@given(st.floats(-1, 1), st.floats(0, 1), st.integers(-15, 15), st.integers(-12, 3))
def test_ticks_span_any_numbers_and_their_labels_are_true(start, width, size, narrowness):
    low = round(start, 6) * 10.0**size
    high = low + round(width, 6) * 10.0 ** (size + narrowness)
    axis = number_axis("", [low, high])
    assert 0 < axis.share(low) <= axis.share(high) < 1
    assert 2 <= len(axis.ticks) <= 8
    for tick, label in axis.ticks.items():
        assert axis.share(float(label)) == pytest.approx(axis.share(tick), abs=0.01)


@settings(derandomize=True, deadline=None)
@given(st.integers(-2 * 10**9, 2 * 10**9), st.integers(0, 10), st.floats(0, 1))
def test_any_period_gets_a_few_distinct_ticks(start, size, share):
    axis = time_axis("", [start, start + share * 10**size])
    assert 1 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 8


def test_months_are_ticked_on_their_first_day():
    days = [datetime(2024, 11, 20, tzinfo=UTC), datetime(2025, 3, 10, tzinfo=UTC)]
    ticks = time_axis("", [day.timestamp() for day in days]).ticks
    assert list(ticks.values()) == ["2024-12", "2025-01", "2025-02", "2025-03"]
    assert ticks[datetime(2025, 1, 1, tzinfo=UTC).timestamp()] == "2025-01"


def test_rounding_keeps_what_a_reader_needs():
    values = [0.0013314, 0.09996, 45105.28, -2.0, -0.0, 3.2e-9, None]
    assert list(map(figure, values)) == ["0.00133", "0.100", "45105", "-2.00", "0", "3.2e-09", "–"]
    assert list(map(percent, [0, 0.004, 0.876, 0.996, 1])) == ["0%", "<1%", "88%", ">99%", "100%"]
