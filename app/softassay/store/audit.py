"""The audit trail: who did what, when and why. Entries are only ever added."""

from typing import Any

import sqlalchemy as sa

from softassay.errors import StaleError
from softassay.schemas.audit import AuditEntry, Author
from softassay.schemas.pages import Page, Paging
from softassay.store import schema
from softassay.store.pages import page_of

# The changes that replace something which a user may have been looking at. Additions get in nobody's way.
_EDITS = {
    "promoted": "promoted a version",
    "rolled_back": "rolled back to an earlier version",
    "retired": "took it out of service",
    "model_deleted": "deleted it",
    "settings_changed": "changed its settings",
    "bias_set": "changed its bias update",
    "assay_corrected": "corrected an assay",
    "assay_confirmed": "confirmed an assay",
    "assay_excluded": "excluded an assay",
    "assay_restored": "restored an assay",
}


def record(
    connection: sa.Connection,
    author: Author,
    action: str,
    model: str | None = None,
    version: int | None = None,
    **details: Any,
) -> None:
    """Add an entry, in the transaction that makes the change."""
    connection.execute(
        schema.audit.insert().values(
            actor=author.actor,
            reason=author.reason,
            action=action,
            model=model,
            version=version,
            details=details,
        )
    )


def entries(connection: sa.Connection, paging: Paging, model: str | None = None) -> Page[AuditEntry]:
    """List entries, newest first."""
    query = schema.audit.select().order_by(schema.audit.c.id.desc())
    if model is not None:
        query = query.where(schema.audit.c.model == model)
    return page_of(connection, query, paging, AuditEntry.model_validate)


def etag(connection: sa.Connection, model: str) -> str:
    """Return an entity tag that changes with each edit of a model."""
    latest = _latest_edit(connection, model)
    return f'"{latest.id if latest else 0}"'


def refuse_stale(connection: sa.Connection, author: Author, model: str) -> None:
    """Refuse an edit if the model has had another since its author read it. Hold the models' lock."""
    if author.seen in (None, "*") or etag(connection, model) in str(author.seen):
        return
    latest = _latest_edit(connection, model)
    what = f": {latest.actor} {_EDITS[latest.action]}" if latest else ""
    raise StaleError(f"Model {model!r} has changed since you read it{what}. Nothing was saved.", model=model)


def _latest_edit(connection: sa.Connection, model: str) -> sa.Row[Any, Any, Any] | None:
    trail = schema.audit.c
    query = sa.select(trail.id, trail.actor, trail.action).order_by(trail.id.desc()).limit(1)
    return connection.execute(query.where(trail.model == model, trail.action.in_(_EDITS))).first()


def revision(connection: sa.Connection) -> int:
    """Return a number that grows with every audited change, whatever the order in which they commit."""
    return connection.scalar(sa.select(sa.func.count()).select_from(schema.audit)) or 0
