"""Emission accounts: what they are summed from, and how they are shown."""

from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from softassay.schemas.pages import Page

PeriodKind = Literal["hour", "day", "month", "year"]
FlowUnit = Literal["m3/h", "m3/min", "m3/s", "1000 m3/h"]
CUBIC_METRES_A_SECOND: dict[FlowUnit, float] = {
    "m3/h": 1 / 3600,
    "m3/min": 1 / 60,
    "m3/s": 1.0,
    "1000 m3/h": 1000 / 3600,
}
# Every zone's hours and days are made of whole quarters of an hour.
QUARTER = 900
Span = tuple[int, int]


class FlueGasFlow(BaseModel, frozen=True, extra="forbid"):
    """The tag that turns a concentration into a mass. Both must be at the same reference conditions."""

    tag: str = Field(min_length=1, max_length=500)
    unit: FlowUnit


class Sums(NamedTuple):
    """Seconds in each state, and integrals over time of the estimate and of its bounds.

    `covered` time has an estimate. Of that, `valued` has a number, `bounded` an interval, `metered` a flow
    and `judged` a limit. The `volume` is that of the metered time in cubic metres, and a `mass` is in the
    estimate's unit times those.
    """

    running: float
    stopped: float
    covered: float
    good: float
    recomputed: float
    valued: float
    bounded: float
    metered: float
    judged: float
    over: float
    maybe_over: float
    area: float
    area_lower: float
    area_upper: float
    volume: float
    mass: float
    mass_lower: float
    mass_upper: float


class Book(BaseModel, frozen=True):
    """How far a sensor's accounts have followed the store, and the spans that are still to be worked out.

    `last_reading` is None until the readings that were there before the sensor have been looked at.
    `standing` is the time to come in which the latest estimate still counts.
    """

    last_reading: int | None = None
    last_estimate: int = 0
    standing: tuple[float, float] | None = None
    flow: FlueGasFlow | None = None
    to_recompute: list[Span] = []
    to_sum: list[Span] = []


class PeriodAccount(BaseModel, frozen=True):
    """One hour, day, month or year. What is not known is null, and is never counted as zero."""

    start: datetime
    end: datetime
    mean: float | None = Field(description="The time-weighted mean of the estimates over `covered_hours`.")
    lower: float | None = Field(description="The mean of their lower bounds: errors are taken to persist.")
    upper: float | None
    unit: str | None
    mass: float | None = Field(description="What was emitted in `mass_hours`; null without a flow.")
    mass_lower: float | None
    mass_upper: float | None
    mass_unit: str | None
    mass_hours: float = Field(description="The time that has both an estimate and a flow.")
    hours: float = Field(description="Its length so far: the sum of covered, stopped and uncovered hours.")
    covered_hours: float = Field(description="The time that has an estimate.")
    stopped_hours: float = Field(description="The time in which the running condition was known to be false.")
    uncovered_hours: float = Field(description="The time in which the plant ran, or may have, unestimated.")
    running_hours: float = Field(description="The time in which the plant is known to have run.")
    coverage: float | None = Field(description="The covered share of the time that was not a stop.")
    good_share: float | None = Field(description="The `good` share of the time that was not a stop.")
    hours_over_limit: float | None = Field(description="Null without a limit, or without an estimate.")
    hours_maybe_over_limit: float | None = Field(description="The covered time that was not `below` it.")
    recomputed: bool = Field(description="Whether any of it comes from readings that were sent afterwards.")
    recomputed_hours: float
    versions: list[int]
    pending: bool = Field(description="Readings are still being worked in, so the figures may change.")


class Accounts(Page[PeriodAccount], frozen=True):
    """A page of periods, oldest first."""

    timezone: str
    overall: PeriodAccount | None = Field(description="All periods together, also those of other pages.")


class Cartridge(BaseModel, frozen=True):
    """What a long-term sampler has collected so far, by the estimates."""

    start: datetime = Field(description="The start of the quarter of an hour in which it went in.")
    end: datetime
    mean: float | None
    lower: float | None
    upper: float | None
    unit: str | None
    weighted_by: Literal["flow", "time"]
    coverage: float | None = Field(description="The share of the time outside stops that the mean is over.")
    good_share: float | None
    limit: float | None
    limit_status: Literal["below", "above", "cannot_tell"] | None
    recomputed: bool
    pending: bool
