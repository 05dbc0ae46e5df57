"""`softassay alarms`: list, acknowledge and set a sensor's alarms, and set the webhook."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from softassay.cli.models import Name, Reason
from softassay.cli.remote import Url, connect, given
from softassay.cli.terminal import AsJson, columns, result
from softassay.client.answers import AlarmEventJson
from softassay.client.connection import model_path
from softassay.figures import figure

app = typer.Typer(help="List, acknowledge and set alarms.", no_args_is_help=True)


@app.command("list")
def list_(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="By default every model.")] = None,
    line: Annotated[str | None, typer.Option(metavar="NAME", help="By default every line.")] = None,
    active: Annotated[bool, typer.Option("--active", help="Only those that still last.")] = False,
    last: Annotated[int, typer.Option(metavar="COUNT", min=1, max=1000, help="How many to show.")] = 50,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List alarms, newest first."""
    with connect(url) as remote:
        events = remote.events(name, limit=last, **given({"line": line, "active": active or None}))
    heads = ["Id", "Sensor", "Alarm", "Start (UTC)", "End (UTC)", "Peak", "Seen by", "Tags"]
    result(as_json, events, columns([heads, *map(_row, events)]) if events else "There are no such alarms.")


@app.command()
def acknowledge(
    name: Name,
    event: Annotated[int, typer.Argument(metavar="ID", help="From `softassay alarms list`.")],
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Such as what was done.")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Say that an alarm has been seen. That does not end it."""
    with connect(url) as remote:
        seen = remote.acknowledge(name, event, note)
    result(as_json, seen, f"Alarm {event} of {name} is acknowledged by {(seen['acknowledged'] or {})['by']}.")


@app.command("set")
def set_(
    name: Name,
    warning: Annotated[str | None, typer.Option(metavar="LEVEL", help="An early alarm, or `none`.")] = None,
    deadband: Annotated[
        str | None,
        typer.Option(metavar="AMOUNT", help="How far under its level an alarm ends; `none` is 5%."),
    ] = None,
    delay: Annotated[str | None, typer.Option(metavar="10m", help="How long a level must be passed.")] = None,
    quality_delay: Annotated[
        str | None, typer.Option(metavar="1m", help="The same for lost quality.")
    ] = None,
    off: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="An alarm to switch off, or `none`. Repeatable.")
    ] = None,
    reason: Reason = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Change the settings that are given, and show them all."""
    typed = given({"warning": warning, "deadband": deadband, "delay": delay, "quality_delay": quality_delay})
    changes: dict[str, Any] = {key: None if text == "none" else text for key, text in typed.items()}
    if off:
        changes["off"] = [kind for kind in off if kind != "none"]
    with connect(url) as remote, remote.stream("GET", model_path(name)) as answer:
        answer.read()
        settings = answer.json()["settings"]["alarms"]
        if changes:
            settings = remote.call(
                "PUT",
                model_path(name, "settings"),
                json={"alarms": settings | changes},
                params=given({"reason": reason}),
                headers={"If-Match": answer.headers["ETag"]},
            )["settings"]["alarms"]
    rows = [
        ["Warning level", "none" if settings["warning"] is None else f"{settings['warning']:g}"],
        ["Deadband", "5% of each level" if settings["deadband"] is None else f"{settings['deadband']:g}"],
        ["Delay", settings["delay"]],
        ["Delay for lost quality", settings["quality_delay"]],
        ["Switched off", ", ".join(settings["off"]) or "none"],
    ]
    result(as_json, settings, columns(rows))


@app.command()
def webhook(
    address: Annotated[str | None, typer.Argument(metavar="ADDRESS", help="Where to send alarms.")] = None,
    test: Annotated[bool, typer.Option("--test", help="Queue a test message.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Stop sending, and drop what waits.")] = False,
    reason: Reason = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show or set where every model's alarms are sent. It needs an admin's key."""
    if bool(address) + test + remove > 1:
        raise typer.BadParameter("Give one of ADDRESS, --test and --remove.")
    why = given({"reason": reason})
    with connect(url) as remote:
        if address:
            found = remote.call("PUT", "/webhook", json={"url": address}, params=why)
        elif remove:
            found = remote.call("DELETE", "/webhook", params=why)
        else:
            found = remote.call("POST", "/webhook/test") if test else remote.call("GET", "/webhook")
    result(as_json, found, _webhook_text(found))


def _webhook_text(found: Mapping[str, Any]) -> str:
    if found["url"] is None:
        return "There is no webhook."
    lines = [
        f"Alarms go to {found['url']}. Waiting: {found['waiting']}. Given up: {found['given_up']}.",
        found["last_delivered"] and f"The last was delivered at {minute(found['last_delivered'])} UTC.",
        found["last_error"] and f"The latest attempt failed. {found['last_error']}",
        found["secret"] and f"The secret that signs them, shown only this once: {found['secret']}",
    ]
    return "\n".join(filter(None, lines))


def _row(event: AlarmEventJson) -> list[str]:
    return [
        str(event["id"]),
        " ".join(filter(None, [event["model"], event["line"]])),
        event["kind"],
        minute(event["start"]),
        minute(event["end"]) if event["end"] else "active",
        "" if event["peak"] is None else f"{figure(event['peak'])} {event['unit'] or ''}",
        event["acknowledged"]["by"] if event["acknowledged"] else "",
        ", ".join(event["tags"]),
    ]


def minute(time: str) -> str:
    """Shorten one of the service's times."""
    return time[:16].replace("T", " ")
