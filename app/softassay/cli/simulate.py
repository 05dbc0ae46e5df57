"""`softassay simulate`: files to practise on."""

import io
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from softassay.cli.saving import Force, check_free, saved
from softassay.cli.terminal import AsJson, result

app = typer.Typer()

# A fixed period gives everyone the same fit.
_END = datetime(2025, 7, 1, tzinfo=UTC).timestamp()


@app.command(rich_help_panel="Files")
def simulate(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to put them.")] = Path(),
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a simulated incinerator's process log, lab sheet and latest readings, to practise on."""
    from softassay.demo import exports

    files = {
        folder / "simulated-log.csv": (exports.write_log, _END),
        folder / "simulated-lab.csv": (exports.write_assays, _END),
        folder / "simulated-readings.json": (exports.write_readings, time.time()),
    }
    for path in files:
        check_free(path, force)
    for path, (write, end) in files.items():
        text = io.StringIO(newline="")
        write(text, end)
        with saved(path, force) as file:
            file.write(text.getvalue().encode())
    result(as_json, {"files": list(map(str, files))}, "\n".join(f"Saved {path}" for path in files))
