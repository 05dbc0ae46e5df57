import asyncio
from contextlib import suppress

import pytest
from pymodbus.client import AsyncModbusTcpClient

from softassay.plant import modbus
from softassay.plant.settings import PlantSettings
from tests.service.harness import PATIENCE, free_port
from tests.service.plant.rig import floats

pytestmark = pytest.mark.anyio


async def test_registers_can_be_read_under_any_unit_id_and_nothing_else_can_be_done(module_rig):
    settings = PlantSettings(modbus_port=free_port())
    async with (
        modbus.serving(module_rig.board, settings),
        AsyncModbusTcpClient("127.0.0.1", port=settings.modbus_port, timeout=PATIENCE) as client,
    ):
        refused = [
            await client.write_register(0, 0),
            await client.write_registers(0, [0, 0]),
            await client.readwrite_registers(read_address=0, read_count=1, values=[0]),
            await client.mask_write_register(address=0),
            await client.write_coil(0, True),
            await client.read_coils(0),
            await client.diag_clear_counters(),
        ]
        assert [each.exception_code for each in refused] == [1] * 7
        assert (await client.read_holding_registers(65535, count=2)).exception_code == 2
        for unit in (0, 1, 255):
            for ask in (client.read_holding_registers, client.read_input_registers):
                answer = await ask(0, count=2, device_id=unit)
                assert floats(answer.registers) == pytest.approx([1234.5678])


@pytest.mark.parametrize(("allowed", "answered"), [("127.0.0.2", False), ("127.0.0.2, 127.0.0.0/31", True)])
async def test_only_listed_clients_are_answered(module_rig, allowed, answered):
    settings, reply = PlantSettings(modbus_port=free_port(), modbus_clients=allowed), b""
    async with modbus.serving(module_rig.board, settings):
        reader, writer = await asyncio.open_connection("127.0.0.1", settings.modbus_port)
        writer.write(bytes.fromhex("0001 0000 0006 01 03 0000 0002"))
        with suppress(ConnectionError):
            reply = await reader.read(100)
        writer.close()
    assert reply == (bytes.fromhex("0001 0000 0007 01 03 04 449a 522b") if answered else b"")


@pytest.mark.parametrize(
    ("request_", "answer"),
    [
        ("03 0000 0000", "83 03"),
        ("04 0000 007e", "84 03"),
        ("01 0000 0000", "81 01"),
        ("03 0000 007d", "03 fa"),
    ],
)
async def test_a_read_takes_1_to_125_registers(module_rig, request_, answer):
    settings = PlantSettings(modbus_port=free_port())
    async with modbus.serving(module_rig.board, settings):
        reader, writer = await asyncio.open_connection("127.0.0.1", settings.modbus_port)
        writer.write(bytes.fromhex(f"0009 0000 0006 07 {request_}"))
        reply = await reader.read(300)
        writer.close()
    assert (reply[:2], reply[6:9]) == (b"\0\x09", bytes.fromhex(f"07 {answer}"))
