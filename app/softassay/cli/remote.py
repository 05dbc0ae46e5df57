"""The service, as commands reach it."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from softassay.client import Client
from softassay.errors import InvalidInputError

Url = Annotated[
    str | None,
    typer.Option(
        "--url",
        envvar="SOFTASSAY_URL",
        metavar="URL",
        show_default="http://127.0.0.1:8000",
        help="The service. If it needs a key, put that in SOFTASSAY_KEY.",
    ),
]


def connect(url: str | None) -> Client:
    """Return a client for `--url`."""
    try:
        return Client(url)
    except InvalidInputError as error:
        if error.code == "bad_url":
            raise typer.BadParameter(str(error), param_hint="--url") from None
        raise


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out the options that were not set, so that the service's defaults hold."""
    return {name: value for name, value in fields.items() if value is not None and value not in ([], {})}
