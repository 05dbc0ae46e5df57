"""Warm, low-priority child processes for heavy work.

A child can be killed at once, gives its memory back, and cannot take the service down when it crashes.
"""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, ParamSpec, TypeVar

import psutil

from softassay.errors import UnavailableError

P = ParamSpec("P")
R = TypeVar("R")

_WARM_SECONDS = 10.0


class ChildDiedError(UnavailableError):
    """The child ended before it answered."""


class Children:
    """Runs module-level functions in up to `most` children, which end after `idle_seconds` without work."""

    def __init__(self, most: int, niceness: int, idle_seconds: float) -> None:
        self._waiters = ThreadPoolExecutor(most, thread_name_prefix="child")
        self._niceness = niceness
        self._idle_seconds = idle_seconds
        self._lock = threading.Lock()
        self._idle: dict[_Child, threading.Timer] = {}
        self._busy: dict[threading.Event, _Child] = {}
        self._closed = False
        self._warming: list[Future[Any]] = []

    async def run(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Return the function's result or raise its error. Cancelling the call kills the child."""
        abandoned = threading.Event()
        try:
            result: R = await asyncio.wrap_future(
                self._waiters.submit(self._after_warming, abandoned, (function, args, kwargs))
            )
        except asyncio.CancelledError:
            with self._lock:
                abandoned.set()
                if abandoned in self._busy:
                    self._busy[abandoned].process.kill()
            raise
        return result

    def warm(self, function: Callable[[], object]) -> None:
        """Have a child run `function`, which imports what later calls need, without waiting for it."""
        self._warming = [self._waiters.submit(self._call, threading.Event(), (function, (), {}))]

    def close(self) -> None:
        """End every child."""
        with self._lock:
            self._closed = True
            for child in (*self._idle, *self._busy.values()):
                child.process.kill()
        self._waiters.shutdown(cancel_futures=True)

    def _after_warming(self, abandoned: threading.Event, call: tuple[Any, ...]) -> Any:
        wait(self._warming, _WARM_SECONDS)  # a second child would only import the same again
        return self._call(abandoned, call)

    def _call(self, abandoned: threading.Event, call: tuple[Any, ...]) -> Any:
        with self._lock:
            if abandoned.is_set() or self._closed:
                raise UnavailableError("The service is shutting down. Try again when it is back.")
            child = self._busy[abandoned] = self._take()
        try:
            return child.call(call)
        finally:
            with self._lock:
                del self._busy[abandoned]
                timer = self._idle[child] = threading.Timer(self._idle_seconds, self._retire, [child])
                timer.daemon = True
                timer.start()
            if abandoned.is_set():
                self._retire(child)

    def _take(self) -> "_Child":
        while self._idle:
            child, timer = self._idle.popitem()
            timer.cancel()
            if child.process.is_alive():
                return child
            child.end()
        return _Child(self._niceness)

    def _retire(self, child: "_Child") -> None:
        with self._lock:
            if timer := self._idle.pop(child, None):
                timer.cancel()
                child.end()


class _Child:
    def __init__(self, niceness: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, niceness))
        self.process.start()
        far_end.close()

    def call(self, call: tuple[Any, ...]) -> Any:
        try:
            self._pipe.send(call)
            result, error = self._pipe.recv()
        except (EOFError, OSError):
            self.process.join()
            raise ChildDiedError(
                f"The process doing the work ended with exit code {self.process.exitcode}. "
                "The usual cause is a lack of memory."
            ) from None
        if error is not None:
            raise error
        return result

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self._pipe.close()


def _serve(pipe: Connection, niceness: int) -> None:
    # Ctrl-C reaches the whole process group; the parent decides what becomes of running work.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if niceness else None)
    else:
        os.nice(niceness)
    when_orphaned(lambda: os._exit(1))
    with suppress(EOFError):
        while True:
            pipe.send(_outcome(*pipe.recv()))


def _outcome(function: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Any, Exception | None]:
    try:
        return function(*args, **kwargs), None
    except Exception as error:
        error.add_note(f"In the child process:\n{traceback.format_exc()}")
        return None, error
    except BaseException:  # such as a panic in polars, which cannot be pickled
        return None, RuntimeError(f"In the child process:\n{traceback.format_exc()}")


def when_orphaned(end: Callable[[], object]) -> None:
    """Call `end`, from a thread, once the process that spawned this one is gone."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            end()

    threading.Thread(target=watch, daemon=True).start()
