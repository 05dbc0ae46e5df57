"""The options that say how to read a file, and the service's remedies put in terms of them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from softassay.cli.remote import given
from softassay.errors import SoftassayError

PANEL = "Reading the file (only if it is misread or refused)"


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=PANEL)


Sheet = Annotated[str | None, _option("A workbook's sheet, by name or by number from 1.", "NAME")]
Encoding = Annotated[str | None, _option("Such as utf-8, cp1251 or gbk.", "NAME")]
Decimal = Annotated[str | None, _option("The decimal mark.", "point|comma")]
DateOrder = Annotated[str | None, _option("How to read 03/04/2025.", "dmy|mdy|ymd")]
Timezone = Annotated[str | None, _option("For times without one, such as Europe/Berlin.", "ZONE")]
Read = Annotated[
    list[str] | None,
    _option("Any other reading option, such as header_row=3 or number=O2. Repeatable.", "NAME=VALUE"),
]

_OWN_FLAG = ("sheet", "encoding", "decimal", "date_order", "timezone")
_THROUGH_READ = (
    "separator",
    "header_row",
    "layout",
    "good_quality",
    "censored",
    "codes",
    "number",
    "category",
    "time",
)
_FIELD = re.compile(r"`(\w+)(?:(?:=|: )([^`]+))?`")


def pairs(texts: list[str] | None, flag: str, last: bool = False) -> list[tuple[str, str]]:
    """Split each NAME=VALUE, at its `last` equals sign where the name is a tag's."""
    found = []
    for text in texts or ():
        name, sign, value = text.rpartition("=") if last else text.partition("=")
        if not (name and sign and value):
            raise typer.BadParameter(f"Write {text!r} as NAME=VALUE.", param_hint=flag)
        found.append((name, value))
    return found


def options(read: list[str] | None, flag: str = "--read", **flags: str | None) -> dict[str, list[str]]:
    """Return the form fields for an upload."""
    fields = {name: [value] for name, value in given(flags).items()}
    for name, value in pairs(read, flag):
        fields.setdefault(name.replace("-", "_"), []).append(value)
    return fields


def remedies(flag: str = "--read") -> dict[str, str]:
    """Return how each reading option is spelled, up to its value."""
    spelled = {name: f"{flag} {name}=" for name in (*_OWN_FLAG, *_THROUGH_READ)}
    return spelled | (
        {name: f"--{name.replace('_', '-')} " for name in _OWN_FLAG} if flag == "--read" else {}
    )


def reworded(text: str, spelled: Mapping[str, str]) -> str:
    """Put `date_order=dmy` as `--date-order dmy`."""

    def flag(match: re.Match[str]) -> str:
        return f"`{(spelled[match[1]] + (match[2] or '')).strip()}`" if match[1] in spelled else match[0]

    return _FIELD.sub(flag, text)


@contextmanager
def rewording(spelled: Mapping[str, str], about: object = None) -> Iterator[None]:
    """Reword a refusal, and say which file it is `about`."""
    try:
        yield
    except SoftassayError as error:
        if type(error) is not SoftassayError:
            raise
        raise SoftassayError(f"{about}: " * bool(about) + reworded(str(error), spelled)) from None
