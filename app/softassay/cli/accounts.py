"""Commands for a sensor's history: feed it, account for it, and download it."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from softassay.cli import reading
from softassay.cli.alarms import minute
from softassay.cli.files import Output, save
from softassay.cli.models import Name, Reason
from softassay.cli.remote import Url, connect, given
from softassay.cli.saving import Force
from softassay.cli.terminal import AsJson, columns, progress, remark, result
from softassay.client.connection import model_path
from softassay.figures import figure, percent
from softassay.wording import counted

app = typer.Typer()

PANEL = "Use a sensor"
Line = Annotated[str | None, typer.Option(metavar="NAME", help="For a model with lines, which one.")]
Start = Annotated[str | None, typer.Option(metavar="2025-03-01", help="In the service's zone.")]
End = Annotated[str | None, typer.Option(metavar="2025-04-01", help="By default now.")]
_FLAGS = {name: f"--{name.replace('_', '-')} " for name in ("line", "line_column", "start", "end", "period")}
_STAMP_LENGTH = {"hour": 16, "day": 10, "month": 7, "year": 4}
_LONGEST_WAIT = 3600


@app.command(rich_help_panel=PANEL)
def feed(
    log: Annotated[Path, typer.Argument(metavar="LOG", exists=True, help="A historian's export.")],
    clock: Annotated[str | None, typer.Option("--time", metavar="COLUMN", help="Its time column.")] = None,
    line: Annotated[str | None, typer.Option(metavar="NAME", help="The line of all its rows.")] = None,
    line_column: Annotated[str | None, typer.Option(metavar="COLUMN", help="Names each row's line.")] = None,
    wait: Annotated[bool, typer.Option(help="Wait until the sensors' history is recomputed.")] = True,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    decimal: reading.Decimal = None,
    date_order: reading.DateOrder = None,
    timezone: reading.Timezone = None,
    read: reading.Read = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Send an export as readings. They fill the history, and never overwrite what was published."""
    how = reading.options(
        read, sheet=sheet, encoding=encoding, decimal=decimal, date_order=date_order, timezone=timezone
    )
    flags = reading.remedies() | _FLAGS | {"clock": "--time "}
    with connect(url) as remote, progress() as advance:
        advance(f"Sending {log.name}", None)
        with reading.as_flags(flags, log):
            fed = remote.feed(log, **how, **given({"clock": clock, "line": line, "line_column": line_column}))
        reading.show_notes(fed["notes"], "--read")
        for sensor in fed["sensors"] if wait else ():
            advance(f"Recomputing the history of {sensor['model']}", None)
            remote.summary(sensor["model"], "year", wait=_LONGEST_WAIT, **given({"line": sensor["line"]}))
    span = " to ".join(map(minute, (fed["start"], fed["end"])))
    names = ", ".join(dict.fromkeys(each["model"] for each in fed["sensors"]))
    stored = (
        f"Stored {counted(fed['readings'], 'reading')} of {counted(len(fed['tags']), 'tag')}, {span} UTC."
    )
    result(as_json, fed, f"{stored} They feed {names}." if names else stored)


