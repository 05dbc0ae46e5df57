import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, confusion_matrix

from softassay_models.validation.metrics import measure
from softassay_models.validation.skill import lack_of_skill


def verdict(target, value, unit=None):
    baseline = np.full_like(value, target.mean()) if value.ndim == 1 else np.eye(2)[np.zeros(len(value), int)]
    return lack_of_skill(target, value, baseline, np.arange(len(target)) if unit is None else unit)


def lucky_pair():
    """Ten pairs with a rank correlation of 0.64, which chance gives one time in forty."""
    target = np.arange(10.0)
    return target, 4.5 + 0.6 * (np.array([3, 0, 5, 1, 7, 2, 4, 9, 8, 6]) - 4.5)


def test_a_small_lead_is_no_skill_however_many_rows_show_it():
    signal, noise = np.random.default_rng(0).normal(size=(2, 20_000))
    assert "not clearly better" in verdict(0.2 * signal + noise, 0.2 * signal)
    assert verdict(0.5 * signal + noise, 0.5 * signal) is None


def test_a_lead_in_few_rows_could_be_chance_and_replicates_do_not_change_that():
    target, value = lucky_pair()
    assert "could be chance" in verdict(target, value)
    assert "could be chance" in verdict(np.tile(target, 5), np.tile(value, 5), np.tile(np.arange(10), 5))


def test_one_huge_assay_is_no_evidence():
    target, value = np.random.default_rng(0).normal(size=(2, 40))
    target[0] = value[0] = 100
    assert "could be chance" in verdict(target, value)


def test_beating_a_poor_held_out_mean_is_not_enough():
    target = np.arange(50.0)
    assert "not clearly better" in lack_of_skill(target, target + 15, target[::-1], np.arange(50))


@pytest.mark.parametrize(("found", "skill"), [(0, False), (1, False), (7, True)])
def test_a_classifier_must_find_the_rare_label(found, skill):
    target = (np.arange(100) < 10) * 1.0
    assert (verdict(target, np.eye(2)[(np.arange(100) < found) * 1]) is None) == skill


def test_label_scores_match_scikit_learn():
    rng = np.random.default_rng(0)
    target, probabilities = rng.choice(3, 50, p=[0.6, 0.3, 0.1]), rng.random((50, 3))
    scores, given = measure(target * 1.0, probabilities), probabilities.argmax(axis=1)
    assert scores.accuracy == np.mean(target == given)
    assert scores.balanced_accuracy == pytest.approx(balanced_accuracy_score(target, given))
    np.testing.assert_array_equal(scores.confusion, confusion_matrix(target, given))


def test_a_classifier_that_only_knows_the_season_has_no_skill():
    rows = np.arange(10, 130)
    results = (np.arange(130) // 20 % 2) * 1.0
    majority, in_order = np.eye(2)[np.zeros(120, int)], (results, rows - 1)

    def reason(labels):
        return lack_of_skill(results[rows], np.eye(2)[labels.astype(int)], majority, rows, in_order)

    assert "no more than the earlier assays" in reason(results[rows - 2])
    assert reason(results[rows]) is None
