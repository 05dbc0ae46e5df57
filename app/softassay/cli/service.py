"""Commands that run the service."""

import csv
import io
from pathlib import Path
from typing import Annotated

import typer

from softassay.cli.database import opened
from softassay.cli.terminal import say

PANEL = "Run the service"
app = typer.Typer()

Host = Annotated[
    str | None,
    typer.Option(help="The address to listen on. Any but loopback needs keys.", show_default="127.0.0.1"),
]
Port = Annotated[int | None, typer.Option(min=1, max=65535, help="The HTTP port.", show_default="8000")]
ModbusPort = Annotated[
    int | None, typer.Option(min=1, max=65535, help="Also serve Modbus TCP here, usually 502.")
]
OpcuaPort = Annotated[
    int | None, typer.Option(min=1, max=65535, help="Also serve OPC UA here, usually 4840.")
]


@app.command(rich_help_panel=PANEL)
def serve(
    host: Host = None,
    port: Port = None,
    workers: Annotated[int, typer.Option(min=1, help="How many processes answer HTTP.")] = 1,
    fit_worker: Annotated[bool, typer.Option(help="Run fits here, not only in `softassay worker`.")] = True,
    modbus_port: ModbusPort = None,
    opcua_port: OpcuaPort = None,
) -> None:
    """Serve the API and the console, and run fits. SOFTASSAY_DATABASE_URL names the database."""
    from softassay.server import protocols, run
    from softassay.settings import load_settings

    settings = load_settings(host=host, port=port)
    run.serve(settings, workers, fit_worker, protocols.companions(settings, modbus_port, opcua_port))


@app.command(rich_help_panel=PANEL)
def demo(
    host: Host = None, port: Port = None, modbus_port: ModbusPort = None, opcua_port: OpcuaPort = None
) -> None:
    """Serve a simulated incinerator with a fitted sensor. It has a database of its own."""
    from softassay.demo import launch
    from softassay.server import protocols
    from softassay.settings import load_settings

    settings = load_settings(host=host, port=port)
    launch.run_demo(settings, protocols.companions(settings, modbus_port, opcua_port))


@app.command(rich_help_panel=PANEL)
def worker() -> None:
    """Run fits only. Start any number, on any machine that reaches the database."""
    from softassay.server import run
    from softassay.settings import load_settings

    run.work(load_settings())


@app.command(rich_help_panel=PANEL)
def registers() -> None:
    """Print each sensor's first Modbus address and its class numbers, as CSV."""
    from softassay.plant.board import assigned_blocks
    from softassay.plant.register_map import address_of

    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["address", "sensor", "deleted", "classes"])
    for block in assigned_blocks(opened()):
        classes = "; ".join(f"{number}={label}" for number, label in enumerate(block.classes, 1))
        table.writerow([address_of(block), block.key, "yes" if block.deleted else "no", classes])
    say(text.getvalue().removesuffix("\n"))


@app.command(rich_help_panel=PANEL)
def certificate(
    folder: Annotated[Path, typer.Argument(help="Where to write the certificate and its key.")],
    host: Annotated[
        list[str] | None, typer.Option(help="Another name or address that clients use for this machine.")
    ] = None,
    organisation: Annotated[str, typer.Option(help="Who runs this installation.")] = "softassay",
) -> None:
    """Make a self-signed certificate for OPC UA, and print the settings that use it."""
    from softassay.plant.extras import require

    require("asyncua", "An OPC UA certificate")
    from softassay.plant import opcua_certificates

    public, private = opcua_certificates.create(folder.absolute(), host or [], organisation)
    typer.echo(f"SOFTASSAY_OPCUA_CERTIFICATE={public}\nSOFTASSAY_OPCUA_PRIVATE_KEY={private}")
