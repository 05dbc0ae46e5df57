"""A Modbus TCP server that can only be read."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ipaddress import ip_address
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu, PDUexception
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from softassay.plant.board import Board
from softassay.plant.register_map import REGISTERS, RegisterMap
from softassay.plant.settings import PlantSettings

log = logging.getLogger(__name__)

_READ_FUNCTIONS = (3, 4)
_EXCEPTION_BIT = 0x80
_EVERY_UNIT = 0
# Without this, clients that lost power would keep their places among the 100 connections for ever.
_MOST_SILENCE = 900.0


class _Connection(ServerRequestHandler):
    """pymodbus would also serve coils, diagnostics and file records, and serve them to anyone."""

    server: "_Server"

    def callback_connected(self) -> None:
        super().callback_connected()
        peer = self.transport.get_extra_info("peername") if self.transport else None
        allowed = self.server.settings.modbus_clients
        if allowed and not (peer and any(ip_address(peer[0]) in network for network in allowed)):
            log.warning("A Modbus client at %s is not in SOFTASSAY_MODBUS_CLIENTS.", peer and peer[0])
            self.close()

    async def handle_request(self, pdu: ModbusPdu, addr: tuple[Any, ...] | None = None) -> None:
        if pdu.function_code in _READ_FUNCTIONS:
            return await super().handle_request(pdu, addr)
        # A read of none or of more than 125 registers arrives as an exception. The protocol gives it code 3.
        function = pdu.function_code & ~_EXCEPTION_BIT
        code = ExcCodes.ILLEGAL_VALUE if function in _READ_FUNCTIONS else ExcCodes.ILLEGAL_FUNCTION
        refusal = PDUexception(pdu.dev_id, function, code, transaction_id=pdu.transaction_id)
        return self.server_send(refusal, addr)


class _Server(ModbusTcpServer):
    def __init__(self, board: Board, settings: PlantSettings) -> None:
        self.settings, self._map = settings, RegisterMap(board, settings)
        registers = SimData(0, count=REGISTERS, datatype=DataType.REGISTERS, readonly=True)
        super().__init__(
            SimDevice(_EVERY_UNIT, registers, action=self._fill),
            address=(str(settings.modbus_host), settings.modbus_port or 0),
            max_silence=_MOST_SILENCE,
        )

    def callback_new_connection(self) -> ServerRequestHandler:
        return _Connection(self, None, None, None)

    async def _fill(
        self, _function: int, _start: int, address: int, count: int, registers: list[int], _written: object
    ) -> None:
        registers[address : address + count] = self._map.read(address, count)


@asynccontextmanager
async def serving(board: Board, settings: PlantSettings) -> AsyncIterator[None]:
    """Answer Modbus clients."""
    server = _Server(board, settings)
    await server.serve_forever(background=True)
    try:
        yield
    finally:
        await server.shutdown()
