"""Runs the service, or a worker, until it is told to stop."""

import asyncio
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import uvicorn

from softassay import logs
from softassay.api.http.access import is_loopback
from softassay.roles import Role
from softassay.schemas.audit import Author
from softassay.server import ports, windows_loop, wiring
from softassay.server.one_packet import OnePacketHttp
from softassay.settings import Settings
from softassay.store import keys
from softassay.store.database import Database, database_of
from softassay.store.migrate import migrate
from softassay.training.worker import fit_worker

UVICORN: dict[str, Any] = {
    "log_config": None,
    "access_log": False,
    "proxy_headers": False,
    "server_header": False,
    "http": OnePacketHttp,
    "interface": "asgi3",
    "ws": "none",
    "loop": f"{windows_loop.__name__}:new_loop" if sys.platform == "win32" else "auto",
    # uvicorn's own 5 s would close the connection just as a DCS that polls every 5 s uses it.
    "timeout_keep_alive": 900,
    "timeout_graceful_shutdown": 20,
}


def serve(
    settings: Settings,
    workers: int = 1,
    fits: bool = True,
    companions: Sequence[wiring.BackgroundService] = (),
    prepare: Callable[[], str] | None = None,
) -> None:
    """Answer HTTP. `prepare` runs before that, with fits available, and returns something to print."""
    ports.free_address(settings.host, settings.port, "Change --host or --port.")
    with _started(settings, fits) as database:
        if not is_loopback(settings.host) and (secret := first_key(database)):
            print(f"Admin key, shown only this once: {secret}", flush=True)
        greeting = prepare() if prepare else ""
        print(f"Console: {address(settings)}/\nAPI docs: {address(settings)}/docs{greeting}", flush=True)
        listen = {"host": settings.host, "port": settings.port, **UVICORN}
        if workers == 1:
            uvicorn.run(wiring.application(settings, companions), **listen)
            return
        # Windows cannot delete the metrics' files while a process that is still ending has them mapped.
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        with folder as metrics, _in_background(settings, companions):
            os.environ.update(
                SOFTASSAY_DATABASE_URL=settings.database_url,
                SOFTASSAY_HOST=settings.host,
                PROMETHEUS_MULTIPROC_DIR=metrics,
            )
            uvicorn.run(f"{wiring.__name__}:application", factory=True, workers=workers, **listen)


def work(settings: Settings) -> None:
    """Run fits and nothing else."""
    with _started(settings, fits=True):
        print("Waiting for fits.", flush=True)
        while True:
            time.sleep(3600)


def address(settings: Settings) -> str:
    """Return a URL at which this machine reaches the service."""
    host = "localhost" if settings.host in ("0.0.0.0", "::") else settings.host
    return f"http://{ports.address(host, settings.port)}"


@contextmanager
def _started(settings: Settings, fits: bool) -> Iterator[Database]:
    logs.configure(settings.log_level)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    database = database_of(settings)
    print(f"Database: {database}", flush=True)
    migrate(database)
    with ExitStack() as stack:
        stack.enter_context(closing(database))
        children = stack.enter_context(closing(wiring.children_of(settings)))
        if fits:
            stack.enter_context(fit_worker(settings, children))
        yield database


def first_key(database: Database) -> str | None:
    """Create an admin key and return it, unless there has ever been a key."""
    with database.write(lock="keys") as connection:
        if keys.every(connection):
            return None
        return keys.create(connection, Author("softassay", "First start"), "admin", Role.ADMIN)


@contextmanager
def _in_background(settings: Settings, companions: Sequence[wiring.BackgroundService]) -> Iterator[None]:
    """With several API processes, the companions run once, in the process that supervises them."""
    if not companions:
        yield
        return
    started: Future[None] = Future()
    stop: Future[None] = Future()

    async def accompany() -> None:
        try:
            async with wiring.accompanied(wiring.services_for(settings), companions):
                started.set_result(None)
                await asyncio.wrap_future(stop)
        except Exception as error:
            started.set_exception(error)

    def run() -> None:
        loop = windows_loop.new_loop if sys.platform == "win32" else None
        with asyncio.Runner(loop_factory=loop) as runner:
            runner.run(accompany())

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    started.result()
    try:
        yield
    finally:
        stop.set_result(None)
        thread.join()
