"""Commands for API keys. They go straight to the database, so they work when every key is lost."""

import json
from typing import TYPE_CHECKING, Annotated

import typer
from rich import print as show
from rich.table import Table
from rich.text import Text

from softassay.roles import Role

if TYPE_CHECKING:
    from softassay.store.audit import Author
    from softassay.store.database import Database

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what will use it; the audit trail shows this.")] = "",
    role: Annotated[Role, typer.Option(help="`plant` also predicts and posts readings.")] = Role.READ,
) -> None:
    """Print a new key, once. From then on every caller needs a key."""
    from softassay.store import keys

    database, author = _open()
    with database.write() as connection:
        secret = keys.create(connection, author, name or role.value, role)
    typer.echo(f"New {role} key for {database}. It is shown only this once:", err=True)
    typer.echo(secret)


@app.command("list")
def list_keys(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """List the keys, without their secrets."""
    from softassay.store import keys

    with _open()[0].read() as connection:
        rows = [key.model_dump(mode="json", exclude={"digest"}) for key in keys.every(connection)]
    if as_json:
        typer.echo(json.dumps(rows))
        return
    table = Table("id", "name", "role", "created", "revoked", box=None)
    for row in rows:
        table.add_row(
            row["id"], Text(row["name"]), row["role"], row["created"][:10], (row["revoked"] or "")[:10]
        )
    show(table)


@app.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID", help="From `softassay keys list`.")]) -> None:
    """Stop a key from working, within a second."""
    from softassay.store import keys

    database, author = _open()
    with database.write() as connection:
        keys.revoke(connection, author, key_id)
    typer.echo(f"Revoked {key_id}.")


def _open() -> tuple["Database", "Author"]:
    from softassay.settings import load_settings
    from softassay.store.audit import Author
    from softassay.store.database import database_of
    from softassay.store.migrate import migrate

    database = database_of(load_settings())
    migrate(database)
    return database, Author("command line")
