from itertools import combinations

import numpy as np
import pytest

from softassay_models.amlsen import selection
from softassay_models.amlsen.selection import best_subset, best_subsets

KINDS = ["independent", "shared", "path", "twins"]


def errors_of(kind, count, seed=0):
    rng = np.random.default_rng(seed)
    own, common = rng.normal(size=(2, 25, count))
    return {
        "independent": own * rng.uniform(0.5, 2, count),
        "shared": common[:, :1] + 0.3 * own + rng.normal(0, 0.2, count),
        "path": common[:, :1] + 0.1 * own.cumsum(axis=1),
        "twins": own[:, rng.integers(0, max(1, count // 2), count)],
    }[kind]


def fused_error(errors, subsets):
    """The squared errors of subsets of one size, straight from Eq. 12 and 13."""
    subsets = np.array(list(subsets))
    weights = 1 / errors.var(axis=0)[subsets]
    return np.square((errors[:, subsets] * weights).sum(axis=2) / weights.sum(axis=1)).sum(axis=0)


def brute_force(errors, size):
    return fused_error(errors, combinations(range(errors.shape[1]), size)).min()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [1, 2, 3, 4, 7, 12])
@pytest.mark.parametrize("leaves", [4, 1 << 16], ids=["bounded", "enumerated"])
def test_selection_equals_brute_force(kind, count, leaves, monkeypatch):
    monkeypatch.setattr(selection, "_LEAVES_AT_ONCE", leaves)
    for seed in range(3):
        errors = errors_of(kind, count, seed)
        least = [brute_force(errors, size) for size in range(1, count + 1)]
        subsets = best_subsets(errors)
        assert [len(set(subset)) for subset in subsets] == list(range(1, count + 1))
        assert [fused_error(errors, [subset])[0] for subset in subsets] == pytest.approx(least)
        assert fused_error(errors, [best_subset(errors)])[0] == pytest.approx(min(least[1:] or least))


def test_thirty_candidates_are_exact_at_every_size_that_brute_force_can_reach():
    errors = errors_of("shared", 30)
    subsets = best_subsets(errors)
    for size in (1, 2, 3, 4, 27, 28, 29):
        assert fused_error(errors, [subsets[size - 1]])[0] == pytest.approx(brute_force(errors, size))


def test_two_poor_members_whose_errors_cancel_are_found():
    errors = errors_of("shared", 22)
    errors[:, 5] *= 50
    errors[:, 17] = -errors[:, 5]
    assert best_subset(errors).tolist() == [5, 17]
