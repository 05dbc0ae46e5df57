"""Views of a dataset, as the API gives them."""

from datetime import datetime

from pydantic import BaseModel, Field


class Rows(BaseModel, frozen=True):
    """Some of `total` rows."""

    rows: list[dict[str, float | datetime | str | None]]
    total: int
    offset: int
    limit: int


class Series(BaseModel, frozen=True):
    """A number column for a plot. Null is a gap."""

    column: str
    unit: str | None
    time: str | None = Field(
        description="The column that `x` comes from; without one, `x` counts rows from 1."
    )
    total: int = Field(description="The number of points before thinning.")
    x: list[datetime] | list[int]
    y: list[float | None]
