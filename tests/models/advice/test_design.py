from itertools import islice

import numpy as np
import pytest

from softassay_models.advice import design
from softassay_models.advice.design import Design
from softassay_models.advice.states import state_around, within
from softassay_models.samples import Tag

TAGS = (Tag("load"), Tag("carbon"), Tag("noise"))


def first(made, count, is_open, clashes=None):
    return list(islice(made.picks(is_open, clashes or (lambda _: is_open & False)), count))


def test_each_pick_is_the_best_by_a_dense_solve_and_removes_its_gain():
    values = np.random.default_rng(0).normal(size=(46, 3))
    made = Design(TAGS, values[:40], values[40:], np.ones(3))
    features = made._features(values)
    prior = design._prior(features, features)

    def variance(assays):
        system = prior[np.ix_(assays, assays)] + design._NOISE * np.eye(len(assays))
        return np.trace(prior[:40, :40] - prior[:40, assays] @ np.linalg.solve(system, prior[assays, :40]))

    bought = list(range(40, 46))
    today = variance(bought)
    assert made.gains(values[:40]) == pytest.approx([1 - variance([*bought, at]) / today for at in range(40)])
    for pick in first(made, 4, np.ones(40, bool)):
        after = {at: variance([*bought, at]) for at in range(40) if at not in bought}
        assert pick.window == min(after, key=after.get)
        assert pick.gain == pytest.approx((variance(bought) - after[pick.window]) / today)
        bought.append(pick.window)


def test_a_mode_that_was_never_assayed_comes_first_and_is_named():
    random = np.random.default_rng(1)
    values = random.normal(size=(320, 3)) + np.array([40, 9, 0])
    values[:45, 0] -= 12
    pick = first(Design(TAGS, values[:300], values[300:], np.ones(3)), 1, np.ones(300, bool))[0]
    state = state_around(TAGS, values[:300], pick.window, pick.likeness, np.ones(3))
    inside = within(state, values)
    assert inside[pick.window]
    assert inside[:45].sum() >= 9
    assert not inside[45:].any()


def test_a_wild_value_draws_no_more_than_the_usual_extreme():
    values = np.random.default_rng(2).normal(size=(400, 3))
    values[7, 2] = 1e6
    gains = Design(TAGS, values[:380], values[380:], np.ones(3)).gains(values[:380])
    assert gains[7] < 2 * np.quantile(gains, 0.95)


def test_closed_and_clashing_windows_are_passed_over():
    values = np.random.default_rng(3).normal(size=(30, 3))
    is_open = np.arange(30) >= 10
    picks = first(
        Design(TAGS, values, values[:0], np.ones(3)), 30, is_open, lambda at: np.arange(30) // 5 == at // 5
    )
    assert sorted(each.window // 5 for each in picks) == [2, 3, 4, 5]


@pytest.mark.parametrize("seed", range(8))
def test_a_pick_is_in_its_own_state_whatever_the_tags_are_like(seed):
    random = np.random.default_rng(seed)
    tags = (Tag("tiny"), Tag("switch"), Tag("fuel", None, ("dry", "wet")), Tag("still"), Tag("gappy"))
    columns = [
        1e9 + random.lognormal(size=60) * 10.0 ** random.integers(-4, 6),
        random.random(60) < 0.1,
        random.integers(0, 2, 60),
        np.full(60, 3.3),
        np.where(random.random(60) < 0.3, np.nan, random.normal(size=60) * 1e-7),
    ]
    values = np.column_stack(columns)
    for pick in first(Design(tags, values, values[: seed % 3], np.ones(5)), 10, np.ones(60, bool)):
        state = state_around(tags, values, pick.window, pick.likeness, np.ones(5))
        assert 1 <= len({each.tag for each in state}) == len(state) <= 3
        assert within(state, values)[pick.window]
        assert 0 < pick.gain < 1
