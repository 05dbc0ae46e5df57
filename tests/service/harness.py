"""Real softassay processes on loopback, and databases of their own."""

import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress

import httpx
import psutil
import sqlalchemy as sa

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


def command(*arguments, database_url, **settings):
    """Run `softassay ARGUMENTS` to its end."""
    return subprocess.run(
        [sys.executable, "-m", "softassay", *map(str, arguments)],
        env=environment(database_url, **settings),
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )


class Process:
    """A running `softassay ARGUMENTS`, whose output goes to a file in `folder`."""

    def __init__(self, folder, database_url, *arguments, **settings):
        self.database_url = database_url
        self._log = folder / f"{uuid.uuid4().hex}.log"
        with self._log.open("wb") as log:
            self.process = psutil.Popen(
                [sys.executable, "-m", "softassay", *map(str, arguments)],
                env=environment(database_url, **settings),
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    @property
    def output(self):
        return self._log.read_text(encoding="utf-8")

    def working_children(self):
        """The children that run fits and uploads."""
        found = []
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
