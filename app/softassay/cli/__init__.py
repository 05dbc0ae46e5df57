"""The `softassay` command. Heavy imports wait until a command needs them, so `--help` is instant."""

import io
import sys
from collections.abc import Sequence

import typer

from softassay.cli import (
    accounts,
    advice,
    alarms,
    assays,
    datasets,
    files,
    fit,
    keys,
    lines,
    models,
    predict,
    service,
    simulate,
    upkeep,
)
from softassay.cli.terminal import remark
from softassay.errors import BusyError, SoftassayError, UnavailableError

app = typer.Typer(
    help="Soft sensors: live estimates from plant data and a few lab assays.",
    epilog="Exit codes: 0 done, 1 refused or failed, 2 wrong usage, 3 service unavailable, 130 interrupted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (service, fit, models, lines, predict, accounts, advice, upkeep, files, simulate):
    app.add_typer(commands.app)
app.add_typer(datasets.app, name="datasets", rich_help_panel="Make a sensor")
app.add_typer(alarms.app, name="alarms", rich_help_panel=accounts.PANEL)
app.add_typer(assays.app, name="assays", rich_help_panel=upkeep.PANEL)
app.add_typer(keys.app, name="keys", rich_help_panel=service.PANEL)

# What to do here about an error's code. The names in braces come from the error's `about`.
_ADVICE = {
    "no_key": "Put it in SOFTASSAY_KEY. `softassay keys create` makes one.",
    "unreachable": "Start it in another terminal with `softassay serve`, or give its address with --url or "
    "SOFTASSAY_URL.",
    "no_dataset": "`softassay datasets list` lists them.",
    "no_model": "`softassay models` lists the names.",
    "no_version": "`softassay models {model}` lists them.",
    "no_assay": "`softassay assays list {model}` lists them.",
    "no_event": "`softassay alarms list {model}` lists them.",
    "no_exclusion": "`softassay assays list {model}` lists them.",
    "nothing_new": "`softassay assays add {model}` takes one.",
    "other_meaning": "`softassay retire {model}` takes it out.",
    "in_first_sheet": "`softassay assays exclude` does that.",
    "not_in_service": "`softassay promote {model} VERSION` puts a version in service.",
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A refusal is one message on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows a redirected output has the local code page, which lacks most tags' letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="softassay")
    except SoftassayError as error:
        remark(f"Error: {error} {error.advice(_ADVICE)}".strip())
        sys.exit(3 if isinstance(error, UnavailableError | BusyError) else 1)
