import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from softassay_models import AMLSENRegressor
from softassay_models.amlsen.learned import fitting as learned
from softassay_models.ensemble.tradeoff import choose
from softassay_models.errors import FitError

RNG = np.random.default_rng(0)
MANY = RNG.normal(size=(130, 3))
INPUTS = MANY[:20]
TARGET = 5 + INPUTS[:, 0] + 0.1 * RNG.normal(size=20)
PRESETS = pytest.mark.parametrize("preset", ["default", "paper"])


@parametrize_with_checks([AMLSENRegressor(preset="paper")])
def test_the_paper_preset_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@parametrize_with_checks([AMLSENRegressor()])
def test_the_default_preset_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@PRESETS
def test_another_lambda_from_the_pool_equals_a_refit(preset):
    pool = AMLSENRegressor(preset, 1.0).fit(INPUTS, TARGET).pool_
    refit = AMLSENRegressor(preset, 0.0).fit(INPUTS, TARGET)
    assert_array_equal(pool.predictor(choose(pool.candidates, 0.0)).predict(MANY), refit.predict(MANY))


@PRESETS
def test_members_name_their_cells_in_the_error_map(preset):
    pool = AMLSENRegressor(preset).fit(INPUTS, TARGET).pool_
    grid = json.loads(json.dumps(pool.details(), allow_nan=False))["error_map"]
    assert np.shape(grid["rmse"]) == (len(grid["kernels"]), len(grid["penalties"]))
    for candidate in pool.candidates:
        assert sum(member.weight for member in candidate.members) == pytest.approx(1)
        assert candidate.complexity == sum(len(member.details["penalties"]) for member in candidate.members)
        for member in candidate.members:
            assert grid["kernels"][member.details["row"]] == member.name
            assert set(member.details["penalties"]) <= set(grid["penalties"])


@PRESETS
def test_the_thread_count_does_not_change_the_model(preset):
    estimates = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            estimates.append(AMLSENRegressor(preset).fit(MANY, np.sin(MANY).sum(axis=1)).predict(INPUTS + 1))
    assert_array_equal(*estimates)


@PRESETS
def test_units_do_not_matter(preset):
    expected = AMLSENRegressor(preset).fit(INPUTS, TARGET).predict(MANY)
    scales = np.array([1e-150, 1.0, 1e150])
    model = AMLSENRegressor(preset).fit((INPUTS + 100) * scales, TARGET * 1e-12)
    assert_allclose(model.predict((MANY + 100) * scales) * 1e12, expected, rtol=1e-4)


@PRESETS
def test_only_a_target_that_has_been_negative_gets_negative_estimates(preset):
    line = np.linspace(0, 1, 15)[:, None]
    assert AMLSENRegressor(preset).fit(line, line[:, 0]).predict([[-0.5], [-1e200]]).min() == 0
    assert AMLSENRegressor(preset).fit(line, line[:, 0] - 0.1).predict([[-0.5]]) < -0.4


@PRESETS
@pytest.mark.parametrize(
    ("inputs", "target", "expected"),
    [
        (INPUTS, np.full(20, 7.0), 7),
        (INPUTS, np.zeros(20), 0),
        (np.ones((20, 2)), np.tile([-1.0, 3.0], 10), 1),
        (INPUTS[:3], np.full(3, -2.0), -2),
        (np.tile([[0.0], [1.0]], (10, 1)), np.tile([4.0, 9.0], 10), 4),
    ],
    ids=["constant target", "zero target", "constant inputs", "three rows", "one switch"],
)
def test_degenerate_tables_give_the_obvious_estimate(preset, inputs, target, expected):
    assert AMLSENRegressor(preset).fit(inputs, target).predict(inputs[:1]) == pytest.approx(
        expected, abs=1e-3
    )


@PRESETS
def test_groups_are_held_out_whole(preset):
    rng = np.random.default_rng(1)
    run = rng.permutation(45) // 3
    inputs = rng.normal(size=(15, 3))[run] + rng.normal(0, 0.01, (45, 3))
    target = rng.normal(size=15)[run]
    flattered, honest = (
        min(row.rmse for row in AMLSENRegressor(preset).fit(inputs, target, groups).lambda_table_)
        for groups in (None, [f"run {each}" for each in run])
    )
    assert flattered < 0.5 * target.std() < honest


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "best"}, "'default' or 'paper'"),
        ({"tradeoff": 2}, "between 0 and 1"),
        ({"tradeoff": "high"}, "between 0 and 1"),
        ({"kernel_widths": [1, 10]}, "set preset to 'paper'"),
        ({"preset": "paper", "penalties": []}, "1 to 30"),
        ({"preset": "paper", "penalties": list(range(1, 32))}, "1 to 30"),
        ({"preset": "paper", "penalties": [1, 0]}, "but 0 does not"),
        ({"preset": "paper", "kernel_widths": [float("nan")]}, "but nan does not"),
        ({"preset": "paper", "kernel_widths": ["wide"]}, "list of numbers"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(FitError, match=message):
        AMLSENRegressor(**options).fit(INPUTS, TARGET)


@pytest.mark.parametrize(
    ("preset", "arguments", "message"),
    [
        ("default", (INPUTS[:2], TARGET[:2]), "minimum of 3"),
        ("default", (INPUTS * np.nan, TARGET), "NaN"),
        ("default", (INPUTS, TARGET * 1e300), "Remove that row"),
        ("default", (INPUTS, TARGET, [1, 2]), "each of the 20 rows"),
        ("default", (INPUTS, TARGET, [1] * 20), "one group"),
        ("default", (np.zeros((3, 10_001)), TARGET[:3]), "at most 10,000 inputs"),
        (
            "default",
            (np.zeros((learned.MAX_ROWS + 1, 1)), np.zeros(learned.MAX_ROWS + 1)),
            "at most 500,000 rows",
        ),
        ("paper", (np.zeros((5001, 1)), np.zeros(5001)), "Use the default preset"),
    ],
)
def test_bad_data_is_named(preset, arguments, message):
    with pytest.raises(FitError, match=message):
        AMLSENRegressor(preset).fit(*arguments)
