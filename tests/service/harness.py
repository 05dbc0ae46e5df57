"""softassay on loopback, in this process or in its own, and databases for it."""

import logging
import os
import socket
import sys
import tempfile
import threading
import time
import uuid
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import httpx
import psutil
import sqlalchemy as sa

from tests.service import forking

# Set this to a Postgres server's URL to run the service tests there; each gets a database of its own.
POSTGRES_URL = os.environ.get("SOFTASSAY_TEST_POSTGRES_URL")
PATIENCE = 120


@contextmanager
def fresh_database(folder):
    """Yield the URL of an empty database."""
    if not POSTGRES_URL:
        yield f"sqlite:///{folder / 'test.db'}"
        return
    url = sa.make_url(POSTGRES_URL).set(drivername="postgresql+psycopg")
    server = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    name = f"softassay_test_{uuid.uuid4().hex}"
    with server.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    try:
        yield url.set(drivername="postgresql", database=name).render_as_string(hide_password=False)
    finally:
        with server.connect() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=PATIENCE):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Still not true after {seconds} s: {condition}"
        time.sleep(0.03)
    return result


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def environment(database_url, **settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("SOFTASSAY_")}
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # every process would compile the package again
    settings = {"database_url": database_url, "child_niceness": 0, **settings}
    return inherited | {f"SOFTASSAY_{name.upper()}": str(value) for name, value in settings.items()}


def _start(arguments, variables, folder, out, err):
    """Benchmarks get a process like a user's: a forked one holds their imports, and skips its own."""
    if "PYTEST_VERSION" in os.environ and forking.IS_POSSIBLE:
        return forking.Forked(arguments, variables, folder, out, err)
    with out.open("ab") as stdout, err.open("ab") as stderr:
        line = [sys.executable, "-m", "softassay", *map(str, arguments)]
        return psutil.Popen(line, env=variables, cwd=folder, stdout=stdout, stderr=stderr)


def command(*arguments, database_url, **settings):
    """Run `softassay ARGUMENTS` to its end."""
    with tempfile.TemporaryDirectory() as folder:
        out, err = Path(folder, "out"), Path(folder, "err")
        code = _start(arguments, environment(database_url, **settings), folder, out, err).wait(PATIENCE)
        return SimpleNamespace(returncode=code, stdout=out.read_text("utf-8"), stderr=err.read_text("utf-8"))


class Process:
    """A running `softassay ARGUMENTS`, whose output goes to a file in `folder`."""

    def __init__(self, folder, database_url, *arguments, **settings):
        self.database_url = database_url
        self._log = folder / f"{uuid.uuid4().hex}.log"
        self.process = _start(arguments, environment(database_url, **settings), folder, self._log, self._log)

    @property
    def output(self):
        return self._log.read_text(encoding="utf-8")

    def working_children(self):
        """The children that run fits and uploads."""
        found = self.process.forked_children() if isinstance(self.process, forking.Forked) else []
        for child in self.process.children():
            with suppress(psutil.NoSuchProcess):
                found += [child] if "spawn_main" in " ".join(child.cmdline()) else []
        return found

    def kill(self):
        self.process.kill()
        self.process.wait(PATIENCE)

    def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
            self.process.wait(PATIENCE)


class Service(Process):
    """`softassay serve` (or another `verb` that listens), with an httpx `client` for it."""

    def __init__(self, folder, database_url, *arguments, verb="serve", port=None, **settings):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(folder, database_url, verb, "--port", self.port, *arguments, **settings)
        self.client = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False)

    def wait_until_up(self):
        wait_for(self._answers)
        return self

    def _answers(self):
        assert self.process.poll() is None, self.output
        try:
            return self.client.get("/health").is_success
        except httpx.TransportError:
            return False

    def stop(self):
        self.client.close()
        super().stop()


class Hosted(Process):
    """The service in a thread of this process, on a real port. The job queue allows one at a time."""

    def __init__(self, folder, database_url):
        import uvicorn

        from softassay import console, logs
        from softassay.api import app
        from softassay.server import run, wiring
        from softassay.settings import Settings
        from softassay.store.migrate import migrate
        from softassay.training.worker import fit_worker

        self.database_url, self.process, self._log = database_url, psutil.Process(), folder / "service.log"
        self._stack = stack = ExitStack()
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

        handler, logger = logging.FileHandler(self._log, encoding="utf-8"), logging.getLogger("softassay")
        handler.setFormatter(logs.JsonLines())
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        stack.callback(logger.removeHandler, stack.enter_context(closing(handler)))

        settings = Settings(
            database_url=database_url, port=self.port, child_niceness=0, accounts_seconds=3600
        )
        self.services = services = wiring.services_for(settings)
        migrate(stack.enter_context(closing(services.database)))
        # It is woken for each new job, so looking as often as a lone worker does would only cost time.
        stack.enter_context(mock.patch("softassay.training.worker._POLL_SECONDS", 0.4))
        stack.enter_context(fit_worker(settings, stack.enter_context(closing(services.children))))
        application = app.create(services, lambda _: wiring.accompanied(services, ()), [console.router])
        server = uvicorn.Server(uvicorn.Config(application, **run.UVICORN))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        self.client = stack.enter_context(httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False))
        wait_for(lambda: server.started or not thread.is_alive())

    def stop(self):
        self._stack.close()
