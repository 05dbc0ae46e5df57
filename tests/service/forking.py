"""softassay's processes, forked from one that has imported already: importing is most of a start's cost.

The service that the tests share, and several API processes under one supervisor, start their children as
they do for users.
"""

import io
import multiprocessing
import os
import runpy
import sys
import tempfile
from contextlib import suppress
from functools import partial
from multiprocessing import forkserver
from types import SimpleNamespace

import psutil

from softassay import children

IS_POSSIBLE = sys.platform != "win32"
_PRELOADED = [
    *("softassay.cli", "softassay.server.run", "psycopg", "pytest", "httpx"),
    *("softassay_models.amlsen.estimator", "softassay_models.pls_ols.estimators"),
    *("softassay_models.sensor.fitting", "softassay.samples.alignment.aligning"),
]


class Forked(psutil.Process):
    """`python -m softassay ARGUMENTS`, with the `poll` and `wait` of a Popen."""

    def __init__(self, arguments, variables, folder, out, err):
        self._place = SimpleNamespace(
            variables=variables, folder=folder, out=out, err=err, pids=out.with_suffix(".pids")
        )
        for path in (out, err, self._place.pids):
            path.touch()
        forkserver.set_forkserver_preload(_PRELOADED)
        self._child = _process(self._place, _run, (self._place, list(map(str, arguments))))
        self._child.start()
        super().__init__(self._child.pid)

    def poll(self):
        return self._child.exitcode

    def wait(self, timeout=None):
        self._child.join(timeout)
        assert self.poll() is not None, f"Still running after {timeout} s"
        return self.poll()

    def forked_children(self):
        """To the system, these are children of the process that they were forked from."""
        found = []
        for line in self._place.pids.read_text().splitlines()[1:]:
            with suppress(psutil.NoSuchProcess):
                child = psutil.Process(int(line.split()[0]))
                found += [child] if line == _identity(child) else []
        return found


def _identity(process):
    """An id alone may since have gone to a stranger."""
    return f"{process.pid} {process.create_time()}"


def _process(place, target, args):
    return multiprocessing.get_context("forkserver").Process(target=_enter, args=(place, target, args))


def _enter(place, target, args):
    os.environ.clear()
    os.environ.update(place.variables)
    os.chdir(place.folder)
    tempfile.tempdir = None
    for number, path in ((1, place.out), (2, place.err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), number)
    with place.pids.open("a") as file:
        print(_identity(psutil.Process()), file=file)
    target(*args)


def _run(place, arguments):
    forkserver._forkserver.ensure_running = lambda: None  # it runs: this process came from it
    context = SimpleNamespace(Pipe=multiprocessing.Pipe, Process=partial(_process, place))
    children.multiprocessing = SimpleNamespace(get_context=lambda _: context)
    sys.argv[1:] = arguments
    sys.stdin = io.StringIO()  # uvicorn would hand its workers the number of one that they do not inherit
    runpy.run_module("softassay", run_name="__main__")
