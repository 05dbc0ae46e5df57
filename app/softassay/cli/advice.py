"""Commands that ask what a change would bring, and which assays to buy."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from softassay.cli import reading
from softassay.cli.models import Name
from softassay.cli.remote import Url, connect, given
from softassay.cli.terminal import AsJson, columns, result
from softassay.client.answers import AssayPlanJson, EstimateJson, WhatIfJson
from softassay.client.connection import model_path
from softassay.errors import SoftassayError
from softassay.figures import figure, percent

app = typer.Typer()

PANEL = "Act on an estimate"

_Line = Annotated[
    str | None, typer.Option("--line", metavar="LINE", help="Which line, if there are several.")
]
_Count = Annotated[int, typer.Option(metavar="N", help="How many assays to plan.")]
_Inputs = Annotated[
    list[str] | None,
    typer.Option("--input", metavar="TAG=VALUE", help="Start from these, not the live window. Repeatable."),
]
_FLAGS = {name: f"--{name} " for name in ("line", "limit", "spare", "count", "window", "running", "tag")} | {
    "levers": "--lever ",
    "inputs": "--input ",
    "on_line": "--on-line ",
    "set": "TAG=VALUE",
    "pending": "--pending ",
    "dataset": "--dataset ",
    "clock": "--clock ",
    "time": "--time ",
}


@app.command("what-if", rich_help_panel=PANEL)
def what_if(
    name: Name,
    setting: Annotated[
        list[str], typer.Argument(metavar="TAG=VALUE...", help="The tags to hold, and where.")
    ],
    inputs: _Inputs = None,
    line: _Line = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Estimate as if some tags had been held at other values for a whole window."""
    held, start = dict(reading.pairs(setting, "TAG=VALUE", last=True)), _start(inputs, line)
    with connect(url) as remote, reading.as_flags(_FLAGS):
        answer = remote.what_if(name, held, **start)
    result(as_json, answer, f"{_outcome(answer)}\n{answer['message']}")


@app.command(rich_help_panel=PANEL)
def advise(
    name: Name,
    lever: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TAG=LOW:HIGH:lowers|raises",
            help="A tag that can be moved, its bounds, and what more of it does. By default the model's.",
        ),
    ] = None,
    spare: Annotated[
        str | None, typer.Option(metavar="TAG", help="Find the least of this lever that keeps the limit.")
    ] = None,
    limit: Annotated[float | None, typer.Option(help="By default the model's.")] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Store the levers as the model's.")] = False,
    inputs: _Inputs = None,
    line: _Line = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Find the least move that brings the upper bound under the limit."""
    levers = {tag: _lever(text) for tag, text in reading.pairs(lever, "--lever", last=True)}
    asked = given({"levers": levers or None, "spare": spare, "limit": limit}) | _start(inputs, line)
    with connect(url) as remote, reading.as_flags(_FLAGS):
        advice = remote.advise(name, **asked)
        if keep and levers:
            remote.call("PUT", model_path(name, "settings"), json={"levers": levers})
    unsaid = [each["message"] for each in advice["levers"] if each["message"] not in advice["message"]]
    outcome = [_outcome(advice["outcome"])] if advice["outcome"] else []
    result(as_json, advice, "\n".join([advice["message"], *outcome, *unsaid]))


@app.command("next-assays", rich_help_panel=PANEL)
def next_assays(
    name: Name,
    count: _Count = 5,
    dataset: Annotated[
        str | None, typer.Option(metavar="ID", help="Another log, or a table with rows that lack a result.")
    ] = None,
    readings: Annotated[bool, typer.Option("--readings", help="Look at the stored readings.")] = False,
    pending: Annotated[
        list[str] | None,
        typer.Option(metavar="TIME", help="When a sample ended whose result is not back. Repeatable."),
    ] = None,
    clock: Annotated[str | None, typer.Option(metavar="COLUMN", help="If the log has several times.")] = None,
    line: _Line = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the conditions in which further assays would teach a model most."""
    query = {"dataset": dataset, "readings": readings, "pending": pending, "clock": clock, "line": line}
    with connect(url) as remote, reading.as_flags(_FLAGS):
        plan = remote.next_assays(name, count, **given(query))
    _show(plan, as_json)


