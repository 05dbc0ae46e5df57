"""API keys. Only their hashes are stored."""

import hashlib
import secrets
from datetime import datetime

import sqlalchemy as sa
from pydantic import BaseModel

from softassay.errors import NotFoundError
from softassay.roles import Role
from softassay.schemas.audit import Author
from softassay.store import audit, schema


class Key(BaseModel, frozen=True, from_attributes=True):
    """A key, without its secret."""

    id: str
    name: str
    role: Role
    digest: str
    created: datetime
    revoked: datetime | None


def digest(secret: bytes) -> str:
    """Hash a secret. It holds 256 random bits, so a fast hash without salt is enough."""
    return hashlib.sha256(secret).hexdigest()


def create(connection: sa.Connection, author: Author, name: str, role: Role) -> str:
    """Store a new key and return its secret, which cannot be had again."""
    key_id = secrets.token_hex(4)
    secret = f"sa_{key_id}_{secrets.token_urlsafe(32)}"
    row = {"id": key_id, "name": name, "role": role.value}
    connection.execute(schema.keys.insert().values(**row, digest=digest(secret.encode())))
    audit.record(connection, author, "key_created", key=row)
    return secret


def every(connection: sa.Connection) -> list[Key]:
    """List all keys, revoked ones too, oldest first."""
    rows = connection.execute(schema.keys.select().order_by(schema.keys.c.created))
    return [Key.model_validate(row) for row in rows]


def revoke(connection: sa.Connection, author: Author, key_id: str) -> None:
    """Stop a key from working."""
    live = (schema.keys.c.id == key_id) & schema.keys.c.revoked.is_(None)
    if not connection.execute(schema.keys.update().where(live).values(revoked=schema.now())).rowcount:
        raise NotFoundError("No key in use has that id. `softassay keys list` shows the ids.")
    audit.record(connection, author, "key_revoked", key={"id": key_id})
