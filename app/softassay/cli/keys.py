"""Commands for API keys. They go straight to the database, so they work when every key is lost."""

from typing import Annotated

import typer

from softassay.cli.database import opened
from softassay.cli.terminal import AsJson, columns, remark, result, say
from softassay.roles import Role

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)

_ACTOR = "command line"


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what will use it; the audit trail shows this.")] = "",
    role: Annotated[Role, typer.Option(help="`plant` also predicts and posts readings.")] = Role.READ,
) -> None:
    """Print a new key, once. From then on every caller needs a key."""
    from softassay.schemas.audit import Author
    from softassay.store import keys

    with opened().write() as connection:
        secret = keys.create(connection, Author(_ACTOR), name or role.value, role)
    remark(f"New {role} key. It is shown only this once:")
    say(secret)


@app.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the keys, without their secrets."""
    from softassay.store import keys

    with opened().read() as connection:
        found = [key.model_dump(mode="json", exclude={"digest"}) for key in keys.every(connection)]
    rows = [
        [key["id"], key["name"], key["role"], key["created"][:10], (key["revoked"] or "")[:10]]
        for key in found
    ]
    result(as_json, found, columns([["ID", "Name", "Role", "Created", "Revoked"], *rows]))


@app.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID", help="From `softassay keys list`.")]) -> None:
    """Stop a key from working, within a second."""
    from softassay.schemas.audit import Author
    from softassay.store import keys

    with opened().write() as connection:
        keys.revoke(connection, Author(_ACTOR), key_id)
    say(f"Revoked {key_id}.")
