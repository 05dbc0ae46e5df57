"""Estimates for samples: inputs that are like a training row, and are not stored."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime

from softassay.serving.estimate import Estimate
from softassay.serving.inputs import Value
from softassay.serving.served import Served

Row = Mapping[str, Value]


class Stateless:
    """`bias` says what lab feedback adds to a version; `observe` sees every estimate that is given."""

    def __init__(self, bias: Callable[[Served], float], observe: Callable[[list[Estimate]], None]) -> None:
        self._bias, self._observe = bias, observe
        self._waiting: dict[Served, list[tuple[Row, asyncio.Future[Estimate]]]] = {}

    def many(self, served: Served, rows: Sequence[Row], explain: bool = False) -> list[Estimate]:
        """Estimate each row. Any thread may call this."""
        values = served.reader.read(rows)
        estimates = served.estimates(values, datetime.now(UTC), None, self._bias(served), explain)
        self._observe(estimates)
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
        try:
            estimates = self.many(served, [row for row, _ in waiting]) if waiting else []
        except Exception as error:
            for _, future in waiting:
                future.set_exception(error)
        else:
            for (_, future), estimate in zip(waiting, estimates, strict=True):
                future.set_result(estimate)
