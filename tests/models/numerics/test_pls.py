import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import KFold, cross_val_predict

from softassay_models.numerics.pls import choose_components, fit_pls, press


def problem(rows, columns, targets):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(rows, columns)) * rng.uniform(0.5, 3, columns) + 10
    return inputs, inputs[:, :3] @ rng.normal(size=(3, targets)) + rng.normal(size=(rows, targets))


def reference(count):
    return PLSRegression(count, scale=False, tol=1e-24, max_iter=5000)


@pytest.mark.parametrize("shape", [(50, 8, 1), (20, 60, 1), (40, 9, 3)])
def test_one_fit_matches_scikit_learn_at_every_count(shape):
    inputs, targets = problem(*shape)
    pls = fit_pls(inputs, targets, 6)
    for count in range(1, 7):
        expected = reference(count).fit(inputs, targets)
        np.testing.assert_allclose(pls.predict(inputs + 1, count), expected.predict(inputs + 1), atol=1e-7)
        scores = expected.transform(inputs)
        np.testing.assert_allclose(abs(pls.scores(inputs, count)), abs(scores), atol=1e-7)
        np.testing.assert_allclose(pls.score_spread[:count], scores.std(axis=0))


def test_press_matches_real_refits():
    inputs, targets = problem(40, 9, 2)
    folds = list(KFold(4).split(inputs))
    expected = [
        ((cross_val_predict(reference(count), inputs, targets, cv=folds) - targets) ** 2).sum()
        for count in range(1, 8)
    ]
    np.testing.assert_allclose(press(inputs, targets, folds, 7), expected)
    assert choose_components(inputs, targets, folds, 7) == np.argmin(expected) + 1


def test_extraction_stops_at_the_rank_with_the_least_squares_fit():
    base, targets = problem(30, 3, 1)
    inputs = np.column_stack([base, base @ [1, 2, 3], base[:, 0], np.full(30, 0.1)])
    pls = fit_pls(inputs, targets, 6)
    design = np.column_stack([base, np.ones(30)])
    assert pls.components == 3
    np.testing.assert_allclose(pls.predict(inputs), design @ np.linalg.lstsq(design, targets)[0])


def test_constant_inputs_or_targets_give_no_components_and_the_mean():
    inputs, targets = problem(30, 4, 1)
    assert fit_pls(inputs, np.full(30, 0.1), 3).components == 0
    pls = fit_pls(np.full((30, 4), 0.1), targets, 3)
    assert pls.components == 0
    np.testing.assert_allclose(pls.predict(inputs), targets.mean())
