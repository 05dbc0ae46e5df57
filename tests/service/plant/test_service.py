"""One real service, read by real clients."""

import re
import shutil
import socket
import subprocess
import sys

import pytest
from asyncua import Client
from pymodbus.client import ModbusTcpClient
from typer.testing import CliRunner

from softassay import cli
from softassay.errors import ConflictError, InvalidInputError
from softassay.server import protocols
from softassay.settings import Settings
from tests.service.harness import PATIENCE, Service, environment, free_port, wait_for
from tests.service.plant.rig import floats
from tests.service.plant_data import INPUTS, body_of, predict


@pytest.fixture(scope="module", params=[1, pytest.param(2, marks=pytest.mark.slow)], ids="workers={}".format)
def plant(request, module_rig, tmp_path_factory):
    module_rig.add("dxn")
    module_rig.add("alarm", "alarm")
    modbus, opcua = free_port(), free_port()
    flags = ["--workers", request.param, "--no-fit-worker", "--modbus-port", modbus, "--opcua-port", opcua]
    url = module_rig.database.url.render_as_string(hide_password=False)
    service = Service(tmp_path_factory.mktemp("plant"), url, *flags, publish_seconds=0.1)
    try:
        service.wait_until_up()
        service.modbus, service.opcua = modbus, opcua
        predict(service.client, "dxn", INPUTS, **{"as": "reading"})
        service.estimate = body_of(service.client.get("/predict?model=dxn"))
        wait_for(lambda: registers(service, 106, 1) == [192])
        yield service
    finally:
        service.stop()
    assert "Traceback" not in service.output


def registers(service, address, count):
    with ModbusTcpClient("127.0.0.1", port=service.modbus, timeout=PATIENCE) as client:
        return client.read_holding_registers(address, count=count).registers


def numbers(service):
    return [service.estimate[field] for field in ("value", "lower", "upper")]


def test_pymodbus_reads_what_http_gives_and_the_heartbeat_moves(plant):
    assert floats(registers(plant, 100, 6)) == pytest.approx(numbers(plant), rel=1e-7)
    beat = registers(plant, 107, 1)
    wait_for(lambda: registers(plant, 107, 1) > beat)


@pytest.mark.skipif(not shutil.which("mbpoll"), reason="mbpoll is not installed")
def test_mbpoll_reads_what_http_gives(plant):
    options = f"-1 -0 -B -o 10 -t 3:float -r 100 -c 3 -p {plant.modbus} 127.0.0.1".split()
    output = subprocess.run(["mbpoll", *options], capture_output=True, text=True, check=True).stdout
    assert list(map(float, re.findall(r"\[10\d\]:\s+(\S+)", output))) == pytest.approx(
        numbers(plant), rel=1e-5
    )


@pytest.mark.anyio
async def test_asyncua_reads_what_http_gives(plant):
    async with Client(f"opc.tcp://127.0.0.1:{plant.opcua}", PATIENCE, watchdog_intervall=PATIENCE) as client:
        sensor = await client.nodes.objects.get_child(["2:Sensors", "2:dxn"])
        nodes = [await sensor.get_child(f"2:{name}") for name in ("Value", "Lower", "Upper")]
        assert await client.read_values(nodes) == numbers(plant)


def test_the_registers_command_lists_addresses_and_classes(plant):
    result = CliRunner().invoke(cli.app, ["registers"], env={"SOFTASSAY_DATABASE_URL": plant.database_url})
    assert result.stdout == "address,sensor,deleted,classes\n100,dxn,no,\n150,alarm,no,1=under; 2=over\n"


@pytest.mark.parametrize(("library", "ports"), [("pymodbus", (502, None)), ("asyncua", (None, 4840))])
def test_a_missing_library_is_explained(monkeypatch, library, ports):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InvalidInputError, match=f"needs {library}: install softassay with the `plant` extra"):
        protocols.companions(Settings(), *ports)


def test_the_libraries_are_not_imported_unless_asked_for(database_url):
    code = (
        "import sys, softassay.cli, softassay.server.protocols as module;"
        "print(module.companions(module.Settings(), None, None), {'asyncua', 'pymodbus'} & {*sys.modules})"
    )
    output = subprocess.check_output([sys.executable, "-c", code], env=environment(database_url), text=True)
    assert output.strip() == "[] set()"


def test_a_port_that_is_taken_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(ConflictError, match="Change --modbus-port"):
            protocols.companions(Settings(), port, None)
        with pytest.raises(ConflictError, match="must differ"):
            protocols.companions(Settings(port=port), None, port)
