"""Builds one API process."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache

from fastapi import FastAPI
from starlette.types import ASGIApp

from softassay import logs
from softassay.api import app
from softassay.api.access import Access
from softassay.api.context import Services
from softassay.children import Children
from softassay.errors import UnavailableError
from softassay.settings import Settings
from softassay.store.database import database_of

log = logging.getLogger(__name__)

REFRESH_SECONDS = 0.25
_CHILDREN_BESIDE_FITS = 3


@cache
def children_of(settings: Settings) -> Children:
    """Return this process's children, which uploads and fits share."""
    most = settings.concurrent_fits + _CHILDREN_BESIDE_FITS
    return Children(most, settings.child_niceness, settings.child_idle_seconds)


def application(settings: Settings | None = None) -> ASGIApp:
    """Build the application on a database that is already migrated."""
    settings = settings or Settings()
    logs.configure(settings.log_level)
    database = database_of(settings)
    services = Services(settings, database, children_of(settings), Access(database, settings.host))

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        services.access.refresh()
        chores = [asyncio.create_task(_repeat(services.access.refresh, REFRESH_SECONDS))]
        yield
        for chore in chores:
            chore.cancel()
        services.children.close()

    return app.create(services, lifespan, [])


async def _repeat(chore: Callable[[], object], seconds: float) -> None:
    """Run a chore in a thread for ever. A run of failures is logged once."""
    failing = False
    while True:
        await asyncio.sleep(seconds)
        try:
            await asyncio.to_thread(chore)
        except Exception as error:
            if not failing:
                log.warning(
                    "%s: %s", chore.__qualname__, error, exc_info=not isinstance(error, UnavailableError)
                )
            failing = True
        else:
            failing = False
