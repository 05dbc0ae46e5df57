"""An estimate, and the reasons that lower its quality."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, Self

from softassay_models.samples import Label

Quality = Literal["good", "uncertain", "bad"]
Side = Literal["below", "above", "cannot_tell"]

# Each reason's message, and the best quality that an estimate with that reason can have.
REASONS: dict[str, tuple[Quality, str]] = {
    "missing": ("uncertain", "No usable value came for these tags."),
    "unseen_category": ("uncertain", "These tags have a category that the model never saw."),
    "outside_limits": ("uncertain", "These tags are outside their engineering limits and were set aside."),
    "stale": ("uncertain", "These tags have stopped reporting."),
    "frozen": ("uncertain", "These tags have stopped moving and were set aside."),
    "too_much_missing": ("bad", "The estimate depends too much on tags that have no usable value."),
    "outside_envelope": ("uncertain", "These tags put the plant outside the conditions of the assays."),
    "far_outside_envelope": ("bad", "These tags are too far from the conditions of the assays."),
    "no_skill": ("uncertain", "On held-out assays the model did not clearly beat a constant guess."),
    "no_interval": ("good", "There were too few assays for an interval at this level."),
    "partial_window": ("uncertain", "The readings cover only part of the model's window."),
    "warming_up": ("bad", "The readings do not yet cover enough of the model's window."),
    "not_running": ("bad", "The plant's running condition is not met."),
    "no_readings": ("bad", "No recent readings have arrived."),
}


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

    @classmethod
    def of(cls, *rows: Estimate) -> Self:
        """Turn rows into columns."""
        return cls._make([getattr(row, name) for row in rows] for name in cls._fields)

    def rows(self) -> list[Estimate]:
        """Turn columns into rows."""
        return list(map(Estimate, *self))


def reason(code: str, tags: Iterable[str] = ()) -> Reason:
    """Build one of `REASONS`."""
    return Reason(code, tuple(tags), REASONS[code][1])


def quality_of(reasons: Iterable[Reason]) -> Quality:
    """Return the worst quality that any of the reasons allows."""
    allowed = {REASONS[each.code][0] for each in reasons}
    return "bad" if "bad" in allowed else "uncertain" if "uncertain" in allowed else "good"


def side_of(limit: float, lower: float | None, upper: float | None, quality: Quality) -> Side:
    """Place an interval against the limit. Only a good estimate can say "below"."""
    if lower is not None and lower > limit:
        return "above"
    return "below" if quality == "good" and upper is not None and upper <= limit else "cannot_tell"


def side_by_probability(over: float | None, level: float, quality: Quality) -> Side:
    """Place a classifier's answer against the limit, if it is at least `level` sure."""
    if over is None:
        return "cannot_tell"
    if over >= level:
        return "above"
    return "below" if quality == "good" and 1 - over >= level else "cannot_tell"
