import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_breast_cancer, load_iris, make_circles, make_friedman1
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from softassay_models import PLSOLSClassifier, PLSOLSRegressor
from softassay_models.errors import FitError
from softassay_models.pls_ols import estimators, fitting

both_presets = pytest.mark.parametrize("preset", ["default", "paper"])
RNG = np.random.default_rng(0)
INPUTS = RNG.normal(size=(24, 4))
VALUES = INPUTS[:, 0] + 0.1 * RNG.normal(size=24)
LABELS = np.where(VALUES > 0, "over", "under")


@parametrize_with_checks([PLSOLSClassifier("paper"), PLSOLSRegressor("paper")])
def test_the_paper_preset_passes_the_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@parametrize_with_checks([PLSOLSClassifier(), PLSOLSRegressor()])
def test_the_default_passes_the_estimator_checks(estimator, check):
    check(estimator)


@both_presets
def test_pure_noise_scores_near_chance_inside_and_outside_the_fit(preset):
    rng = np.random.default_rng(0)
    inputs, labels = rng.normal(size=(60, 120)), np.arange(60) % 2
    probabilities = cross_val_predict(PLSOLSClassifier(preset), inputs, labels, method="predict_proba")
    assert 0.35 <= np.mean(probabilities.argmax(axis=1) == labels) <= 0.65
    assert log_loss(labels, probabilities) < 1.15 * np.log(2)
    for network in PLSOLSClassifier(preset).fit(inputs, labels).pool_.details()["networks"]:
        assert network["accuracy"] <= 0.7


def test_replicates_in_one_group_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    groups = np.tile(np.arange(20), 3)
    inputs, target = (
        rng.normal(size=(20, 8))[groups] + 0.01 * rng.normal(size=(60, 8)),
        rng.normal(size=20)[groups],
    )
    assert PLSOLSRegressor().fit(inputs, target).lambda_table_[-1].rmse < 0.3 * target.std()
    assert PLSOLSRegressor().fit(inputs, target, groups).lambda_table_[-1].rmse > 0.8 * target.std()


def test_the_component_count_is_that_of_the_least_press():
    rng = np.random.default_rng(1)
    factors = rng.normal(size=(60, 4))
    inputs = factors * [5, 3, 2, 1] @ rng.normal(size=(4, 25)) + 0.5 * rng.normal(size=(60, 25))
    target, folds = factors.sum(axis=1) + 0.3 * rng.normal(size=60), PredefinedSplit(np.arange(60) // 3 % 5)
    scores = [
        cross_val_score(
            PLSRegression(count), inputs, target, cv=folds, scoring="neg_mean_squared_error"
        ).sum()
        for count in range(1, 9)
    ]
    assert PLSOLSRegressor("paper").fit(inputs, target).pool_.details()["components"] == np.argmax(scores) + 1


def test_the_default_halves_the_error_of_pls_on_a_curved_response():
    inputs, target = make_friedman1(600, 6, noise=0.3, random_state=0)
    ours, linear = (
        np.std(model.fit(inputs[:120], target[:120]).predict(inputs[120:]) - target[120:])
        for model in (PLSOLSRegressor(), make_pipeline(StandardScaler(), PLSRegression(4)))
    )
    assert ours < 0.5 * linear


def test_the_default_separates_classes_that_no_pls_component_can():
    inputs, labels = make_circles(400, noise=0.08, factor=0.5, random_state=0)
    assert PLSOLSClassifier().fit(inputs[:50], labels[:50]).score(inputs[50:], labels[50:]) > 0.95


@both_presets
def test_real_classes_are_learned_from_few_rows(preset):
    inputs, labels = load_breast_cancer(return_X_y=True)
    assert PLSOLSClassifier(preset).fit(inputs[::10], labels[::10]).score(inputs, labels) > 0.9


@both_presets
def test_probabilities_of_unbalanced_classes_are_near_the_true_ones(preset):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2400, 2))
    truth = 1 / (1 + np.exp(3 - 2 * inputs[:, 0]))
    model = PLSOLSClassifier(preset).fit(inputs[:400], (rng.random(2400) < truth)[:400])
    probabilities = model.predict_proba(inputs[400:])[:, 1]
    assert probabilities.mean() == pytest.approx(truth.mean(), abs=0.025)
    assert np.abs(probabilities - truth[400:]).mean() < 0.06