@app.command("first-assays", rich_help_panel=PANEL)
def first_assays(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", exists=True, dir_okay=False, help="A log or a table.")
    ],
    window: Annotated[
        str | None, typer.Option(metavar="6h", help="How long an assay is sampled. Without it, pick rows.")
    ] = None,
    running: Annotated[str | None, typer.Option(metavar="CONDITION", help='Such as "steam > 20".')] = None,
    tag: Annotated[
        list[str] | None, typer.Option("--tag", metavar="TAG", help="One that may matter. By default all.")
    ] = None,
    count: _Count = 10,
    time: Annotated[str | None, typer.Option(metavar="COLUMN", help="If the log has several times.")] = None,
    line: Annotated[str | None, typer.Option(metavar="COLUMN", help="The log's column of lines.")] = None,
    on_line: Annotated[str | None, typer.Option(metavar="LINE", help="Which of them to plan for.")] = None,
    read: reading.Read = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Plan the first assays from a log alone. The service does not keep the log."""
    query = given(
        {
            "window": window,
            "running": running,
            "tag": tag,
            "time": time,
            "line": line,
            "on_line": on_line,
        }
    )
    with connect(url) as remote, reading.as_flags(reading.remedies() | _FLAGS):
        dataset = remote.upload(*files, **reading.options(read))
        try:
            reading.show_notes(dataset["notes"], "--read")
            plan = remote.first_assays(dataset["id"], count, **query)
        finally:
            with suppress(SoftassayError):
                remote.call("DELETE", f"/datasets/{dataset['id']}")
    _show(plan, as_json)


def _start(inputs: list[str] | None, line: str | None) -> dict[str, Any]:
    return given({"inputs": dict(reading.pairs(inputs, "--input", last=True)), "line": line})


def _lever(text: str) -> dict[str, str]:
    if len(parts := text.split(":")) != 3:
        raise typer.BadParameter("Write a lever as carbon_feed=4:14:lowers.", param_hint="--lever")
    return dict(zip(("low", "high", "direction"), parts, strict=True))


def _outcome(answer: WhatIfJson) -> str:
    def row(title: str, each: EstimateJson) -> list[str]:
        value = each["value"] if isinstance(each["value"], str) else figure(each["value"])
        why = "; ".join(f"{why['code']} {', '.join(why['tags'])}".strip() for why in each["reasons"])
        return [title, value, _span(each["lower"], each["upper"]), each["quality"], why]

    rows = [row("Before", answer["before"]), row("After one window", answer)]
    rows += [row("Once settled", answer["settled"])] if answer["settled"] else []
    change = [
        "Change",
        figure(answer["change"]),
        _span(answer["change_lower"], answer["change_upper"]),
        "",
        "",
    ]
    return columns([["", answer["unit"] or "", "Interval", "Quality", ""], *rows, change], "  ")


def _span(lower: float | None, upper: float | None) -> str:
    return "–" if lower is None else f"{figure(lower)} to {figure(upper)}"


def _show(plan: AssayPlanJson, as_json: bool) -> None:
    def row(rank: int, each: Mapping[str, Any]) -> list[str]:
        seen = f"{each['start'][:16].replace('T', ' ')} UTC" if each["start"] else f"row {each['row']}"
        mark = "NOW: " if each["now"] else ""
        return [str(rank), percent(each["gain"], 1), seen, mark + each["description"]]

    reading.show_notes(plan["notes"])
    rows = [row(rank, each) for rank, each in enumerate(plan["items"], start=1)]
    present = [plan["now"]["message"]] if plan["now"] else []
    result(as_json, plan, "\n".join([columns([["", "Gain", "As it was", "Wait for"], *rows]), *present]))
