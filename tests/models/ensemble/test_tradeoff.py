import pytest

from softassay_models.ensemble.pool import Candidate, Member
from softassay_models.ensemble.tradeoff import choose, lambda_table, xi
from softassay_models.errors import FitError

MEMBER = Member("a", 0.5, 1.0)
# Shares of the error: 0.5, 0.3, 0.2. Shares of the complexity: 0.1, 0.2, 0.7.
CANDIDATES = [
    Candidate(5.0, 4, (MEMBER,) * 2),
    Candidate(3.0, 8, (MEMBER,) * 3),
    Candidate(2.0, 28, (MEMBER,) * 4),
]


@pytest.mark.parametrize(
    ("tradeoff", "expected", "winner"),
    [
        (0, [0.1, 0.2, 0.7], 0),
        (0.25, [0.2, 0.225, 0.575], 0),
        (0.5, [0.3, 0.25, 0.45], 1),
        (1, [0.5, 0.3, 0.2], 2),
    ],
)
def test_xi_matches_arithmetic_on_paper(tradeoff, expected, winner):
    assert xi(CANDIDATES, tradeoff) == pytest.approx(expected)
    assert choose(CANDIDATES, tradeoff) == winner


def test_the_table_marks_the_least_xi():
    rows = [(row.size, row.rmse, row.complexity, row.selected) for row in lambda_table(CANDIDATES, 0.5)]
    assert rows == [(2, 5.0, 4, False), (3, 3.0, 8, True), (4, 2.0, 28, False)]


def test_perfect_candidates_tie_and_the_smallest_wins():
    perfect = [Candidate(0.0, 4, ()), Candidate(0.0, 6, ())]
    assert xi(perfect, 1).tolist() == [0, 0]
    assert choose(perfect, 1) == 0


@pytest.mark.parametrize("tradeoff", [-0.1, 1.1, float("nan")])
def test_a_lambda_outside_the_unit_interval_is_refused(tradeoff):
    with pytest.raises(FitError, match="between 0 and 1"):
        xi(CANDIDATES, tradeoff)
