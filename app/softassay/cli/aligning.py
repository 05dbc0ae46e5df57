"""The options that say how to align a log with a lab sheet, which two commands share."""

import json
from typing import Annotated, Any

import typer

from softassay.cli import reading
from softassay.cli.remote import given

_FIELDS = ("target", "start", "end", "window", "time", "line", "flow", "running", "max_hold", "min_coverage")
FLAGS = {name: f"--{name.replace('_', '-')} " for name in _FIELDS}
FLAGS |= {"live_window": "--live-window ", "delays": "--delay ", "derived": "--derived "}


def option(text: str, metavar: str | None = None, *names: str) -> Any:
    """Return an option in this group."""
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="A process log and a lab sheet")


Start = Annotated[str | None, option("The lab's column with the start of sampling.", "COLUMN")]
End = Annotated[str | None, option("The lab's column with the end of sampling.", "COLUMN")]
Length = Annotated[str | None, option("Or one length, ending at each assay's time.", "6h")]
Runs = Annotated[str | None, option('When the plant runs, such as "steam > 20".', "TEST")]
Delay = Annotated[list[str] | None, option("A tag's time to reach the stack. Repeatable.", "TAG=20m")]
Derived = Annotated[
    list[str] | None, option('A tag made from others, such as "cold=T < 850". Repeatable.', "NAME=FORMULA")
]
Flow = Annotated[str | None, option("The flue gas flow, which weighs the parts of a long assay.", "TAG")]
LiveWindow = Annotated[str | None, option("The window of live estimates, if not the assays'.", "6h")]
MaxHold = Annotated[str | None, option("How long a reading stands when none follows.", "15m")]
MinCoverage = Annotated[float | None, option("The share of a window to be covered.", "0.5")]
Clock = Annotated[str | None, option("The log's time column, if it has several.", "COLUMN", "--time")]


def request(delay: list[str] | None, derived: list[str] | None, **fields: Any) -> dict[str, Any]:
    """Return the fields of an alignment that were given."""
    check_finite(fields)
    delays, formulas = reading.pairs(delay, "--delay", last=True), reading.pairs(derived, "--derived")
    return given(fields | {"delays": _once(delays, "--delay"), "derived": _once(formulas, "--derived")})


def check_period(alignment: dict[str, Any]) -> None:
    """Refuse, before any file is sent, an alignment that does not say when sampling took place."""
    if "window" not in alignment and not {"start", "end"} <= alignment.keys():
        raise typer.BadParameter(
            "Say when each assay was sampled: --start COLUMN --end COLUMN, or --window 6h."
        )


def check_finite(fields: dict[str, Any]) -> None:
    """Refuse nan and inf, which JSON cannot hold."""
    try:
        json.dumps(fields, allow_nan=False)
    except ValueError:
        raise typer.BadParameter("A number must be finite.") from None


def _once(pairs: list[tuple[str, str]], flag: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value:
            raise typer.BadParameter(f"{name!r} is given twice.", param_hint=flag)
    return found
