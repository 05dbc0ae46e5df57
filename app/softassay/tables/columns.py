"""What is known about a table's columns. Serving imports this, so it stays free of polars."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

Kind = Literal["number", "category", "time"]


class Column(BaseModel, frozen=True):
    """A column's kind and its summary statistics."""

    name: str
    kind: Kind
    unit: str | None = None
    missing: int = 0
    min: float | datetime | None = None
    max: float | datetime | None = None
    mean: float | None = None
    gaps: dict[str, int] = Field(default_factory=dict, description="Status texts read as gaps, with counts.")
    censored: int = Field(default=0, description="Cells such as `<0.002`, which are kept as numbers.")
