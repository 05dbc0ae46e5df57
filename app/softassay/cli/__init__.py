"""The `softassay` command."""

import typer

app = typer.Typer()


@app.callback()
def root() -> None:
    """softassay"""


@app.command()
def serve(port: int = 8000) -> None:
    from softassay.server import run
    from softassay.settings import Settings

    run.serve(Settings(port=port))


def main() -> None:
    app()
