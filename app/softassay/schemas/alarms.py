"""Alarms: their settings, their events, and the webhook that passes them on."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, FiniteFloat

from softassay.signals.durations import Duration

AlarmKind = Literal["limit", "warning", "quality", "drift", "held_assay"]


class AlarmSettings(BaseModel, frozen=True, extra="forbid"):
    """When a model's alarms are raised, and when they end."""

    warning: FiniteFloat | None = Field(
        None, description="A level for an early alarm, in the estimate's unit."
    )
    deadband: FiniteFloat | None = Field(
        None,
        ge=0,
        description="How far under its level the estimate ends an alarm. By default 5% of the level.",
    )
    delay: Duration = Field(0.0, description="How long the estimate must be over a level to raise its alarm.")
    quality_delay: Duration = Field(60.0, description="How long the quality must be lost to raise its alarm.")
    off: list[AlarmKind] = Field([], max_length=5, description="The alarms that are never raised.")


class Acknowledgement(BaseModel, frozen=True):
    """Who has seen an alarm."""

    time: datetime
    by: str
    note: str | None


class AlarmEvent(BaseModel, frozen=True, from_attributes=True):
    """One alarm, from its start to its end."""

    id: int
    model: str
    line: str | None
    kind: AlarmKind
    start: datetime = Field(description="When its condition began.")
    raised: datetime = Field(description="When the delay had passed.")
    end: datetime | None = Field(description="Null while it lasts.")
    ended_by: Literal["return", "stop", "switched_off", "out_of_service"] | None
    version: int = Field(description="The version that gave the peak, or else that saw the start.")
    level: float | None = Field(description="What was passed. For a classifier, a probability of 0.5.")
    peak: float | None = Field(description="The highest estimate; for a classifier, the highest probability.")
    peak_time: datetime | None
    unit: str | None
    tags: list[str] = Field(description="Those that raised the peak most, or that `reasons` named.")
    reasons: list[str] = Field(description="The reason codes at the peak, or all that lowered the quality.")
    acknowledged: Acknowledgement | None


class Webhook(BaseModel, frozen=True):
    """Where alarms are sent, and how that is going."""

    url: str | None = Field(description="Null if there is no webhook.")
    waiting: int = Field(0, description="The messages that have yet to be delivered.")
    given_up: int = Field(0, description="The messages that could not be delivered in three days.")
    last_delivered: datetime | None = None
    last_error: str | None = Field(None, description="Why the latest attempt failed, if it did.")
    secret: str | None = Field(None, description="Signs the messages. It is shown only when it is made.")
