"""Sees one job through: starts its child, shows that it is alive, and stores how it ended."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import sqlalchemy as sa

from softassay.children import ChildDiedError, Children
from softassay.errors import InvalidInputError, SoftassayError, UnavailableError
from softassay.settings import Settings
from softassay.store import backtests, jobs, models
from softassay.store.database import database_of
from softassay.training import backtesting, fitting, upkeep
from softassay_models.errors import ArtifactError, FitError

log = logging.getLogger(__name__)
T = TypeVar("T")

HEARTBEAT_SECONDS = 0.5
MOST_CRASHES = 3
MOST_STARTS = 20
_RETRY_SECONDS = 1.0


class Attempt:
    """One attempt at a job. Running it again, even at the same time, cannot store a second result."""

    def __init__(self, settings: Settings, children: Children, job: str) -> None:
        self._settings = settings
        self._database = database_of(settings)
        self._children = children
        self._job = job
        # What the child computes, and how its result is stored.
        self._compute: Callable[[Settings, str], Any]
        self._store: Callable[[sa.Connection, str, Any], None]
        if jobs.is_backtest(job):
            self._kind, self._compute, self._store = "backtest", backtesting.backtest, backtests.complete
        else:
            self._kind, self._compute, self._store = "fit", fitting.fit, upkeep.complete

    async def run(self) -> None:
        """Return once the job has ended, however long the database is away."""
        starts = await self._write(lambda connection: jobs.start(connection, self._job))
        if starts is None:
            return
        if starts > MOST_STARTS:
            cause = f"Its worker died {MOST_STARTS} times during this {self._kind}."
            await self._fail(SoftassayError(f"{cause} Check the worker's memory."))
            return
        self._log("started")
        work, heart = asyncio.create_task(self._work()), asyncio.create_task(self._beat_while_wanted())
        try:
            done, _ = await asyncio.wait([work, heart], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            work.cancel()
            heart.cancel()
            self._log("ended")

    async def _work(self) -> None:
        try:
            result = await self._in_child()
            await self._write(lambda connection: self._store(connection, self._job, result), models.LOCK)
        except SoftassayError as error:
            await self._fail(error)
        except (FitError, ArtifactError) as error:
            await self._fail(InvalidInputError(str(error), "cannot_fit"))
        except MemoryError:
            remedy = "Use fewer rows or tags, or a larger machine."
            await self._fail(SoftassayError(f"The {self._kind} ran out of memory. {remedy}"))
        except Exception as error:
            self._log("crashed", logging.ERROR, error)
            cause = f"A fault in softassay stopped the {self._kind} ({type(error).__name__}); see the log."
            await self._fail(SoftassayError(cause))

    async def _in_child(self) -> object:
        crashes = 0
        while True:
            try:
                return await self._children.run(self._compute, self._settings, self._job)
            except ChildDiedError as error:
                crashes += 1
                if crashes == MOST_CRASHES:
                    raise SoftassayError(f"The {self._kind} crashed {crashes} times. {error}") from None
            except UnavailableError:
                await asyncio.sleep(_RETRY_SECONDS)

    async def _beat_while_wanted(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            if not await self._write(lambda connection: jobs.beat(connection, self._job)):
                return

    async def _fail(self, error: SoftassayError) -> None:
        self._log(f"failed: {error}", logging.WARNING)
        await self._write(lambda connection: jobs.fail(connection, self._job, error), models.LOCK)

    def _log(self, message: str, level: int = logging.INFO, error: Exception | None = None) -> None:
        log.log(level, "%s %s", self._kind, message, exc_info=error, extra={"fields": {"job": self._job}})

    async def _write(self, change: Callable[[sa.Connection], T], lock: str | None = None) -> T:
        def attempt() -> T:
            with self._database.write(lock) as connection:
                return change(connection)

        while True:
            with suppress(UnavailableError):
                return await asyncio.to_thread(attempt)
            await asyncio.sleep(_RETRY_SECONDS)
