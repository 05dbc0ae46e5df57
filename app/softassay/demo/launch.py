"""Runs the service with the simulated incinerator feeding it."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

import numpy as np

from softassay.api.context import Services
from softassay.api.examples import DEMO_INPUTS, DEMO_MODEL
from softassay.demo import incinerator, seed
from softassay.errors import UnavailableError
from softassay.server import run, wiring
from softassay.serving.live import Reading
from softassay.settings import Settings, sqlite_url
from softassay_models.arrays import Vector

_STEP_SECONDS = 5.0


def run_demo(settings: Settings, companions: Sequence[wiring.Companion] = ()) -> None:
    """Serve the demo, by default from a database of its own."""
    if "database_url" not in settings.model_fields_set:
        settings = settings.model_copy(update={"database_url": sqlite_url("demo.db")})

    def prepare() -> str:
        services = wiring.services_for(settings)
        seed.refuse_real_database(services)
        seed.seed(services)
        sample = json.dumps(
            {"model": DEMO_MODEL, "as": "sample", "inputs": DEMO_INPUTS}, separators=(",", ":")
        )
        url = f"{run.address(settings)}/predict"
        return (
            f"\n\nThe sensor {DEMO_MODEL!r} follows a simulated incinerator. Its live estimate:\n\n"
            f"  curl '{url}?model={DEMO_MODEL}'\n\nAn estimate from six-hour means of your own:\n\n"
            f"  curl {url} -H 'Content-Type: application/json' -d '{sample}'\n"
        )

    run.serve(settings, companions=[_streaming, *companions], prepare=prepare)


@asynccontextmanager
async def _streaming(services: Services) -> AsyncIterator[None]:
    """Fill the sensor's window at once, then send a reading every few seconds."""

    async def record(times: Vector) -> None:
        rows = incinerator.tags(times, mishaps=True).tolist()
        values = [dict(zip(incinerator.UNITS, row, strict=True)) for row in rows]
        await services.live.record([Reading(*each) for each in zip(values, times.tolist(), strict=True)])

    async def stream() -> None:
        while True:
            await asyncio.sleep(_STEP_SECONDS)
            with suppress(UnavailableError):
                await record(np.array([time.time()]))

    gap = min(services.live.data_age(DEMO_MODEL) or np.inf, seed.WINDOW + incinerator.HOUR)
    await record(time.time() - np.arange(0, gap, incinerator.MINUTE)[::-1])
    task = asyncio.create_task(stream())
    try:
        yield
    finally:
        task.cancel()
