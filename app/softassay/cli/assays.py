"""`softassay assays`: a model's ledger."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

import typer

from softassay.cli import jobs, reading
from softassay.cli.models import Name, Reason
from softassay.cli.remote import Url, connect, given
from softassay.cli.terminal import AsJson, columns, progress, result
from softassay.client.connection import model_path
from softassay.figures import figure

app = typer.Typer(help="List, add, correct and exclude a model's lab results.", no_args_is_help=True)

Json = Mapping[str, Any]
AssayArgument = Annotated[str, typer.Argument(metavar="ID", help="From `softassay assays list`.")]
Result = Annotated[str, typer.Argument(metavar="RESULT", help='Such as 0.043 or "<0.002", or a label.')]
Clock = Annotated[
    str | None, typer.Option("--time", metavar="COLUMN", help="The log's time column, of several.")
]
Log = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE", exists=True, help="A log with the readings, if the service has none. Repeatable."
    ),
]

Line = Annotated[str | None, typer.Option(metavar="NAME", help="For a model with lines, which one.")]
Confirmed = Annotated[bool, typer.Option("--confirmed", help="It has been checked: never hold it.")]

_FLAGS = {name: f"--{name} " for name in ("line", "start", "end", "target", "reason", "log", "unit", "teq")}
_FLAGS |= {
    "inputs": "--input ",
    "line_column": "--line-column ",
    "clock": "--time ",
    "confirmed": "--confirmed",
    "value": "RESULT",
    "oxygen_reference": "--oxygen ",
}
# A negative result must not be taken for a flag.
_TAKES_NEGATIVE = {"ignore_unknown_options": True}


def _text(help_text: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help_text, metavar=metavar)


@app.command("list")
def list_assays(
    name: Name,
    status: Annotated[
        Literal["accepted", "held", "excluded"] | None, typer.Option(help="Only these.")
    ] = None,
    line: Line = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the assays, those of the first sheet too, and the excluded periods."""
    with connect(url) as remote:
        every = remote.every(model_path(name, "assays"), **given({"status": status, "line": line}))
        periods = remote.every(model_path(name, "exclusions"))
    text = _table(every[::-1]) if every else "There are none."
    if periods:
        rows = [
            [str(each["id"]), _time(each["start"]), _time(each["end"]), _on(each) + each["reason"]]
            for each in periods
        ]
        text += "\n\n" + columns([["Excluded period", "From (UTC)", "To", "Reason"], *rows])
    result(as_json, every, text)


