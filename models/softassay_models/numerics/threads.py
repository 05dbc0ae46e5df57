"""Independent solves side by side, within the thread limit that the caller set for BLAS."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks for libraries)
from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")


@contextmanager
def one_blas_thread() -> Iterator[int]:
    """Hold BLAS to one thread, so that no result depends on the thread count. Yield the caller's limit."""
    blas = _blas()
    allowed = min((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=1):
        yield allowed


def run_all(work: Callable[[Job], Result], jobs: Iterable[Job], most: int) -> list[Result]:
    """Do the jobs on at most `most` threads, each with one BLAS thread."""
    with one_blas_thread() as allowed:
        if min(most, allowed) <= 1:
            return [work(job) for job in jobs]
        with ThreadPoolExecutor(min(most, allowed)) as pool:
            return list(pool.map(work, jobs))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
