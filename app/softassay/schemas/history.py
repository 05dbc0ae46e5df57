"""What a sensor has published, and the readings that fill its history."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, Json

from softassay_models.samples import Label


def shows_stop(codes: Iterable[str]) -> bool:
    """Say if these reasons show a stop. Any other beside `not_running` says that its tag is unknown."""
    return set(codes) == {"not_running"}


class LoggedReason(BaseModel, frozen=True):
    """A ground for distrust, with the tags behind it."""

    code: str
    tags: list[str]


class Logged(BaseModel, frozen=True):
    """An estimate as it was published."""

    published: datetime
    time: datetime = Field(description="The time of the newest reading behind it.")
    version: int
    value: float | Label | None
    lower: float | None
    upper: float | None
    bias: float = Field(description="The part of `value` that the bias update added.")
    quality: str
    reasons: list[LoggedReason]
    recomputed: bool = Field(description="Made from late readings; `published` is when it would have been.")


class Stretch(BaseModel, frozen=True):
    """The extremes of what was published in a short time, so that no peak is lost."""

    time: datetime = Field(description="When the first of them was published.")
    least: float | None = Field(description="The least value; null if none had a number.")
    most: float | None
    lower: float | None
    upper: float | None
    quality: Literal["good", "uncertain", "bad"] = Field(description="The worst among them.")
    version: int
    label: Json[Label] | None = Field(description="For a classifier, one of the labels that it gave.")
    recomputed_until: datetime | None = Field(description="If any was recomputed, how long the last stands.")


class Trend(BaseModel, frozen=True):
    """Stretches of `step` seconds, oldest first. One in which nothing was published is left out."""

    step: float
    points: list[Stretch]


class FedSensor(BaseModel, frozen=True):
    """A sensor in service that reads some tags of a log."""

    model: str
    line: str | None


class Fed(BaseModel, frozen=True):
    """A log that has been stored as readings."""

    readings: int
    start: datetime
    end: datetime
    tags: list[str]
    sensors: list[FedSensor]
    notes: list[str]
