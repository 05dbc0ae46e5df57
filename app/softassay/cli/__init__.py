"""The `softassay` command. Heavy imports wait until a command needs them, so `--help` is instant."""

import sys

import typer

from softassay.cli import keys, service
from softassay.errors import SoftassayError

app = typer.Typer(
    help="Soft sensors: live estimates from plant data and a few lab assays.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(service.app)
app.add_typer(keys.app, name="keys", rich_help_panel=service.PANEL)


def main() -> None:
    """Run a command. A refusal is one line on standard error, and exit code 1."""
    try:
        app(prog_name="softassay")
    except SoftassayError as error:
        sys.exit(f"Error: {error}")
