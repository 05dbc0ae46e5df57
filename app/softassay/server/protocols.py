"""The plant protocols that were asked for, as companions of the service."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from ipaddress import IPv4Address, IPv6Address

from softassay.api.http.access import is_loopback
from softassay.api.http.context import Services
from softassay.errors import ConflictError
from softassay.loops import repeating
from softassay.plant.board import Board
from softassay.plant.extras import require
from softassay.plant.settings import PlantSettings, load_plant_settings, variable
from softassay.server.ports import free_address
from softassay.server.wiring import BackgroundService
from softassay.settings import Settings

_Outlet = Callable[[Board], AbstractAsyncContextManager[None]]


def companions(
    settings: Settings, modbus_port: int | None, opcua_port: int | None
) -> list[BackgroundService]:
    """Check all that can be checked before the service starts, where a refusal is one clear line."""
    plant = load_plant_settings(modbus_port=modbus_port, opcua_port=opcua_port)
    ports = [port for port in (settings.port, plant.modbus_port, plant.opcua_port) if port]
    if len(set(ports)) < len(ports):
        raise ConflictError("--port, --modbus-port and --opcua-port must differ.")
    outlets: dict[str, _Outlet] = {}
    if plant.modbus_port:
        require("pymodbus", "Modbus")
        from softassay.plant import modbus

        address = _free_address("modbus", plant.modbus_host, plant.modbus_port)
        notice = f"Modbus TCP: {address}{_reach('modbus', plant.modbus_host, settings)}"
        outlets[notice] = partial(modbus.serving, settings=plant)
    if plant.opcua_port:
        require("asyncua", "OPC UA")
        from softassay.plant import opcua_server

        url = f"opc.tcp://{_free_address('opcua', plant.opcua_host, plant.opcua_port)}"
        notice = f"OPC UA: {url}{_reach('opcua', plant.opcua_host, settings)}"
        outlets[notice] = partial(opcua_server.serving, admission=opcua_server.Admission(plant), url=url)
    found: list[BackgroundService] = [partial(_publishing, outlets, plant.publish_seconds)] if outlets else []
    return [*found, _subscriber(plant)] if plant.opcua_source_url else found


@asynccontextmanager
async def _publishing(outlets: dict[str, _Outlet], seconds: float, services: Services) -> AsyncIterator[None]:
    board = Board(services.database, services.sensors, services.live)
    await board.publish()
    async with repeating(board.publish, seconds, "Publishing estimates"), AsyncExitStack() as stack:
        for notice, outlet in outlets.items():
            await stack.enter_async_context(outlet(board))
            print(notice, flush=True)
        yield


def _subscriber(plant: PlantSettings) -> BackgroundService:
    require("asyncua", "SOFTASSAY_OPCUA_SOURCE_URL")
    from softassay.plant.opcua_source import OpcuaSource, SourceSetup

    setup = SourceSetup(plant)
    return lambda services: repeating(
        OpcuaSource(setup, services.sensors, services.live).follow,
        plant.opcua_source_seconds,
        f"Reading from {plant.opcua_source_url}",
    )


def _free_address(protocol: str, host: IPv4Address | IPv6Address, port: int) -> str:
    return free_address(str(host), port, f"Change --{protocol}-port or {variable(f'{protocol}_host')}.")


def _reach(protocol: str, host: IPv4Address | IPv6Address, settings: Settings) -> str:
    """Tell someone who opened HTTP to the network why this protocol did not follow."""
    if host.is_loopback and not is_loopback(settings.host):
        return f" (this machine only; {variable(f'{protocol}_host')} opens it)"
    return ""
