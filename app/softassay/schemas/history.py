"""What a sensor has published."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, Json

from softassay_models.samples import Label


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


class Trend(BaseModel, frozen=True):
    """Stretches of `step` seconds, oldest first. One in which nothing was published is left out."""

    step: float
    points: list[Stretch]
