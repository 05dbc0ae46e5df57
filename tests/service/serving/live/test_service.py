import asyncio

import pytest

from softassay.errors import UnavailableError
from softassay.serving.live import Live, Reading
from softassay.serving.sensors import Sensors
from softassay.settings import Settings
from softassay.store import estimates, readings
from softassay.store.database import Database
from tests.service.live_plant import Plant


def test_concurrent_readings_are_all_stored_and_an_outage_loses_no_estimate(service, monkeypatch):
    plant = Plant(service.client)
    database = Database(service.database_url)
    live = Live(database, Sensors(database), Settings())

    def away(*_arguments):
        raise UnavailableError("The database is unavailable.")

    async def run():
        with database.read() as connection:
            cursor = readings.last_id(connection)
        await asyncio.gather(
            *(live.record([Reading(plant.row(at), plant.times[at])]) for at in range(-90, 0))
        )
        with database.read() as connection:
            assert len(readings.after(connection, cursor)) == 90
        before = await live.current(plant.name)
        with monkeypatch.context() as outage:
            outage.setattr(database, "read", away)
            outage.setattr(database, "write", away)
            with pytest.raises(UnavailableError):
                await live.record([Reading(plant.row(0))])
            with pytest.raises(UnavailableError):
                live.flush()
            await asyncio.sleep(0.02)
            assert await live.current(plant.name) == before
        return before

    estimate = asyncio.run(run())
    live.flush()
    with database.read() as connection:
        logged = estimates.entries(connection, plant.name, 0, 1e10, detail=True)
    database.close()
    assert estimate.quality == "good"
    assert any(each.value == pytest.approx(estimate.value) for each in logged)
