"""Who changed what, and why."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from pydantic import BaseModel


@dataclass(frozen=True)
class Author:
    """Who makes a change, and why. `seen` holds the model's revision as the author last read it."""

    actor: str
    reason: str | None = None
    seen: str | None = None

    def because(self, reason: str | None) -> "Author":
        """Return the author with the reason that a request's body gives."""
        return replace(self, reason=reason or self.reason)


class AuditEntry(BaseModel, frozen=True, from_attributes=True):
    """One change."""

    time: datetime
    actor: str
    action: str
    model: str | None
    version: int | None
    reason: str | None
    details: dict[str, Any]
