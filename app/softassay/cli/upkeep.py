"""Commands that keep a sensor true: retrain it, choose its upkeep, and backtest that choice."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import typer

from softassay.cli import jobs, reading, summary
from softassay.cli.models import Name, Reason
from softassay.cli.remote import Url, connect, given
from softassay.cli.terminal import AsJson, columns, progress, result
from softassay.client import Client
from softassay.client.connection import model_path
from softassay.errors import ConflictError
from softassay.figures import YARDSTICKS, figure, percent
from softassay.wording import counted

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
    line: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of a model with lines. By default all.")
    ] = None,
    reason: Reason = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show how a sensor has done against the lab, or choose how it follows the lab."""
    with connect(url) as remote:
        queries = [given({"line": each}) for each in ([line] if line else _lines(remote, name))]

        def read() -> list[Any]:
            return [
                remote.call("GET", model_path(name, "feedback"), params=each, patient=True)
                for each in queries
            ]

        found = read()
        if policy:
            why, wants_bias = given({"reason": reason}), policy == "bias"
            settings = {"upkeep": "auto" if policy == "auto" else "fixed"}
            for query, feedback in zip(queries, found, strict=True):
                if wants_bias != feedback["bias"]["enabled"]:
                    remote.call("PUT", model_path(name, "bias"), json={"enabled": wants_bias, **query, **why})
            remote.call("PUT", model_path(name, "settings"), json=settings, params=why)
            found = read()
    result(as_json, found if found[0]["line"] and not line else found[0], "\n\n".join(map(_standing, found)))


def _lines(remote: Client, name: str) -> Sequence[str]:
    """Return the lines that a model serves, or the empty name if it has none."""
    from softassay.signals.lines import lines_in_service

    model = remote.call("GET", model_path(name))
    number = model["active_version"]
    fitted = remote.call("GET", model_path(name, "versions", number))["lines"] if number else []
    return lines_in_service(fitted, model["settings"]["lines"]) or [""]


def _standing(feedback: Mapping[str, Any]) -> str:
    where = f" on line {feedback['line']}" if feedback["line"] else ""
    bias = f", with a bias of {figure(feedback['bias']['value'])}" if feedback["bias"]["enabled"] else ""
    said = [
        f"{feedback['model']} version {feedback['version']}{where}: upkeep is {feedback['upkeep']}{bias}."
    ]
    if feedback["assays"]:
        share = percent(feedback["coverage"])
        if feedback["rmse"] is None:
            scores = f"{share} right"
        else:
            rmse = f"RMSE {figure(feedback['rmse'])} (validation {figure(feedback['expected_rmse'])})"
            scores = rmse if feedback["coverage"] is None else f"{rmse}, {share} inside their intervals"
        said.append(f"On {counted(feedback['assays'], 'later assay')}: {scores}.")
    return "\n".join([*said, *feedback["advice"]])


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
    labels = found["recipe"]["task"] == "classification"
    tables = [f"{heading}\n{_scores(found['policies'] | found['baselines'], labels)}"]
    tables += [f"Line {line}:\n{_scores(each, labels)}" for line, each in found["lines"].items()]
    result(as_json, found, "\n\n".join([*tables, found["advice"]]))


def _scores(every: Mapping[str, Any], labels: bool) -> str:
    rows = [
        [
            YARDSTICKS.get(name, name),
            percent(each["accuracy"]) if labels else figure(each["rmse"]),
            *("" if each[key] is None else percent(each[key]) for key in ("good", "covered_when_good")),
        ]
        for name, each in every.items()
    ]
    return columns([["", "Accuracy" if labels else "RMSE", "Good", "Inside, when good"], *rows], "  ")
