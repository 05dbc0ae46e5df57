"""Independent solves side by side, within the thread limit that the caller set for BLAS."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_all(work: Callable[[Job], Result], jobs: Iterable[Job], most: int) -> list[Result]:
    """Do the jobs on at most `most` threads. Each has one BLAS thread, so results do not depend on the count."""
    blas = _blas()
    threads = min(most, min((library["num_threads"] for library in blas.info()), default=1))
    with blas.limit(limits=1):
        if threads <= 1:
            return [work(job) for job in jobs]
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, jobs))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
