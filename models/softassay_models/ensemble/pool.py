"""What every method's fit leaves behind: candidate ensembles, any of which can predict without a refit."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from softassay_models.arrays import Matrix


@dataclass(frozen=True)
class Member:
    """One model in an ensemble. `rmse` is its own held-out error; `details` holds JSON values."""

    name: str
    weight: float
    rmse: float
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Candidate:
    """An ensemble that the λ table may choose, with the error on which it was selected."""

    rmse: float
    complexity: int
    members: tuple[Member, ...]


class Predictor(Protocol):
    """One ensemble, laid out for speed. It needs numpy alone."""

    def predict(self, inputs: Matrix) -> Matrix:
        """Map finite inputs (rows × columns) to estimates (rows) or probabilities (rows × classes)."""


class Pool(Protocol):
    """A frozen dataclass of arrays, JSON values, tuples and other such dataclasses, so it can be stored."""

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """The rows of the λ table, by growing size."""

    def predictor(self, candidate: int) -> Predictor:
        """Lay out the candidate at this position."""

    def details(self) -> dict[str, Any]:
        """Describe the fit in JSON values."""
