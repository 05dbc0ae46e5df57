import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from softassay_models.numerics import folds

numbers = st.lists(st.tuples(st.integers(0, 15), st.integers(0, 15)), min_size=1, max_size=30).map(np.array)
quick = settings(derandomize=True, max_examples=60, deadline=None)


def test_identical_rows_are_one_unit_whatever_their_gaps_and_zeros():
    inputs = np.array([[5.0, np.nan], [0.0, 1.0], [5.0, -np.nan], [-0.0, 1.0], [5.0, 1.0]])
    assert folds.units(inputs).tolist() == [0, 1, 0, 1, 2]


@quick
@given(numbers)
def test_units_are_the_connected_components_of_twins_and_groups(pairs):
    value, group = pairs.T
    linked = (value[:, None] == value) | (group[:, None] == group)
    assert folds.units(value[:, None] * 1.0, group).tolist() == connected_components(linked)[1].tolist()


@quick
@given(numbers, st.integers(2, 6))
def test_every_scheme_keeps_units_whole_and_leaves_no_fold_empty(pairs, count):
    unit, classes = pairs[:, 0] ** 2 // 40, pairs[:, 1] % 3
    for fold in (
        folds.stratified(unit, np.zeros_like(unit), count),
        folds.stratified(unit, classes, count),
        folds.contiguous(unit, count),
        folds.interleaved(unit, count),
    ):
        assert len(set(zip(unit, fold, strict=True))) == len(set(unit))
        assert set(fold) == set(range(min(count, len(set(unit)))))


def test_stratified_folds_share_out_a_rare_class():
    classes = np.array(["low"] * 45 + ["high"] * 5)
    fold = folds.stratified(np.arange(50), classes, 5)
    assert sorted(fold[45:]) == [0, 1, 2, 3, 4]
    assert np.bincount(fold).tolist() == [10] * 5


def test_ordered_folds_follow_the_rows():
    assert folds.contiguous(np.arange(6), 3).tolist() == [0, 0, 1, 1, 2, 2]
    assert folds.interleaved(np.arange(8), 2, blocks=2).tolist() == [0, 0, 1, 1, 0, 0, 1, 1]


def test_splits_pair_each_fold_with_the_other_rows():
    pairs = folds.splits(np.array([1, 0, 1]))
    assert [(train.tolist(), test.tolist()) for train, test in pairs] == [([0, 2], [1]), ([1], [0, 2])]
