"""Who changed what, and why."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import BaseModel


@dataclass(frozen=True)
class Author:
    """Who makes a change, and why."""

    actor: str
    reason: str | None = None


class AuditEntry(BaseModel, frozen=True, from_attributes=True):
    """One change."""

    time: datetime
    actor: str
    action: str
    model: str | None
    version: int | None
    reason: str | None
    details: dict[str, Any]
