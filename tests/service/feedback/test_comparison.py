import pytest

from softassay.feedback.comparison import against_log
from softassay.feedback.cusum import cusum
from softassay.store.estimates import Entry


def entry(time, value, quality="good", version=1):
    bounds = (None, None) if value is None else (value - 1, value + 1)
    reasons = None if quality == "good" else {"missing": ["O2"]}
    return Entry("m", time, False, time, version, quality, value, *bounds, 0.0, None, reasons)


def test_what_was_published_is_weighted_by_time_and_bad_time_counts_for_nothing():
    log = [entry(-30, 10.0), entry(20, None, "bad"), entry(40, 20.0, "uncertain", 2)]
    published, estimate = against_log(log, 0, 100, None)
    assert (published.value, published.upper, published.versions) == (17.5, 18.5, [1, 2])
    assert (published.coverage, published.good) == (0.8, 0.2)
    assert (estimate.basis, estimate.version, estimate.good) == ("published_mean", None, False)


def test_a_window_model_is_held_to_its_estimate_of_the_same_hours():
    _, estimate = against_log([entry(0, 10.0), entry(60, 12.0)], 0, 100, 100)
    assert (estimate.basis, estimate.value) == ("published_at_end", 12)


def test_an_estimate_does_not_stand_while_the_service_is_down():
    published, estimate = against_log([entry(0, 10.0)], 0, 900, 900)
    assert (published.coverage, estimate) == (pytest.approx(0.1), None)


def test_cusum_flags_a_lasting_shift_but_not_one_wild_assay():
    shifted = cusum(list(enumerate([0.2, -2, -2, -2])))
    assert [point.low for point in shifted.points] == [0, 1.5, 3, 4.5]
    assert (shifted.drift, shifted.direction) == (True, "below")
    assert not cusum(list(enumerate([0.2, -1, 40]))).drift
