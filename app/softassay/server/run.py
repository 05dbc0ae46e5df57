"""Runs the service until it is told to stop."""

import uvicorn

from softassay.server import wiring
from softassay.settings import Settings
from softassay.store.database import database_of
from softassay.store.migrate import migrate


def serve(settings: Settings) -> None:
    migrate(database_of(settings))
    uvicorn.run(
        wiring.application(settings),
        host=settings.host,
        port=settings.port,
        log_config=None,
        access_log=False,
    )
