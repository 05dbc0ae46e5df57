"""`softassay datasets`: the stored logs, lab sheets and training sets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from softassay.cli import aligning, jobs, reading
from softassay.cli.files import Output, save
from softassay.cli.models import Reason
from softassay.cli.remote import Url, connect, given
from softassay.cli.saving import Force
from softassay.cli.terminal import AsJson, columns, progress, result
from softassay.client.frames import attached

app = typer.Typer(help="Upload, extend, correct and align logs and lab sheets.", no_args_is_help=True)

Json = Mapping[str, Any]
Id = Annotated[str, typer.Argument(metavar="ID", help="From `softassay datasets list`.")]
Files = Annotated[list[Path], typer.Argument(metavar="FILE", exists=True, help="Several make one log.")]
Reset = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="An earlier reading option to forget. Repeatable.")
]


@app.command("list")
def list_datasets(url: Url = None, as_json: AsJson = False) -> None:
    """List the datasets, newest first."""
    with connect(url) as remote:
        every = remote.every("/datasets")
    rows = [[each["id"], f"{each['rows']:,}", f"{len(each['columns']):,}", each["name"]] for each in every]
    result(as_json, every, columns([["ID", "Rows", "Columns", "Name"], *rows]) if rows else "There are none.")


@app.command()
def show(dataset: Id, url: Url = None, as_json: AsJson = False) -> None:
    """Show a dataset's columns, and what was decided in reading it."""
    with connect(url) as remote:
        found = remote.call("GET", _path(dataset))
    keys = ("name", "kind", "unit", "missing", "min", "max")
    rows = [[_cell(each[key]) for key in keys] for each in found["columns"]]
    result(as_json, found, columns([["Column", "Kind", "Unit", "Gaps", "Least", "Most"], *rows]))
    reading.show_notes(found["notes"])


@app.command()
def upload(
    files: Files,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="By default the file's.")] = None,
    timezone: reading.Timezone = None,
    teq: reading.Teq = None,
    read: reading.Read = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Store files as a dataset, and print its id."""
    _send(url, "/datasets", files, reading.options(read, timezone=timezone, teq=teq, name=name), as_json)


@app.command()
def add(
    dataset: Id,
    files: Files,
    timezone: reading.Timezone = None,
    read: reading.Read = None,
    reset: Reset = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Make a new dataset from this one and later files. A row that comes again replaces the earlier."""
    how = reading.options(read, timezone=timezone) | {"reset": reset or []}
    _send(url, f"{_path(dataset)}/rows", files, how, as_json)


@app.command()
def correct(
    dataset: Id,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", exists=True, help="Those too large to have been kept."),
    ] = None,
    timezone: reading.Timezone = None,
    read: reading.Read = None,
    reset: Reset = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Read all of a dataset's files again with other options, and replace it."""
    how = reading.options(read, timezone=timezone) | {"reset": reset or []}
    _send(url, f"{_path(dataset)}/correct", files or [], how, as_json)


@app.command()
def align(
    log: Annotated[str, typer.Argument(metavar="LOG", help="The process log's id.")],
    lab: Annotated[str, typer.Argument(metavar="LAB", help="The lab sheet's id.")],
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The lab's column of results.")],
    start: aligning.Start = None,
    end: aligning.End = None,
    window: aligning.Length = None,
    line: Annotated[str | None, aligning.option("Names each row's line, in both files.", "COLUMN")] = None,
    running: aligning.Runs = None,
    delay: aligning.Delay = None,
    derived: aligning.Derived = None,
    flow: aligning.Flow = None,
    live_window: aligning.LiveWindow = None,
    max_hold: aligning.MaxHold = None,
    min_coverage: aligning.MinCoverage = None,
    clock: aligning.Clock = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Make a training set, with each tag's mean while each assay was sampled, and print its id."""
    asked = aligning.request(
        delay, derived, process=log, assays=lab, target=target, start=start, end=end, window=window,
        line=line, running=running, flow=flow, max_hold=max_hold, min_coverage=min_coverage, time=clock,
        live_window=live_window,
    )  # fmt: skip
    aligning.check_period(asked)
    with connect(url) as remote, progress() as advance:
        made = jobs.Uploads(remote, advance).align(asked, reading.remedies() | aligning.FLAGS)
        found = remote.call("GET", _path(made))
    result(as_json, found, made)


@app.command()
def rename(
    dataset: Id,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Give a dataset another name."""
    with connect(url) as remote:
        renamed = remote.call("PATCH", _path(dataset), json={"name": name})
    result(as_json, renamed, f"Dataset {dataset} is now called {renamed['name']}.")


@app.command()
def download(
    dataset: Id, output: Output = None, force: Force = False, url: Url = None, as_json: AsJson = False
) -> None:
    """Save a dataset as CSV, with its units in the second row and its times in UTC."""
    with connect(url) as remote:
        save(remote, f"{_path(dataset)}/csv?units=true", output, force, as_json)


@app.command()
def delete(dataset: Id, reason: Reason = None, url: Url = None, as_json: AsJson = False) -> None:
    """Delete a dataset that no version was fitted on."""
    with connect(url) as remote:
        remote.call("DELETE", _path(dataset), params=given({"reason": reason}))
    result(as_json, {"deleted": dataset}, f"Deleted dataset {dataset}.")


def _path(dataset: str) -> str:
    return f"/datasets/{quote(dataset, safe='')}"


def _cell(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else "" if value is None else str(value)


def _send(url: str | None, path: str, paths: list[Path], how: Json, as_json: bool) -> None:
    with (
        connect(url) as remote,
        attached(paths) as files,
        reading.as_flags(reading.remedies(own=["timezone"])),
    ):
        dataset = remote.call("POST", path, files=files or None, params=given(how), patient=True)
    jobs.tell(dataset, f"Read {dataset['name']}", "--read")
    result(as_json, dataset, dataset["id"])
