"""The options that say how to read a file, and an error's fields spelled as flags."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from softassay.cli.remote import given
from softassay.cli.terminal import remark
from softassay.errors import SoftassayError, as_field

PANEL = "Reading the file (only if it is misread or refused)"


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=PANEL)


Sheet = Annotated[str | None, _option("A workbook's sheet, by name or by number from 1.", "NAME")]
Encoding = Annotated[str | None, _option("Such as utf-8, cp1251 or gbk.", "NAME")]
Decimal = Annotated[str | None, _option("The decimal mark.", "point|comma")]
DateOrder = Annotated[str | None, _option("How to read 03/04/2025.", "dmy|mdy|ymd")]
Timezone = Annotated[str | None, _option("For times without one, such as Europe/Berlin.", "ZONE")]
Teq = Annotated[str | None, _option("Sum 17 congeners under this scheme.", "i-teq|who-2005|…")]
Read = Annotated[
    list[str] | None,
    _option("Any other reading option, such as header_row=3 or number=O2. Repeatable.", "NAME=VALUE"),
]

_OWN_FLAG = ("sheet", "encoding", "decimal", "date_order", "timezone")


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


def remedies(flag: str = "--read", own: Collection[str] = _OWN_FLAG) -> dict[str, str]:
    """Return how each reading option is spelled, up to its value. The command has flags of its `own`."""
    from softassay.tables.options import ReadOptions  # loads pydantic, which --help does without

    spelled = {name: f"{flag} {name}=" for name in ReadOptions.model_fields}
    return spelled | ({name: f"--{name.replace('_', '-')} " for name in own} if flag == "--read" else {})


@contextmanager
def as_flags(flags: Mapping[str, str], about: object = None) -> Iterator[None]:
    """Spell an error's fields with these flags, and say which file it is `about`."""

    def spell(field: str, value: str | None) -> str:
        return (flags[field] + (value or "")).strip() if field in flags else as_field(field, value)

    try:
        yield
    except SoftassayError as error:
        place = f"{about}: " if about else ""
        raise type(error)(place + error.worded(spell), error.code, **error.about) from None


def show_notes(notes: list[str], flag: str | None = None) -> None:
    """Print what the service decided. `flag` is how an option that a note names is given here."""
    for note in notes:
        remark(f"  {note}")
    if flag and any("`" in note for note in notes):
        remark(f"  Give such an option as {flag} NAME=VALUE.")
