"""The λ table: the trade-off between error and complexity that picks the final ensemble (Eq. 20, 21)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softassay_models.arrays import Vector
from softassay_models.ensemble.pool import Candidate, Member
from softassay_models.errors import FitError


@dataclass(frozen=True)
class LambdaRow:
    """One candidate ensemble, scored for one λ."""

    size: int
    rmse: float
    complexity: int
    xi: float
    selected: bool
    members: tuple[Member, ...]


def xi(candidates: Sequence[Candidate], tradeoff: float) -> Vector:
    """Return λ · (share of the summed RMSE) + (1 − λ) · (share of the summed complexity) (Eq. 20)."""
    if not 0 <= tradeoff <= 1:
        raise FitError(f"λ must lie between 0 and 1, not {tradeoff}.")
    errors = _shares([candidate.rmse for candidate in candidates])
    complexities = _shares([candidate.complexity for candidate in candidates])
    return tradeoff * errors + (1 - tradeoff) * complexities


def choose(candidates: Sequence[Candidate], tradeoff: float) -> int:
    """Return the position of the candidate with the least ξ (Eq. 21); the first wins a tie."""
    return int(np.argmin(xi(candidates, tradeoff)))


def lambda_table(candidates: Sequence[Candidate], tradeoff: float) -> list[LambdaRow]:
    """Score every candidate for this λ and mark the winner."""
    winner = choose(candidates, tradeoff)
    return [
        LambdaRow(len(each.members), each.rmse, each.complexity, float(score), at == winner, each.members)
        for at, (each, score) in enumerate(zip(candidates, xi(candidates, tradeoff), strict=True))
    ]


def _shares(values: Sequence[float]) -> Vector:
    return np.array(values, dtype=np.float64) / (sum(values) or 1.0)
