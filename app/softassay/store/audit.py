"""The audit trail: who did what, when and why. Entries are only ever added."""

from typing import Any

import sqlalchemy as sa

from softassay.schemas.audit import AuditEntry, Author
from softassay.schemas.pages import Page, Paging
from softassay.store import schema
from softassay.store.pages import page_of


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


def revision(connection: sa.Connection) -> int:
    """Return a number that grows with every audited change, whatever the order in which they commit."""
    return connection.scalar(sa.select(sa.func.count()).select_from(schema.audit)) or 0
