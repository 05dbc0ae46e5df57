"""Commands that show models and choose the version in service."""

from collections import defaultdict
from typing import Annotated, Any

import typer

from softassay.cli import reading, summary
from softassay.cli.remote import Url, connect, given
from softassay.cli.terminal import AsJson, columns, result
from softassay.client import Client
from softassay.client.connection import model_path
from softassay.figures import METHODS, figure

app = typer.Typer()

Name = Annotated[str, typer.Argument(metavar="NAME", help="The model's name.")]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="For the audit trail.")]


@app.command(rich_help_panel="Use a sensor")
def models(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="List this model's versions.")] = None,
    version: Annotated[int | None, typer.Argument(metavar="VERSION", help="Show this version.")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the models with their live estimates, or a model's versions, or show one version."""
    with connect(url) as remote:
        if name is None:
            _list_models(remote, as_json)
        elif version is None:
            _list_versions(remote.every(model_path(name, "versions")), as_json)
        else:
            found = remote.version(name, version)
            result(as_json, found, summary.describe(found))


@app.command(rich_help_panel="Make a sensor")
def promote(
    name: Name,
    version: Annotated[int, typer.Argument(metavar="VERSION", help="From `softassay models NAME`.")],
    reason: Reason = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Put a version in service, or roll back to an earlier one."""
    with connect(url) as remote:
        before = remote.call("GET", model_path(name))["active_version"]
        with reading.as_flags({"reason": "--reason "}):
            model = remote.promote(name, version, reason)
    back = f" `softassay promote {name} {before}` goes back." * (before not in (None, version))
    result(as_json, model, f"{name} version {version} is in service.{back}")
    reading.show_notes(model["notes"])


@app.command(rich_help_panel="Make a sensor")
def retire(name: Name, reason: Reason = None, url: Url = None, as_json: AsJson = False) -> None:
    """Take a model out of service. Its versions stay."""
    with connect(url) as remote:
        model = remote.call("DELETE", model_path(name, "active"), params=given({"reason": reason}))
    result(as_json, model, f"{name} is out of service.")


def _list_models(remote: Client, as_json: bool) -> None:
    from softassay.signals.lines import sensor_key

    live = defaultdict(list)
    for estimate in remote.call("GET", "/sensors"):
        live[estimate["model"]].append(estimate)
    # A model with lines is listed once for each.
    found = [
        model | {"estimate": each}
        for model in remote.every("/models")
        for each in live[model["name"]] or [None]
    ]
    rows = [
        [
            sensor_key(each["name"], (each["estimate"] or {}).get("line") or ""),
            *(str(each[key] or "none") for key in ("active_version", "latest_version")),
            *_estimate(each["estimate"]),
        ]
        for each in found
    ]
    table = columns([["Model", "In service", "Latest", "Live estimate", "Quality"], *rows])
    result(as_json, found, table if found else "There are no models yet. `softassay fit` makes one.")


def _estimate(estimate: Any) -> list[str]:
    if estimate is None:
        return ["", ""]
    value, reasons = estimate["value"], ", ".join(each["code"] for each in estimate["reasons"])
    if value is not None and estimate["probabilities"] is None:
        value = f"{figure(value)} {estimate['unit'] or ''}"
    return ["–" if value is None else str(value), estimate["quality"] + f" ({reasons})" * bool(reasons)]


def _list_versions(versions: list[Any], as_json: bool) -> None:
    rows = [
        [
            str(each["version"]),
            "in service" if each["active"] else each["status"].replace("succeeded", "ready"),
            each["created"][:16].replace("T", " "),
            each["origin"],
            METHODS[each["method"]],
            summary.score(each) or each["error"] or "",
            "" if not each["validation"] else "yes" if each["validation"]["skill"] else "no",
        ]
        for each in versions
    ]
    heads = ["Version", "Status", "Created (UTC)", "Origin", "Method", "Held out", "Skill"]
    result(as_json, versions, columns([heads, *rows]))
