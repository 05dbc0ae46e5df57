"""Keep every sensor's accounts up to date, without holding up its estimates."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from softassay.accounts.posting import Posting, Progress
from softassay.children import Children
from softassay.errors import ConflictError, InvalidInputError, NotFoundError
from softassay.loops import repeating
from softassay.schemas.verdict import Verdict
from softassay.serving.live import Live
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.settings import Settings
from softassay.store import versions
from softassay.store.database import database_of

log = logging.getLogger(__name__)

# A turn in a child begins by loading the days that a model remembers, and other sensors wait for its end.
_TURN_SECONDS = 10.0
# Light work takes some hundredths of a second, so it is always worth this wait.
_LIGHT_SECONDS = 0.3


class Bookkeeper:
    """Light work runs in a thread. The rest runs in a child process, for one sensor at a time."""

    def __init__(self, settings: Settings, live: Live, children: Children) -> None:
        self._settings, self._live, self._children = settings, live, children
        self._heavy = asyncio.Lock()
        self._working: dict[tuple[str, str], asyncio.Task[None]] = {}

    async def catch_up(self, name: str, line: str, seconds: float) -> bool:
        """Work in all that is stored by now, and say whether that was done in time. The work goes on."""
        try:
            async with asyncio.timeout(max(seconds, _LIGHT_SECONDS)):
                # Work that has begun may not have seen the latest readings.
                if earlier := self._working.get((name, line)):
                    await asyncio.wait([earlier])
                await asyncio.shield(self._start(name, line))
        except TimeoutError:
            return False
        return True

    @asynccontextmanager
    async def keeping(self) -> AsyncIterator[None]:
        """Go round the sensors in the background. Work that is abandoned is done after the next start."""
        try:
            async with repeating(self._round, 0, "Keeping the accounts"):
                yield
        finally:
            for task in (tasks := list(self._working.values())):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _round(self) -> None:
        """After a pause, start on each sensor in service, and wait only as long as light work takes."""
        await asyncio.sleep(self._settings.accounts_seconds)
        for served in self._live.sensors.active.values():
            await asyncio.wait([self._start(served.version.name, served.line)], timeout=_LIGHT_SECONDS)

    def _start(self, name: str, line: str) -> asyncio.Task[None]:
        def finish(task: asyncio.Task[None]) -> None:
            del self._working[name, line]
            if not task.cancelled() and (error := task.exception()):
                log.warning("The accounts of %r are behind, and will be tried again. %r", name, error)

        if (name, line) not in self._working:
            self._working[name, line] = asyncio.create_task(self._work(name, line))
            self._working[name, line].add_done_callback(finish)
        return self._working[name, line]

    async def _work(self, name: str, line: str) -> None:
        progress: Progress = "unfinished"
        # The model, its version or the line may go meanwhile, or it may have no finished version yet.
        with suppress(ConflictError, InvalidInputError, NotFoundError):
            while progress != "done":
                served, verdict = await asyncio.to_thread(self._sensor, name, line)
                progress = await asyncio.to_thread(Posting(self._settings, served, verdict).run, None)
                if progress == "heavy":
                    order = self._settings, name, served.version.version, line, verdict
                    async with self._heavy:
                        progress = await self._children.run(_take_turn, *order)

    def _sensor(self, name: str, line: str) -> tuple[Served, Verdict | None]:
        """Return the sensor in service with its verdict, or else the model's latest version without one."""
        sensors = self._live.sensors
        self._live.flush()
        sensors.refresh()
        if served := sensors.by_model.get(name):
            served = served.on(line, live=True)
            return served, self._live.verdicts.of(served)
        with database_of(self._settings).read() as connection:
            number = versions.latest_finished(connection, name)
        return sensors.load(name, number).on(line, live=True), None


def _take_turn(settings: Settings, name: str, number: int, line: str, verdict: Verdict | None) -> Progress:
    served = Sensors(database_of(settings)).load(name, number).on(line, live=True)
    return Posting(settings, served, verdict).run(_TURN_SECONDS)
