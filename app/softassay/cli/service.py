"""Commands that run the service."""

from typing import Annotated

import typer

PANEL = "Run the service"
app = typer.Typer()

Host = Annotated[
    str | None,
    typer.Option(help="The address to listen on. Any but loopback needs keys.", show_default="127.0.0.1"),
]
Port = Annotated[int | None, typer.Option(min=1, max=65535, help="The HTTP port.", show_default="8000")]


@app.command(rich_help_panel=PANEL)
def serve(
    host: Host = None,
    port: Port = None,
    workers: Annotated[int, typer.Option(min=1, help="How many processes answer HTTP.")] = 1,
    fit_worker: Annotated[bool, typer.Option(help="Run fits here, not only in `softassay worker`.")] = True,
) -> None:
    """Serve the API and the console, and run fits. SOFTASSAY_DATABASE_URL names the database."""
    from softassay.server import run
    from softassay.settings import load_settings

    run.serve(load_settings(host=host, port=port), workers, fit_worker)


@app.command(rich_help_panel=PANEL)
def demo(host: Host = None, port: Port = None) -> None:
    """Serve a simulated incinerator with a fitted sensor. It has a database of its own."""
    from softassay.demo import launch
    from softassay.settings import load_settings

    launch.run_demo(load_settings(host=host, port=port))


@app.command(rich_help_panel=PANEL)
def worker() -> None:
    """Run fits only. Start any number, on any machine that reaches the database."""
    from softassay.server import run
    from softassay.settings import load_settings

    run.work(load_settings())
