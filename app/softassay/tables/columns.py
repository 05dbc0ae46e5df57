"""What is known about a table's columns.

A column may have companions: hidden columns that say more about each of its cells. They are stored
and copied with the rows, and no view shows them.
"""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

Kind = Literal["number", "category", "time"]

# No name that is read from a file holds this control character.
COMPANION_MARK = "\x1f"
# The companions of a result such as <0.002 or >100. They hold its limit, and are null beside a plain number.
BOUND_ROLES = {"<": "below", ">": "above"}
# The one companion that holds text: the short windows of a long assay.
WINDOWS_ROLE = "windows"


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
    companions: tuple[str, ...] = Field((), description="What else is stored about each cell.")


class Change(BaseModel, frozen=True):
    """A cell that a later file revised or filled in. A bound is given as text, such as `<0.002`."""

    row: int = Field(description="From 1.")
    time: datetime | None = Field(description="The row's time, if the table has times.")
    column: str
    before: float | datetime | str | None
    after: float | datetime | str | None


def companion_name(column: str, role: str) -> str:
    """Return the name under which a frame holds a column's companion."""
    return f"{column}{COMPANION_MARK}{role}"
