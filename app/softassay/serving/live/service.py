"""The live path, put together: readings are written, followed into memory, estimated and logged."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial

from softassay.errors import UnavailableError
from softassay.serving.estimate import Estimate
from softassay.serving.live.follow import Follower
from softassay.serving.live.inputs import PeriodMeans
from softassay.serving.live.publications import Publications
from softassay.serving.live.publish import Answer, Publisher
from softassay.serving.live.retention import sweep
from softassay.serving.live.watch import Watch
from softassay.serving.live.write import ReadingWriter
from softassay.serving.quality import Situation
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.serving.verdicts import Verdicts
from softassay.settings import Settings
from softassay.store.database import Database


class Live:
    """`record` stores readings, `flush` writes the log, and `chores` run once in so many seconds."""

    def __init__(self, database: Database, sensors: Sensors, settings: Settings) -> None:
        self.sensors, log = sensors, Publications(database)
        self.verdicts = Verdicts(database)
        self._follower = Follower(database, sensors, self.verdicts)
        self._publisher = Publisher(self._follower, self.verdicts, log)
        self._writer = ReadingWriter(database, settings, self._follower.take_written)
        self.record = self._writer.record
        self.flush = log.flush
        self.answers = self._publisher.answers
        self.chores: dict[Callable[[], object], float] = {
            self.verdicts.refresh: 0.25,
            self._follower.sync: 0.25,
            self._follower.sum_holes: 0.25,
            self._publisher.publish: 1.0,
            log.flush: 1.0,
            partial(sweep, database, settings): 60.0,
        }

    async def current(self, name: str, explain: bool = False, line: str = "") -> Estimate:
        """Return the live estimate, which callers share and must not change."""
        served = (await self.sensors.get(name)).on(line, live=True)
        await self._follower.catch_up(served)
        return await self._publisher.estimate(served, explain) or await self.current(name, explain, line)

    async def polled(self, name: str, line: str = "") -> Estimate:
        """Return the live estimate, or the last one while another caller's back-fill is being taken in."""
        if self._writer.back_fills:
            served = (await self.sensors.get(name)).on(line, live=True)
            if estimate := self._publisher.last(served):
                return estimate
        return await self.current(name, line=line)

    async def window(self, served: Served) -> PeriodMeans | None:
        """Return the inputs behind the live estimate; None if there is no reading."""
        await self._follower.catch_up(served)
        return await asyncio.to_thread(self._publisher.window, served)

    async def situation(self, served: Served) -> Situation | Estimate:
        """Return what the live estimate is made from, or the bad one that says why there is nothing."""

        def read() -> Situation | Estimate:
            with self.watching(served) as watch:
                return watch.situation(time.time())

        await self._follower.catch_up(served)
        return await asyncio.to_thread(read)

    @contextmanager
    def watching(self, served: Served) -> Iterator[Watch]:
        """Hold the recent readings still for a moment, from a thread."""
        with self._follower.memory:
            if (watch := self._follower.watches.get(served)) is None:
                raise UnavailableError("Another version has just gone into service. Ask again.")
            yield watch

    def afresh(self, names: Collection[str]) -> list[Answer]:
        """Catch up with all that is stored, and then estimate and explain for these models."""
        self.sensors.refresh()
        self.verdicts.refresh()
        self._follower.sync()
        return self._publisher.explained(names)

    def data_age(self, key: str) -> float | None:
        """Return the seconds since the newest reading of a sensor's tags; None if there is none."""
        return answer.data_age if (answer := self.answers.get(key)) else None