@app.command(rich_help_panel=PANEL)
def summary(
    name: Name,
    period: Annotated[Literal["hour", "day", "month", "year"], typer.Option(help="Of each row.")] = "day",
    start: Start = None,
    end: End = None,
    line: Line = None,
    output: Output = None,
    force: Force = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show a sensor's accounts: mean, mass, and hours run, covered and over the limit. -o saves a CSV."""
    query = given({"start": start, "end": end, "line": line, "wait": _LONGEST_WAIT})
    with connect(url) as remote, reading.as_flags(_FLAGS):
        if output:
            route = model_path(name, "summary", "csv")
            save(remote, route, output, force, as_json, query=query | {"period": period})
            return
        found = remote.summary(name, period, **query)
    if not found["overall"]:
        result(as_json, found, "That time has not begun.")
        return
    rows = [_row(each["start"][: _STAMP_LENGTH[period]].replace("T", " "), each) for each in found["items"]]
    rows.append(_row("All", found["overall"]))
    heads = [
        found["timezone"],
        "Mean",
        "Interval",
        "Mass",
        "Run (h)",
        "Uncovered (h)",
        "Good",
        "Over (h)",
        "",
    ]
    result(as_json, found, columns([heads, *rows]))
    if found["overall"]["pending"]:
        remark("Late readings are still being worked in, so these figures may change.")


@app.command(rich_help_panel=PANEL)
def flow(
    name: Name,
    tag: Annotated[str, typer.Argument(metavar="TAG", help="The flue gas flow, or `none`.")],
    unit: Annotated[str | None, typer.Option(metavar="m3/h", help="Or m3/min, m3/s or '1000 m3/h'.")] = None,
    reason: Reason = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Name the flue gas flow, so that the accounts give the mass emitted."""
    if tag != "none" and not unit:
        raise typer.BadParameter("Say what the flow is in, such as m3/h.", param_hint="--unit")
    asked = {"flow": None if tag == "none" else {"tag": tag, "unit": unit}}
    with connect(url) as remote:
        model = remote.call("PUT", model_path(name, "settings"), json=asked, params=given({"reason": reason}))
    said = "give no mass" if tag == "none" else f"take the flow from {tag}, in {unit}"
    result(as_json, model, f"The accounts of {name} {said}.")


@app.command(rich_help_panel=PANEL)
def cartridge(
    name: Name,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="Note when it went in: a time, `now` or `none`.")
    ] = None,
    line: Line = None,
    reason: Reason = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show the running mean for the long-term sampler's cartridge that is in the stack."""
    path, query = model_path(name, "cartridge"), given({"line": line})
    with connect(url) as remote, reading.as_flags(_FLAGS):
        if start:
            asked = {"start": {"now": datetime.now(UTC), "none": None}.get(start, start)}
            model = remote.call("PUT", path, json=asked, params=query | given({"reason": reason}))
            if start == "none":
                result(as_json, model, f"{name} has no cartridge in the stack.")
                return
        found = remote.call("GET", path, params=query | {"wait": _LONGEST_WAIT})
    interval = "" if found["lower"] is None else f" ({figure(found['lower'])} to {figure(found['upper'])})"
    lines = [
        f"Since {minute(found['start'])} UTC: {figure(found['mean'])} {found['unit'] or ''}{interval}",
        f"Weighted by {found['weighted_by']}; {percent(found['coverage'])} of the time is covered.",
    ]
    if found["limit_status"]:
        lines.append(f"Against the limit of {found['limit']:g}: {found['limit_status'].replace('_', ' ')}.")
    result(as_json, found, "\n".join(lines))


@app.command(rich_help_panel="Files")
def estimates(
    name: Name,
    start: Start = None,
    end: End = None,
    line: Line = None,
    output: Output = None,
    force: Force = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Save a sensor's log of estimates as CSV, by default all of it."""
    query = given({"start": start, "end": end, "line": line})
    with connect(url) as remote, reading.as_flags(_FLAGS):
        save(remote, model_path(name, "estimates", "csv"), output, force, as_json, query=query)


def _row(title: str, account: Mapping[str, Any]) -> list[str]:
    def amount(key: str, unit: str) -> str:
        return (
            figure(None)
            if account[key] is None
            else f"{figure(float(f'{account[key]:.3g}'))} {account[unit] or ''}"
        )

    def hours(key: str) -> str:
        return figure(None) if account[key] is None else f"{account[key]:.1f}"

    remarks = ["recomputed"] if account["recomputed"] else []
    if account["mass"] is not None and account["mass_hours"] < 0.99 * account["covered_hours"]:
        remarks.append(f"mass of {hours('mass_hours')} h only")
    return [
        title,
        amount("mean", "unit"),
        "" if account["lower"] is None else f"{figure(account['lower'])} to {figure(account['upper'])}",
        amount("mass", "mass_unit"),
        hours("running_hours") if account["running_hours"] or account["stopped_hours"] else figure(None),
        hours("uncovered_hours"),
        percent(account["good_share"]),
        hours("hours_over_limit"),
        ", ".join(remarks),
    ]
