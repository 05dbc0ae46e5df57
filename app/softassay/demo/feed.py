"""The simulated plant's readings: its last few days at once, and then as they happen."""

import time
from contextlib import AbstractAsyncContextManager

import numpy as np

from softassay.api.http.context import Services
from softassay.api.http.examples import DEMO_MODEL
from softassay.demo import incinerator
from softassay.demo.exports import PRESENT, WINDOW
from softassay.demo.incinerator import DAY, HOUR, MINUTE
from softassay.demo.seed import AUTHOR
from softassay.feedback import entering
from softassay.loops import repeating
from softassay.serving.live import Reading
from softassay.serving.live.publications import Publications
from softassay.serving.live.replay import Replay
from softassay.serving.live.sources import StoredReadings
from softassay.store import models, readings
from softassay_models.arrays import Vector

_STEP_SECONDS = 5.0
_HISTORY, _HISTORY_STEP, _BETWEEN_ASSAYS = 2.5 * DAY, MINUTE, 12 * HOUR


def catch_up(services: Services) -> None:
    """Store the readings, estimates and assays of the time for which the demo was not running."""
    database, served, now = services.database, services.sensors.active[DEMO_MODEL], time.time()
    shift = _shift(services)
    with database.write(readings.LOCK) as connection:
        since = max(readings.time_back(connection, now, 0) or 0.0, now - _HISTORY)
        times = np.arange(now, since, -_HISTORY_STEP)[::-1]
        readings.add(connection, [each.packed(now) for each in _readings(times, shift)])
    log = Publications(database)
    with database.read() as connection:
        replay = Replay(StoredReadings(connection))
        for moment in times.tolist():
            log.note(replay.at(moment, served).estimate(moment), 0.0, moment, asked=False)
    log.flush()
    # Sampling starts at 06:00 and 18:00 of the simulation, between its upsets.
    first = (since - shift) // _BETWEEN_ASSAYS * _BETWEEN_ASSAYS + 1.5 * _BETWEEN_ASSAYS
    for start in np.arange(first, now - shift - WINDOW, _BETWEEN_ASSAYS).tolist():
        if np.isfinite(value := incinerator.assay(start, start + WINDOW, upsets=True)):
            entering.add(
                database, AUTHOR, served, entering.LabReport(start + shift, start + shift + WINDOW, value)
            )


def streaming(services: Services) -> AbstractAsyncContextManager[None]:
    """Send a reading every few seconds."""
    shift = _shift(services)
    return repeating(
        lambda: services.live.record(_readings(np.array([time.time()]), shift)), _STEP_SECONDS, "Simulating"
    )


def _shift(services: Services) -> float:
    """Return how far the clock is ahead of the simulation, which reached `PRESENT` at the first start."""
    with services.database.read() as connection:
        return models.get(connection, DEMO_MODEL).created.timestamp() // HOUR * HOUR - PRESENT


def _readings(times: Vector, shift: float) -> list[Reading]:
    rows = zip(incinerator.tags(times - shift, upsets=True).tolist(), times.tolist(), strict=True)
    return [Reading(dict(zip(incinerator.UNITS, row, strict=True)), moment) for row, moment in rows]
