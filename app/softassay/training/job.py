"""Sees one fit through: starts its child, shows that it is alive, and stores how it ended."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import sqlalchemy as sa

from softassay.children import ChildDiedError, Children
from softassay.errors import SoftassayError, UnavailableError
from softassay.schemas.models import Fitted
from softassay.settings import Settings
from softassay.store import jobs, models, versions
from softassay.store.database import database_of
from softassay.training import fitting
from softassay_models.errors import ArtifactError, FitError

log = logging.getLogger(__name__)
T = TypeVar("T")

HEARTBEAT_SECONDS = 0.5
MOST_CRASHES = 3
MOST_STARTS = 20
_RETRY_SECONDS = 1.0


class FitJob:
    """One attempt at a job. Running it again, even at the same time, cannot store a second result."""

    def __init__(self, settings: Settings, children: Children, job: str) -> None:
        self._settings = settings
        self._database = database_of(settings)
        self._children = children
        self._job = job

    async def run(self) -> None:
        """Return once the job has ended, however long the database is away."""
        starts = await self._write(lambda connection: jobs.start(connection, self._job))
        if starts is None:
            return
        if starts > MOST_STARTS:
            await self._fail(
                f"Its worker died {MOST_STARTS} times during this fit. Check the worker's memory."
            )
            return
        self._log("fit started")
        work, heart = asyncio.create_task(self._work()), asyncio.create_task(self._beat_while_wanted())
        try:
            done, _ = await asyncio.wait([work, heart], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            work.cancel()
            heart.cancel()
            self._log("fit ended")

    async def _work(self) -> None:
        try:
            fitted = await self._fit_in_child()
            await self._write(
                lambda connection: versions.complete(connection, self._job, fitted), models.LOCK
            )
        except (SoftassayError, FitError, ArtifactError) as error:
            await self._fail(str(error))
        except MemoryError:
            await self._fail("The fit ran out of memory. Use fewer rows or tags, or a larger machine.")
        except Exception as error:
            self._log("fit crashed", logging.ERROR, error)
            await self._fail(f"A fault in softassay stopped the fit ({type(error).__name__}); see the log.")

    async def _fit_in_child(self) -> Fitted:
        crashes = 0
        while True:
            try:
                return await self._children.run(fitting.fit, self._settings, self._job)
            except ChildDiedError as error:
                crashes += 1
                if crashes == MOST_CRASHES:
                    raise FitError(f"The fit crashed {crashes} times. {error}") from None
            except UnavailableError:
                await asyncio.sleep(_RETRY_SECONDS)

    async def _beat_while_wanted(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            if not await self._write(lambda connection: jobs.beat(connection, self._job)):
                return

    async def _fail(self, message: str) -> None:
        self._log(f"fit failed: {message}", logging.WARNING)
        await self._write(lambda connection: jobs.fail(connection, self._job, message), models.LOCK)

    def _log(self, message: str, level: int = logging.INFO, error: Exception | None = None) -> None:
        log.log(level, "%s", message, exc_info=error, extra={"fields": {"job": self._job}})

    async def _write(self, change: Callable[[sa.Connection], T], lock: str | None = None) -> T:
        def attempt() -> T:
            with self._database.write(lock) as connection:
                return change(connection)

        while True:
            with suppress(UnavailableError):
                return await asyncio.to_thread(attempt)
            await asyncio.sleep(_RETRY_SECONDS)
