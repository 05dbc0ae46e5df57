import numpy as np
import pytest
from scipy.spatial.distance import cdist

from softassay_models.envelope.encoding import MAX_CATEGORY_COLUMNS, Encoder
from softassay_models.envelope.envelope import Envelope
from softassay_models.samples import Tag
from tests.models.sensors import numeric, quick_fit


def fitted(values):
    return Envelope.fit(numeric(values, values[:, 0]).tags, values)


def correlated(rows, columns):
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns)) + rng.normal(0, 0.3, (rows, columns))


def covariance(space):
    return space.axes * space.variances @ space.axes.T + space.noise * np.eye(len(space.axes))


def test_the_axes_are_those_of_the_correlation_matrix():
    values = correlated(50, 6)
    space = fitted(values).subspace
    np.testing.assert_allclose(covariance(space) - space.noise * np.eye(6), np.corrcoef(values.T), atol=1e-12)


@pytest.mark.parametrize("columns", [6, 80])
def test_distance_is_mahalanobis_to_the_nearest_training_row(columns):
    values = correlated(40, columns)
    envelope = fitted(values[:30])
    scores = envelope.subspace.scaler.transform(values)
    expected = cdist(scores[30:], scores[:30], "mahalanobis", VI=np.linalg.inv(covariance(envelope.subspace)))
    np.testing.assert_allclose(envelope.inspect(values[30:]).distance, expected.min(axis=1) ** 2)


@pytest.mark.parametrize(("columns", "gaps"), [(6, 2), (80, 50)])
def test_gaps_take_their_conditional_mean(columns, gaps):
    values = correlated(50, columns)
    space = fitted(values).subspace
    sigma, scores = covariance(space), space.scaler.transform(values[:1])
    scores[0, :gaps] = sigma[:gaps, gaps:] @ np.linalg.solve(sigma[gaps:, gaps:], scores[0, gaps:])
    values[0, :gaps] = np.nan
    np.testing.assert_allclose(space.fill(values[:1]), space.scaler.restore(scores))


def test_the_ground_between_two_operating_modes_is_outside():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.03, (60, 4)) + (np.arange(60) % 2)[:, None]
    runtime = quick_fit(numeric(values, values.sum(axis=1))).runtime()
    assert runtime.assess(np.outer([0, 0.5, 1], np.ones(4))).outside.tolist() == [False, True, False]


@pytest.mark.parametrize("wild", [25.0, -9999.0])
def test_one_wild_training_value_does_not_open_the_envelope(wild):
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.uniform(870, 960, 60), rng.normal(size=(60, 2))])
    values[7, 0] = wild
    runtime = quick_fit(numeric(values, values[:, 1])).runtime()
    assert runtime.assess(np.array([[750.0, 0, 0], [900.0, 0, 0]])).blame[:, 0].tolist() == [True, False]


def test_a_rare_mode_and_a_seldom_measured_tag_survive_the_thinning_of_a_long_table():
    values = correlated(10_000, 4)
    values[5000:5020, :3] += 10
    values[np.arange(10_000) != 2, 3] = np.nan
    inspection = fitted(values).inspect(values[5000:5020])
    assert inspection.distance.max() < 16  # the main mode is over 10 standard deviations away
    assert inspection.inputs[:, 3] == pytest.approx(values[2, 3])


def test_categories_are_coded_one_hot_and_gaps_stay_gaps():
    values = np.array([[7.0, 2], [8.0, 0], [9.0, np.nan]])
    encoder = Encoder.fit((Tag("load"), Tag("line", None, ("A", "B", "C"))), values)
    expected = [[7, 0, 1], [8, 1, 0], [9, np.nan, np.nan], [1, 0, 0]]
    np.testing.assert_array_equal(encoder.encode(np.vstack([values, [1, 1]])), expected)


def test_only_the_commonest_categories_get_a_column():
    values = np.append(np.arange(200.0), 150)[:, None]
    encoder = Encoder.fit((Tag("batch", None, tuple(map(str, range(200)))),), values)
    assert len(encoder.category) == MAX_CATEGORY_COLUMNS
    assert 150 in encoder.category


def test_statistics_leave_out_gaps():
    values = np.array([[1.0, 0], [3.0, 0], [np.nan, 1], [np.nan, 0]])
    number, category = Envelope.fit((Tag("load"), Tag("line", None, ("A", "B"))), values).statistics
    assert (number.missing, number.min, number.max, number.mean, number.spread) == (2, 1, 3, 2, 1)
    assert (number.low, number.high) == (-1, 5)
    assert category.shares == {"A": 0.75, "B": 0.25}


def test_a_start_up_period_neither_opens_the_envelope_nor_swells_the_intervals():
    values = correlated(100, 48)
    target = 80 * np.exp(values[:, 0] / 30 + np.random.default_rng(1).normal(0, 0.05, 100))
    values[:14, 10:] += (
        np.random.default_rng(2).normal(0, 300, (14, 38)) * (np.eye(14).repeat(3, axis=1)[:, :38])
    )
    sensor = quick_fit(numeric(values, target, times=np.arange(100.0)))
    disagreeing = values[50:] + 10 * (-1) ** np.arange(48) * (np.arange(48) >= 10)
    assert (sensor.runtime().assess(disagreeing).distance > 1).all()
    assert not sensor.runtime().assess(values).outside.any()
    assert sensor.validation.interval.mean_width < np.ptp(target) * 1.5
