"""Stored tables."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from softassay.schemas.alignment import Skipped
from softassay.signals.records import Window
from softassay.tables.columns import Change, Column
from softassay.tables.options import Conventions


class SourceFile(BaseModel, frozen=True):
    """A file that a dataset was read from."""

    name: str
    upload: int = Field(description="Files that were sent together have one number.")
    options: dict[str, Any] = Field(description="The options that it was read with.")
    kept: bool = Field(description="Whether it is stored. A correction needs the others sent again.")


class DatasetName(BaseModel, frozen=True, extra="forbid", str_strip_whitespace=True):
    """A dataset's new name."""

    name: str = Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")


class Description(BaseModel, frozen=True):
    """What is known about a dataset's rows."""

    name: str
    rows: int
    columns: tuple[Column, ...]
    notes: list[str] = Field(description="What was decided in reading or aligning.")
    fingerprint: str = Field(description="SHA-256 over the stored rows.")
    sources: list[str] = Field([], description="The datasets that this one extends or was aligned from.")
    ancestors: list[str] = Field([], description="Every dataset that this one extends, the oldest first.")
    files: list[SourceFile] = Field([], description="The files of this dataset and its ancestors, in order.")
    changes: list[Change] = Field(
        [], description="The first 200 cells that a later file revised or filled in."
    )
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
