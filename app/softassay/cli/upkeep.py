"""Commands that keep a sensor true: retrain it, choose its upkeep, and backtest that choice."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import typer

from softassay.cli import jobs, reading, summary
from softassay.cli.models import Name, Reason
from softassay.cli.remote import Url, connect, given
from softassay.cli.terminal import AsJson, columns, progress, result
from softassay.client.connection import model_path
from softassay.errors import ConflictError
from softassay.figures import YARDSTICKS, figure, percent

app = typer.Typer()

PANEL = "Keep a sensor true"


@app.command(rich_help_panel=PANEL)
def retrain(name: Name, reason: Reason = None, url: Url = None, as_json: AsJson = False) -> None:
    """Fit the version in service again, with the ledger as it stands. It serves once you promote it."""
    with connect(url) as remote, progress() as advance:
        version = remote.call("POST", model_path(name, "retrain"), params=given({"reason": reason}))
        version = jobs.finished(remote, version, advance)
    result(as_json, version, summary.describe(version))


@app.command(rich_help_panel=PANEL)
def upkeep(
    name: Name,
    policy: Annotated[
        Literal["fixed", "bias", "auto"] | None,
        typer.Argument(help="`bias` is `fixed` with the bias update. Without one, nothing changes."),
    ] = None,
    reason: Reason = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show how a sensor has done against the lab, or choose how it follows the lab."""
    with connect(url) as remote:
        feedback = remote.call("GET", model_path(name, "feedback"), patient=True)
        if policy:
            why, wants_bias = given({"reason": reason}), policy == "bias"
            if wants_bias != feedback["bias"]["enabled"]:
                remote.call("PUT", model_path(name, "bias"), json={"enabled": wants_bias, **why})
            settings = {"upkeep": "auto" if policy == "auto" else "fixed"}
            remote.call("PUT", model_path(name, "settings"), json=settings, params=why)
            feedback = remote.call("GET", model_path(name, "feedback"), patient=True)
    bias = f", with a bias of {figure(feedback['bias']['value'])}" if feedback["bias"]["enabled"] else ""
    lines = [f"{name} version {feedback['version']}: upkeep is {feedback['upkeep']}{bias}."]
    if feedback["assays"]:
        rmse = f"RMSE {figure(feedback['rmse'])} (validation {figure(feedback['expected_rmse'])}), "
        held = f"{rmse if feedback['rmse'] is not None else ''}{percent(feedback['coverage'])} as estimated"
        lines.append(f"On {feedback['assays']} later assays: {held}.")
    result(as_json, feedback, "\n".join([*lines, *feedback["advice"]]))


@app.command(rich_help_panel=PANEL)
def backtest(
    name: Name,
    lab_delay: Annotated[str, typer.Option(metavar="14d", help="From the end of sampling to the result.")],
    version: Annotated[
        int | None, typer.Argument(metavar="VERSION", help="By default the one in service.")
    ] = None,
    first: Annotated[
        int | None,
        typer.Option(metavar="COUNT", help="The assays that are not scored: 40, and at most half."),
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Replay a model's log and assays forward in time, and recommend its upkeep."""
    with connect(url) as remote, progress() as advance:
        model = remote.call("GET", model_path(name))
        number = version or model["active_version"] or model["latest_version"] or 1
        source = remote.call("GET", model_path(name, "versions", number))
        if source["dataset"] is None:
            raise ConflictError(f"{summary.title(source)} was imported without its log.", "no_training_rows")
        asked = {"name": name, "dataset": source["dataset"], "first": first, "lab_delay": lab_delay}
        with reading.as_flags({"first": "--first ", "lab_delay": "--lab-delay "}):
            job = remote.call("POST", "/backtests", json=source["recipe"] | given(asked))["id"]
            jobs.follow(remote, job, "backtest", "Replaying", advance)
        found = remote.call("GET", f"/backtests/{job}")
    reading.show_notes(found["notes"])
    heading = f"On {found['scored']:,} assays, each estimated before its result was known:"
    result(as_json, found, f"{heading}\n{_scores(found)}\n\n{found['advice']}")


def _scores(found: Mapping[str, Any]) -> str:
    labels = found["recipe"]["task"] == "classification"
    every = found["policies"] | {YARDSTICKS[name]: each for name, each in found["baselines"].items()}
    rows = [
        [
            name,
            percent(each["accuracy"]) if labels else figure(each["rmse"]),
            *("" if each[key] is None else percent(each[key]) for key in ("good", "covered_when_good")),
        ]
        for name, each in every.items()
    ]
    return columns([["", "Accuracy" if labels else "RMSE", "Good", "Inside, when good"], *rows], "  ")
