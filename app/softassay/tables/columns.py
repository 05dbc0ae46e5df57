"""What is known about a table's columns. Serving imports this, so it stays free of polars."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel


class Column(BaseModel, frozen=True):
    """A column's kind and its summary statistics."""

    name: str
    kind: Literal["number", "category", "time"]
    unit: str | None = None
    missing: int = 0
    min: float | datetime | None = None
    max: float | datetime | None = None
    mean: float | None = None