@app.command(context_settings=_TAKES_NEGATIVE)
def add(
    name: Name,
    value: Result,
    end: Annotated[str, _text("When sampling ended, such as 2025-03-01T14:00+01:00.", "TIME")],
    start: Annotated[str | None, _text("When it began. By default one window earlier.", "TIME")] = None,
    inputs: Annotated[
        list[str] | None, _text("A tag's mean, in place of readings. Repeatable.", "TAG=VALUE", "--input")
    ] = None,
    line: Line = None,
    log: Log = None,
    clock: Clock = None,
    unit: Annotated[str | None, _text("The result's unit, if it is not the model's.", "TEXT")] = None,
    teq: Annotated[str | None, _text("Its TEQ scheme, to be checked against the model's.", "SCHEME")] = None,
    oxygen: Annotated[float | None, _text("Its reference oxygen, to be checked too.", "PERCENT")] = None,
    confirmed: Confirmed = False,
    read: reading.Read = None,
    reason: Reason = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Add one result."""
    fields = {"inputs": dict(reading.pairs(inputs, "--input", last=True)), "reason": reason}
    fields |= {"unit": unit, "teq": teq, "line": line, "clock": clock}
    with (
        connect(url) as remote,
        progress() as advance,
        jobs.uploading(remote, advance, keep=False) as uploads,
    ):
        more = {"log": log and uploads.add(log, reading.options(read), "--read"), "oxygen_reference": oxygen}
        with reading.as_flags(_FLAGS):
            assay = remote.add_assay(
                name, start or end, end, value, confirmed=confirmed, **given(fields | more)
            )
    _show(name, assay, as_json)


@app.command()
def sheet(
    name: Name,
    file: Annotated[Path, typer.Argument(metavar="FILE", exists=True, help="The lab sheet.")],
    target: Annotated[str | None, _text("The results. By default the model's target.", "COLUMN")] = None,
    start: Annotated[str | None, _text("The start of sampling.", "COLUMN")] = None,
    end: Annotated[str | None, _text("The end of sampling, or the only time.", "COLUMN")] = None,
    line_column: Annotated[str | None, _text("Each row's line. By default as fitted.", "COLUMN")] = None,
    line: Line = None,
    log: Log = None,
    clock: Clock = None,
    timezone: reading.Timezone = None,
    read: reading.Read = None,
    read_log: Annotated[list[str] | None, _text("Like --read, for the log.", "NAME=VALUE")] = None,
    reason: Reason = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Add a whole sheet. A result that differs from the ledger's corrects it, and none is doubled."""
    asked = {"target": target, "start": start, "end": end, "reason": reason}
    asked |= {"line": line, "line_column": line_column, "clock": clock}
    how_log = reading.options(read_log, "--read-log", timezone=timezone)
    with (
        connect(url) as remote,
        progress() as advance,
        jobs.uploading(remote, advance, keep=False) as uploads,
    ):
        asked["dataset"] = uploads.add([file], reading.options(read, timezone=timezone), "--read")
        asked["log"] = uploads.add(log, how_log, "--read-log") if log else None
        advance("Entering the results", None)
        with reading.as_flags(_FLAGS):
            receipt = remote.call(
                "POST", model_path(name, "assays", "sheet"), json=given(asked), patient=True
            )
    changed = [*receipt["added"], *receipt["corrected"]]
    added, corrected = len(receipt["added"]), len(receipt["corrected"])
    lines = [
        f"{added} added, {corrected} corrected, {receipt['unchanged']} unchanged.",
        *([_table(changed)] if changed else []),
        *(f"Skipped row {each['row']}: {each['reason']}" for each in receipt["skipped"]),
        *(_what_now(name, each) for each in receipt["held"]),
    ]
    result(as_json, receipt, "\n".join(lines))


@app.command(context_settings=_TAKES_NEGATIVE)
def correct(
    name: Name,
    assay: AssayArgument,
    value: Result,
    confirmed: Confirmed = False,
    reason: Reason = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Give an assay another result."""
    _amend(url, name, assay, {"value": value, "confirmed": confirmed, "reason": reason}, as_json)


@app.command()
def confirm(
    name: Name, assay: AssayArgument, reason: Reason = None, url: Url = None, as_json: AsJson = False
) -> None:
    """Accept an assay that is held or excluded."""
    _amend(url, name, assay, {"status": "accepted", "reason": reason}, as_json)


@app.command()
def exclude(
    name: Name,
    reason: Annotated[str, _text("Why, for the audit trail.", "TEXT")],
    assay: Annotated[
        str | None, typer.Argument(metavar="ID", help="The assay, unless a period is given.")
    ] = None,
    start: Annotated[str | None, _text("The start of the period.", "TIME")] = None,
    end: Annotated[str | None, _text("Its end.", "TIME")] = None,
    line: Annotated[str | None, _text("The period's line. By default all.", "NAME")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Keep an assay, or all those of a period, out of every later fit and score."""
    if assay and not (start or end or line):
        _amend(url, name, assay, {"status": "excluded", "reason": reason}, as_json)
    elif start and end and not assay:
        with connect(url) as remote, reading.as_flags(_FLAGS):
            asked = given({"start": start, "end": end, "reason": reason, "line": line})
            period = remote.call("POST", model_path(name, "exclusions"), json=asked)
        result(as_json, period, f"Excluded. `softassay assays lift {name} {period['id']}` undoes it.")
    else:
        raise typer.BadParameter("Give an assay's ID, or else both --start and --end.")


@app.command()
def lift(
    name: Name,
    period: Annotated[int, typer.Argument(metavar="PERIOD", help="From `softassay assays list`.")],
    reason: Reason = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Let the assays of an excluded period count again."""
    with connect(url) as remote:
        remote.call("DELETE", model_path(name, "exclusions", period), params=given({"reason": reason}))
    result(as_json, {"lifted": period}, f"The assays of period {period} count again.")


@app.command()
def delete(
    name: Name, assay: AssayArgument, reason: Reason = None, url: Url = None, as_json: AsJson = False
) -> None:
    """Withdraw a posted assay."""
    with connect(url) as remote:
        remote.call("DELETE", _path(name, assay), params=given({"reason": reason}))
    result(as_json, {"deleted": assay}, f"Assay {assay} is deleted.")


def _path(name: str, assay: str) -> str:
    # A path of dots alone would climb to the model itself.
    return model_path(name, "assays", quote(assay, safe="").replace(".", "_") or "_")


def _amend(url: str | None, name: str, assay: str, change: Json, as_json: bool) -> None:
    with connect(url) as remote, reading.as_flags(_FLAGS):
        _show(name, remote.call("PATCH", _path(name, assay), json=given(change)), as_json)


def _show(name: str, assay: Json, as_json: bool) -> None:
    held = f"\n{_what_now(name, assay['id'])}" if assay["status"] == "held" else ""
    result(as_json, assay, _table([assay]) + held)
    reading.show_notes(assay["notes"])


def _what_now(name: str, assay: object) -> str:
    return f"Assay {assay} is HELD. `softassay assays confirm {name} {assay}` accepts it, if it is right."


def _table(assays: list[Any]) -> str:
    rows = [
        [
            str(each["id"]),
            _time(each["end"]),
            each["reported"] or _number(each["value"]),
            _estimate(each["estimate"]),
            each["status"],
            _on(each) + " ".join(_remarks(each)),
        ]
        for each in assays
    ]
    return columns([["ID", "Ended (UTC)", "Result", "Estimate", "Status", ""], *rows])


def _on(entry: Json) -> str:
    return f"Line {entry['line']}. " if entry["line"] else ""


def _remarks(assay: Json) -> list[str]:
    was = [] if assay["corrected_from"] is None else [f"Was {_number(assay['corrected_from'])}."]
    lacks = ["No readings."] if not (assay["sheet"] or assay["inputs"]) else []
    return [*was, *lacks, assay["reason"] or ""]


def _estimate(estimate: Json | None) -> str:
    value = estimate and estimate["value"]
    return "" if value is None else figure(value) if isinstance(value, float) else str(value)


def _number(value: object) -> str:
    return f"{value:.8g}" if isinstance(value, float) else str(value)


def _time(text: str | None) -> str:
    return (text or "")[:16].replace("T", " ")
