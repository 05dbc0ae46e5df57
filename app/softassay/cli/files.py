"""Commands that save a report, a version or a backup as a file, and bring a version back."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote

import typer

from softassay.cli import summary
from softassay.cli.models import Name, Reason
from softassay.cli.remote import Url, connect, given
from softassay.cli.saving import STANDARD_OUTPUT, Force, check_free, destination, saved
from softassay.cli.terminal import AsJson, result
from softassay.client import Client
from softassay.client.connection import model_path
from softassay.client.frames import attached
from softassay.errors import ConflictError

PANEL = "Files"
app = typer.Typer()

Number = Annotated[
    int | None, typer.Argument(metavar="VERSION", help="By default the one in service, or else the latest.")
]
Output = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="PATH",
        parser=destination,
        help="A file, a folder, or - for standard output.",
    ),
]


def _add_download(route: str, description: str) -> None:
    """Add the command that saves what a version's route of the same name gives."""

    @app.command(route, help=description, rich_help_panel=PANEL)
    def download(
        name: Name,
        version: Number = None,
        output: Output = None,
        force: Force = False,
        url: Url = None,
        as_json: AsJson = False,
    ) -> None:
        with connect(url) as remote:
            save(remote, f"{_version_path(remote, name, version)}/{route}", output, force, as_json)


_add_download("report", "Save a version's report: one HTML file to open in a browser, print or send.")
_add_download("export", "Save a version as one file, for `softassay import` elsewhere. It holds no code.")


@app.command("import", rich_help_panel=PANEL)
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", exists=True, help="Made by `softassay export`.")],
    name: Annotated[
        str | None, typer.Option(help="The model to add it to. By default NAME of NAME-v3.softassay.")
    ] = None,
    reads_line: Annotated[
        str | None, typer.Option(metavar="LINE", help="The line whose readings it is to take.")
    ] = None,
    same_tags: Annotated[
        bool, typer.Option("--same-tags", help="It is meant to read another model's tags.")
    ] = False,
    reason: Reason = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Add an exported version. It serves at once only if it is its model's first."""
    name = name or re.sub(r"-v\d+( ?\(\d+\))?$", "", file.stem)
    with connect(url) as remote, attached([file]) as [(_, (_, content))]:
        version = remote.call(
            "POST",
            model_path(name, "import"),
            content=content,
            params=given({"reason": reason, "reads_line": reads_line, "same_tags": same_tags}),
            headers={"Content-Type": "application/zip"},
            patient=True,
        )
    said = [f"Imported as {summary.title(version)}.", summary.standing(version), *version["notes"]]
    result(as_json, version, " ".join(said))


@app.command(rich_help_panel=PANEL)
def backup(
    path: Annotated[
        Path | None, typer.Argument(metavar="PATH", parser=destination, help="The same as --output.")
    ] = None,
    output: Output = None,
    force: Force = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Save the whole database while the service runs: a SQLite file, or a pg_dump archive."""
    if path and output:
        raise typer.BadParameter("Give PATH or --output, not both.")
    with connect(url) as remote:
        save(remote, "/backup", path or output, force, as_json, private=True)


def _version_path(remote: Client, name: str, number: int | None) -> str:
    if number is None:
        model = remote.call("GET", model_path(name))
        number = model["active_version"] or model["latest_version"]
    if number is None:
        raise ConflictError(f"Model {name!r} has no version. `softassay fit` makes one.")
    return model_path(name, "versions", number)


def save(
    remote: Client,
    route: str,
    output: Path | None,
    force: bool,
    as_json: bool,
    private: bool = False,
    query: Mapping[str, Any] | None = None,
) -> None:
    """Download to `output`. In a folder, by default this one, the service names the file."""
    path = output or Path()
    if not path.is_dir():
        check_free(path, force)
    with remote.stream("GET", route, params=query) as response:
        if path.is_dir():
            offered = unquote(response.headers.get("content-disposition", "").rpartition("''")[2])
            path /= re.sub(r"[^\w.-]", "_", offered).lstrip(".-") or "download"
        with saved(path, force, private) as file:
            file.writelines(response.iter_bytes())
    if path != STANDARD_OUTPUT:
        size = path.stat().st_size
        result(as_json, {"file": str(path), "bytes": size}, f"Saved {path} ({size / 1000:,.0f} kB).")
