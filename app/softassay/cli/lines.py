"""Commands that say which lines a model serves, and which plant tags it reads."""

from typing import Annotated, Any

import typer

from softassay.cli import reading
from softassay.cli.models import Name, Reason
from softassay.cli.remote import Url, connect, given
from softassay.cli.terminal import AsJson, columns, result
from softassay.client import Client
from softassay.client.connection import model_path
from softassay.errors import InvalidInputError
from softassay.figures import figure

app = typer.Typer()

PANEL = "Make a sensor"
Line = Annotated[str | None, typer.Option(metavar="NAME", help="By default every line.")]


@app.command(rich_help_panel=PANEL)
def line(
    name: Name,
    line: Annotated[str, typer.Argument(metavar="LINE", help="A line of the model, or one to add to it.")],
    limit: Annotated[float | None, typer.Option(metavar="NUMBER", help="This line's emission limit.")] = None,
    reason: Reason = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Add a line to a model with lines, or give a line an emission limit of its own."""
    with connect(url) as remote:
        lines = remote.call("GET", model_path(name))["settings"]["lines"]
        lines[line] = lines.get(line, {}) | given({"limit": limit})
        model = _configure(remote, name, reason, lines=lines)
    own = model["settings"]["lines"][line.strip()]["limit"]
    result(
        as_json,
        model,
        f"{name} serves line {line}" + ("." if own is None else f", with a limit of {figure(own)}."),
    )


@app.command(rich_help_panel=PANEL)
def tags(
    name: Name,
    mapped: Annotated[
        list[str] | None, typer.Option("--map", metavar="INPUT=TAG", help="Feed an input from a plant tag.")
    ] = None,
    line: Line = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="By default since ever.")
    ] = None,
    scale: Annotated[float | None, typer.Option(metavar="1", help="Multiplies the plant tag.")] = None,
    offset: Annotated[float | None, typer.Option(metavar="0", help="Is added after that.")] = None,
    remove: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Remove this row of the map.")
    ] = None,
    reads_line: Annotated[
        str | None, typer.Option(metavar="LINE", help="For a model without lines, whose readings it takes.")
    ] = None,
    confirm: Annotated[bool, typer.Option("--confirm", help="An import reads the right tags.")] = False,
    reason: Reason = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show or change which plant tags feed a model.

    softassay tags dxn --map stack_CO=AI_204 --from 2025-06-01 --scale 10000
    """
    how = given({"line": line, "start": start, "scale": scale, "offset": offset})
    if how and not mapped:
        raise InvalidInputError("--line, --from, --scale and --offset describe a --map. Give one.")
    with connect(url) as remote:
        model = remote.call("GET", model_path(name))
        rows = model["settings"]["tag_map"]
        if remove and remove > len(rows):
            raise InvalidInputError(f"The map has no row {remove}.")
        kept = [row for number, row in enumerate(rows, 1) if number != remove]
        added = [{"input": one, "tag": other, **how} for one, other in reading.pairs(mapped, "--map")]
        changes = given({"reads_line": reads_line, "tags_confirmed": confirm or None})
        if changes := changes | ({"tag_map": kept + added} if added or remove else {}):
            model = _configure(remote, name, reason, **changes)
    result(as_json, model, _described(model["settings"]))


def _configure(remote: Client, name: str, reason: str | None, **settings: Any) -> Any:
    with reading.as_flags({"tag_map": "--map ", "reads_line": "--reads-line ", "line": "--line "}):
        return remote.call(
            "PUT", model_path(name, "settings"), json=settings, params=given({"reason": reason})
        )


def _described(settings: Any) -> str:
    rows = [
        [
            str(number),
            row["input"],
            row["tag"] or row["input"],
            row["line"] or "all",
            row["start"] or "ever",
            f"{row['scale']:g}",
            f"{row['offset']:g}",
        ]
        for number, row in enumerate(settings["tag_map"], 1)
    ]
    heads = ["Row", "Input", "Plant tag", "Line", "From", "Scale", "Offset"]
    said = [columns([heads, *rows]) if rows else "Each input is fed by the plant tag of its own name."]
    if settings["reads_line"]:
        said.append(f"It takes the readings of line {settings['reads_line']}.")
    if not settings["tags_confirmed"]:
        said.append("It reads another model's tags. Give --map, --reads-line or --confirm.")
    return "\n".join(said)
