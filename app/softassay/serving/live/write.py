"""Readings into the store."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence

from softassay.errors import TooLargeError
from softassay.serving.live.readings import Reading
from softassay.settings import Settings
from softassay.store import readings
from softassay.store.database import Database
from softassay.store.readings import Packed

# More readings than this, or one that is older by so many seconds, take a while to go into memory.
_FEW, _LATE = 100, 3600.0
# A transaction costs as much as twenty callers do, so it waits this long for those of the last one.
_GATHER_SECONDS = 0.002


class ReadingWriter:
    """Callers that wait at the same time share one transaction.

    `stored` is called after each, and told whether it held a back-fill. `back_fills` counts those under way.
    """

    def __init__(self, database: Database, settings: Settings, stored: Callable[[bool], None]) -> None:
        self._database, self._settings, self._stored = database, settings, stored
        self._writing: asyncio.Task[None] | None = None
        self._unwritten: list[tuple[Sequence[Packed], asyncio.Future[None]]] = []
        self.back_fills = self._expected = 0
        self._gathered = asyncio.Event()

    async def record(self, given: Iterable[Reading]) -> None:
        """Store readings, all or none. An iterator is gone through in a thread."""
        # A few cost less to pack than a hop to a thread does.
        if (
            isinstance(given, Sequence)
            and len(given) <= _FEW
            and sum(len(each.values) for each in given) < 5000
        ):
            batch, since = self._pack(given), time.time() - _LATE
            if all(each.time > since for each in batch):
                return await self._queued(batch)
        self.back_fills += 1
        try:
            return await self._queued(await asyncio.to_thread(self._pack, given))
        finally:
            self.back_fills -= 1

    def _pack(self, given: Iterable[Reading]) -> list[Packed]:
        rows, tags = self._settings.max_batch_rows, self._settings.max_columns
        now, batch = round(time.time(), 6), list[Packed]()
        for each in given:
            if len(batch) == rows or len(each.values) > tags:
                raise TooLargeError(
                    f"A call takes at most {rows:,} readings of {tags:,} tags each. Send it in parts."
                )
            batch.append(each.packed(now))
        return batch

    async def _queued(self, batch: Sequence[Packed]) -> None:
        if batch:
            done = asyncio.get_running_loop().create_future()
            self._unwritten.append((batch, done))
            if len(self._unwritten) >= self._expected:
                self._gathered.set()
            if self._writing is None or self._writing.done():
                self._writing = asyncio.create_task(self._write())
            await done

    async def _write(self) -> None:
        while self._unwritten:
            if len(self._unwritten) < self._expected:
                self._gathered.clear()
                timer = asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._gathered.set)
                await self._gathered.wait()
                timer.cancel()
            waiting, self._unwritten = self._unwritten, []
            error = None
            try:
                await asyncio.to_thread(self._store, [each for batch, _ in waiting for each in batch])
            except Exception as failure:
                error = failure
            self._expected = len(waiting) + len(self._unwritten)
            for _, done in waiting:
                if not done.done():
                    done.set_result(None) if error is None else done.set_exception(error)

    def _store(self, batch: Sequence[Packed]) -> None:
        with self._database.write(readings.LOCK) as connection:
            readings.add(connection, batch)
        self._stored(self.back_fills > 0)