@pytest.mark.parametrize("names", [["virginica", "setosa", "α"], [30, -1, 7], [3.0, 1.0, 2.0]])
def test_labels_come_back_as_given(names):
    inputs, positions = load_iris(return_X_y=True)
    labels = np.array(names)[positions]
    predicted = PLSOLSClassifier().fit(inputs[::5], labels[::5]).predict(inputs)
    assert predicted.dtype == labels.dtype
    assert np.mean(predicted == labels) > 0.9


@both_presets
def test_a_class_of_one_row_leaves_the_others_learned(preset):
    model = PLSOLSClassifier(preset).fit(INPUTS, ["odd", *LABELS[1:]])
    assert model.pool_.details()["rows_per_class"][0] == 1
    assert model.score(INPUTS[1:], LABELS[1:]) > 0.85


@both_presets
@pytest.mark.parametrize("least", [0.0, 0.01])
def test_a_positive_target_never_gets_a_negative_estimate(preset, least):
    model = PLSOLSRegressor(preset).fit(INPUTS, VALUES - VALUES.min() + least)
    assert model.predict(10 * np.random.default_rng(1).normal(size=(300, 4))).min() >= 0


@both_presets
@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_do_not_change_the_estimates(preset, unit):
    expected = PLSOLSRegressor(preset).fit(INPUTS, VALUES).predict(INPUTS)
    scaled = PLSOLSRegressor(preset).fit(INPUTS * unit, VALUES * unit).predict(INPUTS * unit)
    np.testing.assert_allclose(scaled / unit, expected, atol=1e-3)


@both_presets
def test_a_constant_target_is_returned(preset):
    np.testing.assert_allclose(PLSOLSRegressor(preset).fit(INPUTS, np.full(24, 0.1)).predict(INPUTS + 1), 0.1)


def test_more_components_than_the_rank_give_the_rank():
    model = PLSOLSRegressor("paper", components=7).fit(np.hstack([INPUTS[:, :2]] * 4), VALUES)
    assert model.pool_.details()["components"] == 2


def test_lambda_runs_from_one_network_to_the_papers_three():
    for tradeoff, size in ((0, 1), (None, 3)):
        table = PLSOLSClassifier("paper", tradeoff).fit(INPUTS, LABELS).lambda_table_
        assert [(row.size, row.complexity) for row in table if row.selected] == [(size, size)]


@pytest.mark.parametrize(
    ("model", "inputs", "target", "message"),
    [
        (PLSOLSClassifier(), INPUTS, ["under"] * 24, "only one class: every row is 'under'"),
        (PLSOLSClassifier(), INPUTS, np.arange(24) % 21, "21 classes, and the most is 20"),
        (PLSOLSClassifier(), INPUTS, VALUES, "text or all whole numbers"),
        (PLSOLSRegressor(), INPUTS, LABELS, "labels need classification"),
        (PLSOLSRegressor(), INPUTS[:2], VALUES[:2], "minimum of 3"),
        (PLSOLSRegressor(), np.ones((24, 2)), VALUES, "same inputs"),
        (PLSOLSRegressor(), INPUTS * 1e305, VALUES, "too large"),
        (PLSOLSRegressor(), INPUTS, VALUES * 1e305, "too large"),
        (PLSOLSRegressor(preset="best"), INPUTS, VALUES, "preset must be"),
        (PLSOLSRegressor(tradeoff=2), INPUTS, VALUES, "between 0 and 1"),
        (PLSOLSRegressor(components=0), INPUTS, VALUES, "components must be"),
        (PLSOLSRegressor(components=2.5), INPUTS, VALUES, "components must be"),
        (PLSOLSRegressor(random_state="x"), INPUTS, VALUES, "random_state must be"),
        (PLSOLSRegressor(random_state=-1), INPUTS, VALUES, "random_state must be"),
    ],
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_bad_data_or_options_are_named(model, inputs, target, message):
    with pytest.raises(FitError, match=message):
        model.fit(inputs, target)


def test_a_table_past_the_limit_is_refused():
    rows = estimators.MAX_ROWS + 1
    with pytest.raises(FitError, match="at most 250,000 rows"):
        PLSOLSRegressor().fit(np.zeros((rows, 1)), np.zeros(rows))


def test_a_table_larger_than_the_search_sample_is_learned(monkeypatch):
    monkeypatch.setitem(fitting._SEARCH_ROWS, "default", 60)
    inputs, target = make_friedman1(700, 5, random_state=0)
    model = PLSOLSRegressor().fit(inputs[:400], target[:400])
    assert model.score(inputs[400:], target[400:]) > 0.98
