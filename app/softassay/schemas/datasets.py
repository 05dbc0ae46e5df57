"""Stored tables."""

from datetime import datetime

from pydantic import BaseModel, Field

from softassay.schemas.alignment import Skipped
from softassay.signals.records import Window
from softassay.tables.columns import Column
from softassay.tables.options import Conventions


class Description(BaseModel, frozen=True):
    """What is known about a dataset's rows."""

    name: str
    rows: int
    columns: tuple[Column, ...]
    notes: list[str] = Field(description="What was decided in reading or aligning.")
    fingerprint: str = Field(description="SHA-256 over the stored rows.")
    sources: list[str] = Field([], description="The datasets that this one extends or was aligned from.")
    conventions: Conventions = Conventions()
    sparse: bool = Field(
        False, description="From the long layout: a row need not hold a reading of each tag."
    )
    window: Window | None = Field(None, description="For an aligned dataset, how its means were taken.")
    skipped: list[Skipped] = Field([], description="For an aligned dataset, the assays left out, and why.")


class Dataset(Description, frozen=True):
    """A stored table."""

    id: str
    created: datetime
