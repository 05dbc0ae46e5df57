"""What an engineer asks about a change of tags and about further assays, and the plans that come back."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, FiniteFloat, model_validator

from softassay.schemas.alignment import Formula
from softassay.signals.durations import Duration
from softassay.signals.lines import LineName
from softassay.signals.values import Value

# The search tries every combination of some values of each, and nobody moves more by hand.
MOST_LEVERS = 4
MOST_PLANNED = 50

_Bound = Annotated[float, Field(ge=-1e100, le=1e100)]  # the distance between two such is finite
Count = Annotated[int, Field(ge=1, le=MOST_PLANNED, description="How many assays to plan.")]


class Lever(BaseModel, frozen=True, extra="forbid"):
    """A tag that an operator can move, between these bounds."""

    low: _Bound
    high: _Bound
    direction: Literal["lowers", "raises"] = Field(
        description="What more of the tag is known to do to the target. More carbon `lowers` dioxin."
    )

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low >= self.high:
            raise ValueError("The lowest value must be under the highest")
        return self

    @property
    def sign(self) -> int:
        """The sign of the target's change as the tag rises."""
        return -1 if self.direction == "lowers" else 1


Levers = Annotated[dict[str, Lever], Field(max_length=MOST_LEVERS)]


class Question(BaseModel, frozen=True, extra="forbid"):
    """Where a change starts from."""

    inputs: dict[str, Value] | None = Field(
        None, description="Values like a training row's, to start from in place of the live window."
    )
    levers: Levers | None = Field(None, description="By default those in the model's settings.")
    line: LineName = Field("", description="For a model with lines, which one.")
    curves: bool = Field(False, description="Also trace the estimate along each of the first changed tags.")


class WhatIfRequest(Question, frozen=True):
    """Hold some tags at other values for a whole window."""

    set: dict[str, Value] = Field(min_length=1)


class AdviceRequest(Question, frozen=True):
    """Find the least change of the levers that brings the upper bound under the limit."""

    spare: str | None = Field(None, description="Find instead the least of this lever that keeps it there.")
    limit: FiniteFloat | None = Field(None, description="By default the model's own.")


class FirstPlanRequest(BaseModel, frozen=True, extra="forbid"):
    """Plan assays from a dataset alone."""

    count: Count = 5
    window: Duration | None = Field(
        None, gt=0, description="How long an assay is sampled, such as `6h`. Without it, rows are picked."
    )
    running: Formula | None = Field(None, description="When the plant runs, such as `steam_flow > 20`.")
    tag: list[str] = Field([], description="The tags that may matter. By default all.")
    time: str | None = Field(None, description="The log's time column, if it has several.")
    line: str | None = Field(None, description="For a log of several lines, the column that names them.")
    on_line: LineName = Field("", description="Which of those lines to plan for.")
    scatter: bool = Field(False, description="Also give the windows' values of some tags, for a plot.")


class Condition(BaseModel, frozen=True):
    """A range of a tag's window mean, in which a null is an open end; or the text that it `equals`."""

    tag: str
    unit: str | None = None
    low: float | None = None
    high: float | None = None
    equals: str | None = None


class PlannedAssay(BaseModel, frozen=True):
    """A window of the past whose conditions are worth an assay."""

    start: datetime | None
    end: datetime | None
    row: int | None = Field(description="Where rows of a table were picked: which, counting from 1.")
    inputs: dict[str, float | str | None]
    gain: float = Field(description="The share of the variance that it removes, after those above.")
    description: str
    conditions: list[Condition] = Field(description="The state to wait for.")
    share: float = Field(description="The share of the running time that the plant spent in that state.")
    assays: int = Field(description="How many assays have been taken in that state.")
    now: bool | None = Field(None, description="Whether the plant is in it now. Null without live readings.")


class Scatter(BaseModel, frozen=True):
    """One tag's value in each window that was looked at, in each assay, and in the live window."""

    tag: str
    unit: str | None
    running: list[float | str | None]
    assayed: list[float | str | None]
    now: float | str | None = None


class PresentWindow(BaseModel, frozen=True):
    """What an assay would be worth if the plant stayed as it is in the live window."""

    gain: float
    better_than: float = Field(description="The share of the running time in which it would be worth less.")
    worth_it: bool
    message: str


class AssayPlan(BaseModel, frozen=True):
    """The assays to buy, the best first."""

    items: list[PlannedAssay]
    dataset: str | None = Field(description="Where the windows come from. Null for the stored readings.")
    windows: int = Field(description="How many stand for the plant's running.")
    assays: int = Field(description="How many assays were allowed for.")
    notes: list[str]
    now: PresentWindow | None = Field(None, description="Null without a live window.")
    scatter: list[Scatter] = []
