"""GET /backup."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, Response

from softassay.api.http.context import App, Services, Signed
from softassay.api.http.downloads import Download, named, scratch_file
from softassay.errors import UnavailableError
from softassay.schemas.audit import Author
from softassay.store import audit, schema
from softassay.store.backup import write_backup

router = APIRouter(tags=["operations"])

_MEDIA_TYPE = "application/octet-stream"
_FILE = {_MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}


@router.get("/backup", response_class=Response, responses={200: {"content": _FILE}})
async def download_backup(app: App, author: Signed) -> Response:
    """Download the whole database as it stands at one instant: a SQLite file, or a `pg_dump` archive."""
    name = f"softassay-{schema.now():%Y%m%d-%H%M%S}.{'db' if app.database.is_sqlite else 'dump'}"
    with scratch_file() as (path, cleanup):
        await app.children.run(write_backup, app.settings, path)
        await asyncio.to_thread(_record, app, author)
        return Download(path, cleanup, _MEDIA_TYPE, named(name))


def _record(app: Services, author: Author) -> None:
    # A database that takes no more writes is the one most in need of a backup.
    with suppress(UnavailableError), app.database.write() as connection:
        audit.record(connection, author, "backup_taken")
