"""The one entry for estimates. HTTP and the plant protocols only translate to it and from it."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import TypeVar

from softassay.errors import Fix, InvalidInputError, TooLargeError
from softassay.serving.estimate import Estimate, Estimates, Quality
from softassay.serving.lines import by_line, line_of
from softassay.serving.live import Live, Reading
from softassay.serving.served import Served
from softassay.signals.durations import format_duration
from softassay.signals.values import Value
from softassay_models.arrays import Matrix

Row = Mapping[str, Value]
T = TypeVar("T")
Part = TypeVar("Part")

_SLICE_ROWS = 1000
_THREADS = ThreadPoolExecutor(min(max(os.cpu_count() or 1, 2), 4), thread_name_prefix="batch")


def slices(rows: int) -> list[slice]:
    """Cut a batch into parts that the processor's cache holds."""
    return [slice(at, at + _SLICE_ROWS) for at in range(0, rows, _SLICE_ROWS)]


async def in_threads(work: Callable[[Part], T], batch: Iterable[Part]) -> list[T]:
    """Work on a batch's parts in a few threads: numpy lets them overlap, and polls get in between."""
    parts = [_THREADS.submit(work, each) for each in batch]
    try:
        return await asyncio.gather(*map(asyncio.wrap_future, parts))
    finally:
        for part in parts:  # after one has failed, the rest would only fail again, and as slowly
            part.cancel()


def check_role(served: Served, role: str | None, other: str, meaning: str) -> None:
    """A model of window means must be told whether it is given such means, or the `other` kind of rows."""
    if role is None and (window := served.version.window):
        length = format_duration(window.length)
        raise InvalidInputError(
            f"Model {served.version.name!r} was trained on {length} means, so say what these inputs are.",
            "role_needed",
            Fix("as", other, say=f"Give {{}} for {meaning},"),
            Fix("as", "sample", say=f"or {{}} for {length} means."),
        )


class Estimating:
    """Answers for samples, which are like training rows and are not stored, and for live readings."""

    def __init__(self, live: Live, most_rows: int, observe: Callable[[str, Sequence[Quality]], None]) -> None:
        self._sensors, self._live, self._most_rows, self._observe = live.sensors, live, most_rows, observe
        self._waiting: dict[Served, list[tuple[Row, asyncio.Future[Estimate]]]] = {}

    async def live(
        self, name: str, reading: Row | None = None, explain: bool = False, line: str = ""
    ) -> Estimate:
        """Return the live estimate, after storing the tags' present values if there are any."""
        if reading is not None:
            served = await self._sensors.get(name)
            line = line_of(line, reading.get(served.line_column or ""))
            await self._live.record([Reading(reading, line=served.on(line, live=True).feed)])
        if reading is None and not explain:
            estimate = await self._live.polled(name, line)
        else:
            estimate = await self._live.current(name, explain, line)
        self._observe(name, [estimate.quality])
        return estimate

    def check_samples(self, served: Served, rows: int, role: str | None) -> None:
        """Refuse too many rows, and values that might be a snapshot where the model needs window means."""
        if rows > self._most_rows:
            raise TooLargeError(
                f"A batch holds at most {self._most_rows:,} rows, not {rows:,}. Send it in parts."
            )
        check_role(served, role, "reading", "present values")

    def many(self, served: Served, values: Matrix, explain: bool = False) -> Estimates:
        """Estimate rows × tags. Any thread may call this."""
        estimates = served.estimates(values, datetime.now(UTC), self._live.verdicts.of(served), explain)
        self._observe(served.version.name, estimates.quality)
        return estimates

    def of_lines(
        self,
        served: Served,
        values: Matrix,
        line: str,
        cells: Callable[[str], Sequence[Value]],
        explain: bool,
    ) -> Estimates:
        """Estimate rows of one `line`, or each of the line that it names. `cells` gives a column of them."""
        if not served.line_column:
            return self.many(served.on(line), values, explain)
        return by_line(
            served, line, cells(served.line_column), lambda own, rows: self.many(own, values[rows], explain)
        )

    def one(self, served: Served, row: Row, line: str = "") -> asyncio.Future[Estimate]:
        """Estimate a row together with those that arrived in the same turn of the event loop.

        Nearly all of one row's cost is numpy's overhead per call, so sixteen rows cost little more. Nobody
        waits for company.
        """
        if line or served.line_column:
            served = served.on(line_of(line, row.get(served.line_column or "")))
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
