"""The log of published estimates, thinned for a plot."""

from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field, Json

from softassay.samples.durations import moment
from softassay.store.live_schema import estimates
from softassay_models.samples import Label

_QUALITIES: tuple[Literal["good", "uncertain", "bad"], ...] = ("good", "uncertain", "bad")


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


def trend(connection: sa.Connection, model: str, start: float, end: float, points: int) -> Trend:
    """Summarise a period in at most `points` stretches."""
    step, log = max((end - start) / (points - 1), 1.0), estimates.c
    rank = sa.case({quality: rank for rank, quality in enumerate(_QUALITIES)}, value=log.quality)
    query = (
        sa.select(
            sa.cast((log.published - start) / step, sa.Integer).label("stretch"),
            sa.func.min(log.published).label("first"),
            sa.func.min(log.value).label("least"),
            sa.func.max(log.value).label("most"),
            sa.func.min(log.lower).label("lower"),
            sa.func.max(log.upper).label("upper"),
            sa.func.min(sa.cast(log.label, sa.Text)).label("label"),  # "over" comes before "under"
            sa.func.max(rank).label("worst"),
            sa.func.max(log.version).label("version"),
        )
        .where(log.model == model, log.published.between(start, end))
        .group_by("stretch")
        .order_by("stretch")
    )
    stretches = [
        Stretch.model_validate({**row._mapping, "time": moment(row.first), "quality": _QUALITIES[row.worst]})
        for row in connection.execute(query)
    ]
    return Trend(step=step, points=stretches)
