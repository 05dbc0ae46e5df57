"""The serving objects in this process, on a database of their own, and small conveniences for clients."""

import asyncio
import time

from pymodbus.client import ModbusTcpClient

from softassay.feedback import promotion
from softassay.plant.board import Board
from softassay.schemas.audit import Author
from softassay.serving.live import Live, Reading
from softassay.serving.sensors import Sensors
from softassay.settings import Settings
from softassay.store import models
from softassay.training import derive
from tests.service.harness import PATIENCE

AUTHOR = Author("test", None)


class Rig:
    def __init__(self, database, exports):
        self.database, self._exports = database, exports
        self.sensors = Sensors(database)
        self.live = Live(database, self.sensors, Settings())
        self.board = Board(database, self.sensors, self.live)

    def add(self, name, kind="dxn"):
        version = derive.import_(self.database, AUTHOR, name, self._exports[kind], "")
        promotion.promote(self.database, AUTHOR, name, version.version)
        self.sensors.refresh()

    def retire(self, name):
        promotion.promote(self.database, AUTHOR, name, None)
        self.sensors.refresh()

    def delete(self, name):
        self.retire(name)
        with self.database.write(models.LOCK) as connection:
            models.delete(connection, AUTHOR, name)

    async def send(self, values):
        await self.live.record([Reading(values)])
        await self.board.publish()

    def signal(self, name):
        return self.board.signal([block for block in self.board.blocks if block.name == name][-1])


async def eventually(condition):
    """Return the first true value of `await condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (result := await condition()):
        assert time.monotonic() < deadline
        await asyncio.sleep(0.02)
    return result


def floats(words, order="big"):
    """Decode registers as pymodbus's client does."""
    return [
        ModbusTcpClient.convert_from_registers(words[at : at + 2], ModbusTcpClient.DATATYPE.FLOAT32, order)
        for at in range(0, len(words), 2)
    ]
