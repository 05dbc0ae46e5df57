import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import root_mean_squared_error as rmse

from softassay_models import AMLSENRegressor
from softassay_models.amlsen.learned import fitting as learned
from softassay_models.amlsen.learned import training_rows

INPUTS, TARGET = make_friedman1(900, 7, noise=0.5, random_state=0)


@pytest.fixture(scope="module")
def model():
    return AMLSENRegressor().fit(INPUTS[:80], TARGET[:80])


def test_it_beats_the_paper_preset_where_some_inputs_are_useless(model):
    paper = AMLSENRegressor(preset="paper").fit(INPUTS[:80], TARGET[:80])
    assert rmse(TARGET[80:], model.predict(INPUTS[80:])) < 0.75 * rmse(
        TARGET[80:], paper.predict(INPUTS[80:])
    )


def test_every_predictor_is_the_weighted_sum_of_its_machines(model):
    pool, new = model.pool_, 3 * INPUTS[80:110] - 1
    features, centres = pool.views.transform(new), pool.views.transform(pool.centres)

    def estimates(machine):
        distances = np.square(((features[:, None] - centres)[..., machine.curved]) * machine.gains).sum(
            axis=2
        )
        output = features[:, machine.linear] @ machine.slopes + machine.bias
        output += (1 + distances) ** -0.5 @ machine.dual if len(machine.curved) else 0
        if machine.logarithm:
            output = np.exp(output.clip(max=machine.logarithm.ceiling)) - machine.logarithm.shift
        return output.clip(min=0)

    for at, candidate in enumerate(pool.candidates):
        expected = sum(
            each.weight * estimates(pool.machines[each.details["row"]]) for each in candidate.members
        )
        assert_allclose(pool.predictor(at).predict(new), expected, atol=1e-8)
        assert_allclose(pool.predictor(at).predict(new[:1]), expected[:1], atol=1e-8)


def test_a_straight_line_is_followed_beyond_the_training_range():
    inputs = INPUTS[:30, :3]
    model = AMLSENRegressor().fit(inputs, inputs @ [3, -2, 1] + np.random.default_rng(0).normal(0, 0.01, 30))
    assert model.predict([[1.6, -0.5, 0.5]]) == pytest.approx(6.3, abs=0.1)


def test_a_skewed_concentration_is_fitted_on_the_log_scale():
    target = np.exp(4 * INPUTS[:60, 0] + 2 * INPUTS[:60, 1] + np.random.default_rng(0).normal(0, 0.1, 60))
    chosen = next(row for row in AMLSENRegressor().fit(INPUTS[:60], target).lambda_table_ if row.selected)
    assert max(chosen.members, key=lambda member: member.weight).details["log_target"]


def test_no_metric_is_scored_on_rows_that_taught_it():
    rng = np.random.default_rng(0)
    inputs, noise = rng.normal(size=(40, 100)), rng.normal(size=40)
    assert min(row.rmse for row in AMLSENRegressor().fit(inputs, noise).lambda_table_) > 0.85 * noise.std()


def test_copies_of_a_row_are_held_out_together():
    rng = np.random.default_rng(0)
    rows = rng.permutation(60) // 3
    inputs, noise = rng.normal(size=(20, 4))[rows], rng.normal(size=20)[rows]
    assert min(row.rmse for row in AMLSENRegressor().fit(inputs, noise).lambda_table_) > 0.7 * noise.std()


def test_a_large_table_keeps_few_centres_and_beats_boosting(monkeypatch):
    monkeypatch.setattr(learned, "EXACT_ROWS", 300)
    monkeypatch.setattr(training_rows, "_CENTRES", 120)
    monkeypatch.setattr(training_rows, "_MOST_TEACHERS", 100)
    monkeypatch.setattr(training_rows, "_ROWS_AT_ONCE", 100)
    model = AMLSENRegressor().fit(INPUTS[:600], TARGET[:600])
    peer = HistGradientBoostingRegressor(max_iter=50).fit(INPUTS[:600], TARGET[:600])
    assert (model.pool_.details()["fixed_size"], len(model.pool_.centres)) == (True, 120)
    assert rmse(TARGET[600:], model.predict(INPUTS[600:])) < 0.6 * rmse(
        TARGET[600:], peer.predict(INPUTS[600:])
    )


@pytest.mark.parametrize("slip", [0.0, 10.0, 1000.0])
def test_one_mistyped_assay_does_not_spoil_the_model(model, slip):
    target = TARGET[:80] + 200
    target[17] *= slip
    spoiled = AMLSENRegressor().fit(INPUTS[:80], target)
    assert spoiled.pool_.details()["suspect_targets"] == 1
    clean = rmse(TARGET[80:], model.predict(INPUTS[80:]))
    assert rmse(TARGET[80:] + 200, spoiled.predict(INPUTS[80:])) < 1.6 * clean


def test_real_excursions_that_the_inputs_explain_are_kept():
    inputs = INPUTS[:60, :2].copy()
    inputs[[5, 25, 45], 0] = 8, 9, 10
    target = 100 + inputs @ [10, 1] + np.random.default_rng(0).normal(0, 0.3, 60)
    model = AMLSENRegressor().fit(inputs, target)
    assert model.pool_.details()["suspect_targets"] == 3
    assert model.predict([[9.5, 0.5]]) == pytest.approx(195.5, abs=3)
