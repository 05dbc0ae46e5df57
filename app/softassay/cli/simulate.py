"""`softassay simulate`: files to practise on."""

import io
import time
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from softassay.cli.saving import Force, check_free, saved
from softassay.cli.terminal import AsJson, result

app = typer.Typer()


@app.command(rich_help_panel="Files")
def simulate(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to put them.")] = Path(),
    upsets: Annotated[bool, typer.Option("--upsets", help="Add a weekly stop and short upsets.")] = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a simulated incinerator's process log, lab sheet and latest readings, to practise on."""
    from softassay.demo import exports

    files = {
        folder / "simulated-log.csv": partial(exports.write_log, upsets=upsets),
        folder / "simulated-lab.csv": partial(exports.write_assays, upsets=upsets),
        folder / "simulated-readings.json": partial(exports.write_readings, now=time.time()),
    }
    for path in files:
        check_free(path, force)
    for path, write in files.items():
        text = io.StringIO(newline="")
        write(text)
        with saved(path, force) as file:
            file.write(text.getvalue().encode())
    result(as_json, {"files": list(map(str, files))}, "\n".join(f"Saved {path}" for path in files))
