"""Readings into the store."""

import asyncio
import time
from collections.abc import Callable, Sequence

from softassay.errors import TooLargeError
from softassay.serving.live.readings import Reading
from softassay.settings import Settings
from softassay.store import readings
from softassay.store.database import Database
from softassay.store.readings import Packed


class ReadingWriter:
    """Callers that wait at the same time share one transaction. `stored` is called after each."""

    def __init__(self, database: Database, settings: Settings, stored: Callable[[], None]) -> None:
        self._database, self._settings, self._stored = database, settings, stored
        self._writing: asyncio.Task[None] | None = None
        self._unwritten: list[tuple[Sequence[Packed], asyncio.Future[None]]] = []

    async def record(self, given: Sequence[Reading]) -> None:
        """Store readings, all or none."""
        # A few cost less to pack than a hop to a thread does.
        few = len(given) <= 100 and sum(len(each.values) for each in given) < 5000
        if batch := self._pack(given) if few else await asyncio.to_thread(self._pack, given):
            done = asyncio.get_running_loop().create_future()
            self._unwritten.append((batch, done))
            if self._writing is None or self._writing.done():
                self._writing = asyncio.create_task(self._write())
            await done

    def _pack(self, given: Sequence[Reading]) -> list[Packed]:
        rows, tags = self._settings.max_batch_rows, self._settings.max_columns
        if len(given) > rows or any(len(each.values) > tags for each in given):
            raise TooLargeError(
                f"A call takes at most {rows:,} readings of {tags:,} tags each. Send it in parts."
            )
        now = round(time.time(), 6)
        return [each.packed(now) for each in given]

    async def _write(self) -> None:
        while self._unwritten:
            waiting, self._unwritten = self._unwritten, []
            error = None
            try:
                await asyncio.to_thread(self._store, [each for batch, _ in waiting for each in batch])
            except Exception as failure:
                error = failure
            for _, done in waiting:
                if not done.done():
                    done.set_result(None) if error is None else done.set_exception(error)

    def _store(self, batch: Sequence[Packed]) -> None:
        with self._database.write(readings.LOCK) as connection:
            readings.add(connection, batch)
        self._stored()
