"""`softassay fit`: files in, a fitted version out."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from softassay.cli import aligning, jobs, reading, summary
from softassay.cli.remote import Url, connect, given
from softassay.cli.terminal import AsJson, progress, remark, result

app = typer.Typer()

_RECIPE_FIELDS = ("target", "exclude", "group", "line", "limit", "task", "level", "method")
_FLAGS = aligning.FLAGS | {name: f"--{name} " for name in _RECIPE_FIELDS} | {"features": "--feature "}


def _model(text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="The model")


@app.command(rich_help_panel="Make a sensor")
def fit(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", exists=True, help="CSV, Excel, Parquet or JSON. Several are joined."),
    ],
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to estimate.")],
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="By default the target's. A name in use gets a new version."
        ),
    ] = None,
    lab: Annotated[
        Path | None, aligning.option("The lab sheet, with the target. FILE is then the log.", "FILE")
    ] = None,
    start: aligning.Start = None,
    end: aligning.End = None,
    window: aligning.Length = None,
    running: aligning.Runs = None,
    delay: aligning.Delay = None,
    derived: aligning.Derived = None,
    flow: aligning.Flow = None,
    live_window: aligning.LiveWindow = None,
    max_hold: aligning.MaxHold = None,
    min_coverage: aligning.MinCoverage = None,
    clock: aligning.Clock = None,
    read_lab: Annotated[
        list[str] | None, aligning.option("Like --read, for the lab sheet.", "NAME=VALUE")
    ] = None,
    limit: Annotated[float | None, _model("The emission limit, in the target's unit.", "NUMBER")] = None,
    unit: Annotated[str | None, _model("The target's unit, if the file does not give it.", "TEXT")] = None,
    feature: Annotated[list[str] | None, _model("Use only these inputs. Repeatable.", "COLUMN")] = None,
    exclude: Annotated[list[str] | None, _model("Never use this input. Repeatable.", "COLUMN")] = None,
    group: Annotated[str | None, _model("Marks rows that validation keeps together.", "COLUMN")] = None,
    line: Annotated[str | None, _model("Names each row's line. One model serves them all.", "COLUMN")] = None,
    method: Annotated[
        Literal["amlsen-lssvm", "pls-ols"] | None, _model("By default amlsen-lssvm, or pls-ols for classes.")
    ] = None,
    task: Annotated[
        Literal["regression", "classification"] | None,
        _model("By default regression, unless the target is text."),
    ] = None,
    preset: Annotated[Literal["default", "paper"] | None, _model("`paper`: the method as published.")] = None,
    tradeoff: Annotated[
        float | None, _model("1 weighs error alone, 0 size alone.", "0..1", "--lambda")
    ] = None,
    level: Annotated[float | None, _model("The share of assays that intervals cover.", "0.9")] = None,
    upkeep: Annotated[
        Literal["fixed", "auto"] | None, _model("`auto`: each assay leads to a new version in service.")
    ] = None,
    option: Annotated[list[str] | None, _model("Another option, such as components=4.", "NAME=VALUE")] = None,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    decimal: reading.Decimal = None,
    date_order: reading.DateOrder = None,
    timezone: reading.Timezone = None,
    teq: reading.Teq = None,
    read: reading.Read = None,
    wait: Annotated[bool, typer.Option(help="Wait for the fit to end. Ctrl-C cancels it.")] = True,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Fit a sensor from one table, or from a process log and a lab sheet.

    softassay fit assays.csv --target DIOX --name dxn

    softassay fit log.csv --lab lab.xlsx --target DIOX --window 6h --name dxn
    """
    options = {key: _value(text) for key, text in reading.pairs(option, "--option")}
    recipe = given(
        {
            "name": name, "target": target, "limit": limit, "unit": unit, "features": feature,
            "exclude": exclude, "group": group, "line": line, "method": method, "task": task, "level": level,
            "upkeep": upkeep, "options": options | given({"preset": preset, "lambda": tradeoff}),
        }
    )  # fmt: skip
    alignment = aligning.request(
        delay, derived, start=start, end=end, window=window, running=running, flow=flow, time=clock,
        live_window=live_window, max_hold=max_hold, min_coverage=min_coverage,
    )  # fmt: skip
    if lab is None and (alignment or read_lab):
        raise typer.BadParameter("The options for aligning need a lab sheet.", param_hint="--lab")
    if lab is not None:
        aligning.check_period(alignment)
    aligning.check_finite(recipe)
    how = reading.options(
        read, sheet=sheet, encoding=encoding, decimal=decimal, date_order=date_order, timezone=timezone,
        teq=None if lab else teq,
    )  # fmt: skip
    # Two programs wrote the two files, so only the time zone carries over.
    how_lab = reading.options(read_lab, "--read-lab", timezone=how.get("timezone", [None])[-1], teq=teq)

    with connect(url) as remote, progress() as advance:
        with jobs.uploading(remote, advance, keep=True) as uploads:
            if lab is None:
                dataset = uploads.add(files, how, "--read")
            else:
                assays = uploads.add([lab], how_lab, "--read-lab")
                process = uploads.add(files, how, "--read")
                asked = given({"process": process, "assays": assays, "target": target, "line": line})
                dataset = uploads.align(asked | alignment, reading.remedies() | _FLAGS)
            with reading.as_flags(_FLAGS):
                version = remote.fit(dataset, wait=False, **recipe)
        if wait:
            with reading.as_flags(_FLAGS):
                version = jobs.finished(remote, version, advance)
    if preparation := version["preparation"]:
        skipped = f"; {preparation['rows_skipped']:,} more had no target" * bool(preparation["rows_skipped"])
        remark(f"Fitted on {preparation['rows_used']:,} rows{skipped}.")
        reading.show_notes(preparation["notes"])
    remark("")
    result(as_json, version, summary.describe(version))


def _value(text: str) -> Any:
    try:
        return json.loads(f"[{text}]" if "," in text and not text.startswith("[") else text)
    except ValueError:
        return text
