"""Estimates for samples: inputs that are like a training row, and are not stored."""

import asyncio
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import TypeVar

from softassay.serving.estimate import Estimate, Estimates, Quality
from softassay.serving.served import Served
from softassay.signals.values import Value
from softassay_models.arrays import Matrix

Row = Mapping[str, Value]
T = TypeVar("T")

_SLICE_ROWS = 1000
_THREADS = ThreadPoolExecutor(min(max(os.cpu_count() or 1, 2), 4), thread_name_prefix="batch")


async def in_slices(rows: int, work: Callable[[slice], T]) -> list[T]:
    """Work on a batch in a few threads: numpy lets the slices overlap, and polls get in between."""
    parts = [_THREADS.submit(work, slice(at, at + _SLICE_ROWS)) for at in range(0, rows, _SLICE_ROWS)]
    try:
        return await asyncio.gather(*map(asyncio.wrap_future, parts))
    finally:
        for part in parts:  # after one has failed, the rest would only fail again, and as slowly
            part.cancel()


class Stateless:
    """`bias` says what lab feedback adds to a version; `observe` sees the quality of each estimate."""

    def __init__(
        self, bias: Callable[[Served], float], observe: Callable[[str, Sequence[Quality]], None]
    ) -> None:
        self._bias, self._observe = bias, observe
        self._waiting: dict[Served, list[tuple[Row, asyncio.Future[Estimate]]]] = {}

    def many(self, served: Served, values: Matrix, explain: bool = False) -> Estimates:
        """Estimate rows × tags. Any thread may call this."""
        estimates = served.estimates(values, datetime.now(UTC), None, self._bias(served), explain)
        self._observe(served.version.name, estimates.quality)
        return estimates

    def one(self, served: Served, row: Row) -> asyncio.Future[Estimate]:
        """Estimate a row together with those that arrived in the same turn of the event loop.

        Nearly all of one row's cost is numpy's overhead per call, so sixteen rows cost little more. Nobody
        waits for company.
        """
        loop = asyncio.get_running_loop()
        if served not in self._waiting:
            self._waiting[served] = []
            loop.call_soon(self._answer, served)
        future = loop.create_future()
        self._waiting[served].append((row, future))
        return future

    def _answer(self, served: Served) -> None:
        waiting = [(row, future) for row, future in self._waiting.pop(served) if not future.cancelled()]
        if not waiting:
            return
        try:
            estimates = self.many(served, served.reader.read([row for row, _ in waiting])).rows()
        except Exception as error:
            for _, future in waiting:
                future.set_exception(error)
        else:
            for (_, future), estimate in zip(waiting, estimates, strict=True):
                future.set_result(estimate)
