"""Builds one API process."""

import asyncio
import gc
import signal
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from functools import cache, partial

from fastapi import FastAPI
from starlette.types import ASGIApp
from threadpoolctl import threadpool_limits

from softassay import console, logs
from softassay.accounts.keeper import Bookkeeper
from softassay.advice.advisor import Advisor
from softassay.alarms import webhook
from softassay.alarms.annunciator import Annunciator
from softassay.api import app
from softassay.api.http import metrics
from softassay.api.http.access import Access
from softassay.api.http.context import Services
from softassay.children import Children, when_orphaned
from softassay.datasets import storing
from softassay.errors import UnavailableError
from softassay.loops import repeating
from softassay.serving.entry import Estimating
from softassay.serving.live import Live
from softassay.serving.sensors import Sensors
from softassay.settings import Settings
from softassay.store.database import database_of
from softassay.training import worker
from softassay.training.queue import JobQueue

# Something that runs once per service, on its serving objects: a plant protocol, the demo's readings.
BackgroundService = Callable[[Services], AbstractAsyncContextManager[object]]

REFRESH_SECONDS = 0.25
_ALARM_SECONDS = 0.5
_SWEEP_SECONDS = 60.0
_CHILDREN_BESIDE_FITS = 3
_THREADS = 128
_TURN_SECONDS = 0.0001


@cache
def children_of(settings: Settings) -> Children:
    """Return this process's children, which uploads and fits share."""
    most = settings.concurrent_fits + _CHILDREN_BESIDE_FITS
    return Children(most, settings.child_niceness, settings.child_idle_seconds)


def services_for(settings: Settings) -> Services:
    """Build the long-lived objects, on a database that is already migrated."""
    database = database_of(settings)
    sensors = Sensors(database)
    live = Live(database, sensors, settings)
    return Services(
        settings,
        database,
        children_of(settings),
        Access(database, settings.host),
        JobQueue(database, settings.max_queued_jobs, worker.wake),
        sensors,
        live,
        Estimating(live, settings.max_batch_rows, metrics.count),
        Advisor(settings, database, children_of(settings), live),
        Annunciator(database, live),
        Bookkeeper(settings, live, children_of(settings)),
    )


@asynccontextmanager
async def upkeep(services: Services) -> AsyncIterator[None]:
    """Load what is served from memory, and keep it in step with the store."""
    # With asyncio's few threads, calls that wait for a stuck database would hold up batches of estimates.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    chores: dict[Callable[[], object], float] = {
        services.access.refresh: REFRESH_SECONDS,
        services.sensors.refresh: REFRESH_SECONDS,
        **services.live.chores,
        services.alarms.check: _ALARM_SECONDS,
        partial(storing.sweep, services.database): _SWEEP_SECONDS,
    }
    for chore in chores:
        await asyncio.to_thread(chore)
    try:
        async with AsyncExitStack() as stack:
            for chore, seconds in chores.items():
                what = getattr(chore, "func", chore).__qualname__
                await stack.enter_async_context(repeating(partial(asyncio.to_thread, chore), seconds, what))
            deliver = partial(webhook.deliver, services.database)
            await stack.enter_async_context(repeating(deliver, _ALARM_SECONDS, "The webhook"))
            await stack.enter_async_context(services.accounts.keeping())
            yield
    finally:
        with suppress(UnavailableError):
            services.live.flush()


def application(settings: Settings | None = None, companions: Sequence[BackgroundService] = ()) -> ASGIApp:
    """Build the application, with `companions` running beside it.

    Without `settings` this is one of several API processes, and they come from the environment.
    """
    alone = settings is None
    if alone:
        # Left running, it would keep the port from the next start.
        when_orphaned(lambda: signal.raise_signal(signal.SIGTERM))
    settings = settings or Settings()
    logs.configure(settings.log_level)
    services = services_for(settings)
    # Serving multiplies small matrices, for which BLAS's threads would only spin.
    threadpool_limits(1)
    # A poll asks for the interpreter a dozen times, and by default a busy thread keeps it 5 ms each time.
    sys.setswitchinterval(_TURN_SECONDS)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        # A batch, or a model that loads, makes tens of thousands of objects that need no collector.
        gc.set_threshold(50_000)
        async with accompanied(services, companions):
            # The imported modules live for ever; passing over them keeps collections short.
            gc.freeze()
            yield
        if alone:
            services.children.close()

    return app.create(services, lifespan, [console.router])


@asynccontextmanager
async def accompanied(services: Services, companions: Sequence[BackgroundService]) -> AsyncIterator[None]:
    """Keep the services up to date and run the companions on them."""
    async with upkeep(services), AsyncExitStack() as stack:
        for companion in companions:
            await stack.enter_async_context(companion(services))
        yield
