"""Stored readings into this process's memory, whichever process stored them."""

import asyncio
import math
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import nullcontext, suppress

from softassay.errors import UnavailableError
from softassay.serving.live.loading import fill, sum_hole
from softassay.serving.live.recent import Recent
from softassay.serving.live.watch import Watch, needs_of
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.serving.verdicts import Verdicts
from softassay.store import readings
from softassay.store.database import Database

# In seconds: how far a poll may lag the store, and how long it waits for a slow store.
_LAG = 0.01
_PATIENCE = 0.5


class Follower:
    """Keeps a `Watch` for each sensor in service. Those that read one line share its recent readings."""

    def __init__(self, database: Database, sensors: Sensors, verdicts: Verdicts) -> None:
        self._database, self._sensors, self._verdicts = database, sensors, verdicts
        # Threads hold this while they use the recent readings, and never while they wait for the store.
        self.memory = threading.RLock()
        self._recents: dict[str, Recent] = {}
        self.watches: dict[Served, Watch] = {}
        self._following: Mapping[str, Served] = {}
        self._cursor = 0
        self._synced = self._written = self._impatient_until = -math.inf
        self._syncing: asyncio.Task[None] | None = None
        self._reading, self._summing = threading.Lock(), threading.Lock()

    async def catch_up(self, served: Served) -> None:
        """Wait until memory is up to date for this version, but not for a store that is slow or away."""
        clock = time.perf_counter()
        wanted = max(clock - _LAG, self._written)
        if served not in self.watches:
            await self._sync_from(clock)
        elif self._synced < wanted and clock >= self._impatient_until:
            try:
                async with asyncio.timeout(_PATIENCE if self._synced >= self._written else 5 * _PATIENCE):
                    await self._sync_from(wanted)
            except (TimeoutError, UnavailableError):
                self._impatient_until = time.perf_counter() + 1

    def take_written(self, back_fill: bool) -> None:
        """Take in what this process has just stored, so that the sender waits for that and no poll does."""
        written = time.perf_counter()
        with suppress(UnavailableError):  # they are stored, so a failure here is not the sender's
            self.sync()
            if back_fill:
                self.sum_holes()
        self._written, self._impatient_until = written, -math.inf

    def sync(self) -> None:
        """Take in the readings that have been stored since the last time."""
        with self._reading:
            began, active = time.perf_counter(), self._sensors.active
            if active is not self._following or any(each.outdated for each in self._recents.values()):
                self._watch(active)
            while self.watches:
                with self._database.read() as connection:
                    page = readings.after(connection, self._cursor)
                for recent in self._recents.values() if page else ():
                    for scans in recent.channels.in_parts(page):
                        with self.memory:
                            recent.insert(scans)
                self._cursor = page[-1].id if page else self._cursor
                if len(page) < readings.PAGE:
                    break
            self._synced = began

    def sum_holes(self) -> None:
        """Sum a part of the past that memory lacks. Readings are taken in meanwhile."""
        with self._summing:
            watches = self.watches.values()
            for recent in {watch.recent for watch in watches}:
                if recent.holes:
                    needs = [watch.needs for watch in watches if watch.recent is recent]
                    with self._database.read() as connection:
                        sum_hole(connection, recent, needs, self.memory)

    async def _sync_from(self, clock: float) -> None:
        """Wait until a look at the store that began no earlier than this has ended."""
        while self._synced < clock:
            if self._syncing is None or self._syncing.done():
                self._syncing = asyncio.create_task(asyncio.to_thread(self.sync))
                # Its waiters may all have given up by the time that it fails.
                self._syncing.add_done_callback(lambda task: task.cancelled() or task.exception())
            await asyncio.shield(self._syncing)

    def _watch(self, active: Mapping[str, Served]) -> None:
        """Follow these versions, and load the readings again if they need more than memory holds."""
        self._verdicts.refresh()
        kept = self.watches
        needs = {each: kept[each].needs if each in kept else needs_of(each) for each in active.values()}
        by_line = defaultdict(list)
        for each in needs.values():
            by_line[each.line].append(each)
        recents = {
            line: recent
            for line, recent in self._recents.items()
            if line in by_line and all(map(recent.serves, by_line[line]))
        }
        with self._database.read() as connection:
            # What arrives during a load is inserted twice, in the same order, which changes nothing.
            cursor = self._cursor if recents else readings.last_id(connection)
            for line in by_line.keys() - recents.keys():
                recents[line] = Recent(by_line[line])
                fill(connection, recents[line], time.time())
                if recents[line].holes:
                    sum_hole(connection, recents[line], by_line[line], nullcontext())
        self._cursor = cursor
        kept = {served: watch for served, watch in kept.items() if watch.recent is recents.get(served.feed)}
        watches = {
            served: kept.get(served) or Watch(served, each, recents[each.line])
            for served, each in needs.items()
        }
        # The first sum of a long window takes a while, and until the swap it holds nobody up.
        for inputs in (watch.inputs for served, watch in watches.items() if served not in kept):
            if inputs.newest() > -math.inf:
                inputs.ending(inputs.newest())
        with self.memory:
            self._recents, self.watches, self._following = recents, watches, active
