"""The simulated plant's readings: its last few days at once, and then as they happen."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import numpy as np

from softassay.api.http.context import Services
from softassay.api.http.examples import DEMO_MODEL
from softassay.demo import incinerator
from softassay.demo.exports import WINDOW
from softassay.demo.incinerator import DAY, HOUR, MINUTE
from softassay.demo.seed import AUTHOR
from softassay.errors import UnavailableError
from softassay.feedback import ledger
from softassay.serving.live import Reading
from softassay.serving.live.publications import Publications
from softassay.serving.live.replay import Replay
from softassay.store import readings
from softassay_models.arrays import Vector

_STEP_SECONDS = 5.0
_HISTORY, _HISTORY_STEP, _BETWEEN_ASSAYS = 2.5 * DAY, MINUTE, 12 * HOUR


def catch_up(services: Services) -> None:
    """Store the readings, estimates and assays of the time for which the demo was not running."""
    database, served, now = services.database, services.sensors.active[DEMO_MODEL], time.time()
    with database.write(readings.LOCK) as connection:
        since = max(readings.time_back(connection, now, 0) or 0.0, now - _HISTORY)
        times = np.arange(now, since, -_HISTORY_STEP)[::-1]
        readings.add(connection, [each.packed(now) for each in _readings(times)])
    log = Publications(database)
    with database.read() as connection:
        replay = Replay(connection, [served])
        for moment in times.tolist():
            log.note(replay.at(moment)[0].estimate(moment), 0.0, moment, asked=False)
    log.flush()
    first = (since + WINDOW) // _BETWEEN_ASSAYS + 1
    for start in np.arange(first * _BETWEEN_ASSAYS, now - WINDOW, _BETWEEN_ASSAYS).tolist():
        result = ledger.LabResult(
            start, start + WINDOW, incinerator.assay(start, start + WINDOW, mishaps=True)
        )
        ledger.add(database, AUTHOR, served, result)


@asynccontextmanager
async def streaming(services: Services) -> AsyncIterator[None]:
    """Send a reading every few seconds."""

    async def stream() -> None:
        while True:
            await asyncio.sleep(_STEP_SECONDS)
            with suppress(UnavailableError):
                await services.live.record(_readings(np.array([time.time()])))

    task = asyncio.create_task(stream())
    try:
        yield
    finally:
        task.cancel()


def _readings(times: Vector) -> list[Reading]:
    rows = zip(incinerator.tags(times, mishaps=True).tolist(), times.tolist(), strict=True)
    return [Reading(dict(zip(incinerator.UNITS, row, strict=True)), moment) for row, moment in rows]
