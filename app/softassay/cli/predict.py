"""`softassay predict`: a file in, its rows with their estimates out."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from softassay.cli import reading
from softassay.cli.remote import Url, connect, given
from softassay.cli.saving import STANDARD_OUTPUT, Force, check_free, saved
from softassay.cli.terminal import AsJson, progress, remark
from softassay.client.frames import attached

app = typer.Typer()


@app.command(rich_help_panel="Use a sensor")
def predict(
    file: Annotated[Path, typer.Argument(metavar="FILE", exists=True, help="Has a column for each tag.")],
    model: Annotated[str, typer.Option("--model", "--name", metavar="NAME", help="The model's name.")],
    version: Annotated[int | None, typer.Option(metavar="N", help="By default the one in service.")] = None,
    role: Annotated[
        Literal["sample", "log"] | None,
        typer.Option("--as", help="For a model of window means: is each row such a mean, or is it a log?"),
    ] = None,
    every: Annotated[
        str | None, typer.Option(metavar="1h", help="For a log, the time between estimates.")
    ] = None,
    clock: Annotated[
        str | None, typer.Option("--time", metavar="COLUMN", help="A log's time column, of several.")
    ] = None,
    line: Annotated[
        str | None, typer.Option(metavar="NAME", help="For a model with lines, which one.")
    ] = None,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", help="By default standard output.", show_default=False
        ),
    ] = STANDARD_OUTPUT,
    force: Force = False,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    decimal: reading.Decimal = None,
    date_order: reading.DateOrder = None,
    timezone: reading.Timezone = None,
    read: reading.Read = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Write a file's rows as CSV, each with its estimate and quality. A bad estimate stays empty.

    softassay predict today.xlsx --model dxn -o estimates.csv

    softassay predict log.csv --model dxn --as log --every 30m
    """
    how = reading.options(
        read, sheet=sheet, encoding=encoding, decimal=decimal, date_order=date_order, timezone=timezone
    )
    check_free(output, force)
    spelled = reading.remedies() | {"as": "--as ", "every": "--every ", "clock": "--time ", "line": "--line "}
    request: dict[str, Any] = {
        "params": given(
            {"model": model, "version": version, "as": role, "every": every, "clock": clock, "line": line}
        ),
        "headers": {"Accept": "application/json" if as_json else "text/csv"},
        "data": how,
    }
    with connect(url) as remote, attached([file]) as parts, reading.as_flags(spelled), ExitStack() as stack:
        with progress() as advance:
            advance(f"Estimating {file.name}", None)
            response = stack.enter_context(remote.stream("POST", "/predict/file", files=parts, **request))
        with saved(output, force) as destination:
            destination.writelines(response.iter_bytes())
    tally = json.loads(response.headers["x-tally"])
    reading.show_notes(tally.pop("notes"), "--read")
    where = f" in {output}" * (output != STANDARD_OUTPUT)
    remark(f"Estimates{where}: {', '.join(f'{count:,} {quality}' for quality, count in tally.items())}.")
