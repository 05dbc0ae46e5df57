"""An estimate, alone or as columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, Self

from softassay.schemas.history import shows_stop
from softassay_models.samples import Label

Quality = Literal["good", "uncertain", "bad"]
Side = Literal["below", "above", "cannot_tell"]


@dataclass(frozen=True, slots=True)
class Reason:
    """One ground for distrust, with the tags behind it."""

    code: str
    tags: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class Contributions:
    """The estimate for an average assay, and how far each tag moves it from there."""

    baseline: float
    tags: dict[str, float]


# Not frozen: a frozen dataclass takes five times as long to build, and a batch builds one per row.
@dataclass
class Estimate:
    """A bad estimate has no value. `limit_status` is set where the version has a limit."""

    model: str
    version: int
    value: float | Label | None
    unit: str | None
    lower: float | None
    upper: float | None
    quality: Quality
    reasons: tuple[Reason, ...]
    time: datetime
    limit: float | None = None
    limit_status: Side | None = None
    probabilities: dict[str, float] | None = None
    contributions: Contributions | None = None
    line: str | None = None

    @property
    def is_stop(self) -> bool:
        """Whether the plant is known to stand."""
        return shows_stop([each.code for each in self.reasons])


class Estimates(NamedTuple):
    """Many rows' estimates as columns, one for each field of `Estimate`."""

    model: Sequence[str]
    version: Sequence[int]
    value: Sequence[float | Label | None]
    unit: Sequence[str | None]
    lower: Sequence[float | None]
    upper: Sequence[float | None]
    quality: Sequence[Quality]
    reasons: Sequence[tuple[Reason, ...]]
    time: Sequence[datetime]
    limit: Sequence[float | None]
    limit_status: Sequence[Side | None]
    probabilities: Sequence[dict[str, float] | None]
    contributions: Sequence[Contributions | None]
    line: Sequence[str | None]

    @classmethod
    def of(cls, *rows: Estimate) -> Self:
        """Turn rows into columns."""
        return cls._make([getattr(row, name) for row in rows] for name in cls._fields)

    def rows(self) -> list[Estimate]:
        """Turn columns into rows."""
        return list(map(Estimate, *self))
