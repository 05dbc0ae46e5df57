"""What the user can say about a file, and the limits on it."""

import codecs
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, field_validator

from softassay.errors import Fix, TooLargeError
from softassay.signals.masses import is_trace

Mark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]
Censored = Literal["half", "limit", "zero"]
Repeats = Literal["mean", "last"]
Stamp = Literal["start", "end"]
Scheme = Literal["i-teq", "who-1998", "who-2005", "who-2022"]

MEGABYTE = 2**20
_MARK_NAMES = {"point": ".", "dot": ".", "comma": ","}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
# A plus sign typed into a URL arrives as a space.
_OFFSET = re.compile(r"(?:UTC)?([-+ ])(0?\d|1[0-4])(?::?([0-5]\d))?")


def fixed_offset(zone: str) -> timedelta | None:
    """Return the offset that a zone such as `+01:00` or `UTC-5` spells out."""
    if not (match := _OFFSET.fullmatch(zone)):
        return None
    offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
    return -offset if match[1] == "-" else offset


class ReadOptions(BaseModel, frozen=True):
    """Corrections to what is understood from the file alone."""

    sheet: str | None = Field(None, description="A workbook's sheet, by name or by number from 1.")
    encoding: str | None = Field(None, description="Such as `utf-8`, `cp1252` or `gbk`.")
    separator: str | None = Field(None, description="One character, `tab`, `semicolon` or `space`.")
    decimal: Mark | None = Field(None, description="The decimal mark.")
    date_order: DateOrder | None = Field(None, description="How to read a date such as 03/04/2025.")
    timezone: str | None = Field(None, description="For times without a zone: `Europe/Berlin` or `+01:00`.")
    header_row: int | None = Field(None, ge=0, le=1000, description="The line with the names; 0 if none.")
    units_row: int | None = Field(
        None, ge=1, le=1000, description="The line with the units, if two have some."
    )
    unnamed_column: Literal["first", "last"] | None = Field(
        None, description="Which column has no name, if the header is one name short."
    )
    layout: Literal["wide", "long", "columns"] | None = Field(
        None, description="`long`: a row per tag and time. `columns`: a column per sample."
    )
    where: list[str] = Field([], description="Read only the rows with this cell, such as `Unit ID=B1`.")
    am: str | None = Field(None, max_length=20, description="The file's word for a time before noon.")
    pm: str | None = Field(None, max_length=20, description="The file's word for a time after noon.")
    backward_clock: Literal["12h", "as_written"] | None = Field(
        None,
        description="For a clock that runs backwards. `12h`: the rows' order tells morning from evening.",
    )
    swapped_dates: bool | None = Field(None, description="Whether a spreadsheet swapped day and month.")
    stamp: Stamp | None = Field(None, description="`end`: a value covers the time before its stamp.")
    repeats: Repeats | None = Field(None, description="What counts where a log has several rows for a time.")
    good_quality: list[str] = Field([], description="Statuses that are good. Unknown others then are not.")
    censored: Censored | None = Field(None, description="What `<0.002` is read as; by default `half`.")
    codes: Literal["gap", "keep"] | None = Field(None, description="`keep`: a far -9999 stays a number.")
    number: list[str] = Field([], description="Columns to read as numbers; any other cell is a gap.")
    category: list[str] = Field([], description="Columns to read as text.")
    time: list[str] = Field([], description="Columns to read as times; any other cell is a gap.")
    mass_unit: str | None = Field(None, description="Convert results in fg, pg, ng or µg to this one.")
    teq: Scheme | Literal["none"] | None = Field(None, description="Sum 17 congeners under this scheme.")
    oxygen: str | None = Field(None, description="Correct results by this column of measured O₂, in %.")
    oxygen_reference: float | None = Field(
        None, ge=0, lt=21, description="Correct to this O₂; by default 11."
    )
    combine: bool | None = Field(None, description="Join files that do not look like parts of one log.")

    @field_validator("mass_unit")
    @classmethod
    def _trace_unit(cls, unit: str | None) -> str | None:
        if unit is not None and not is_trace(unit):
            raise ValueError("give fg, pg, ng or µg")
        return unit

    @field_validator("decimal", mode="before")
    @classmethod
    def _named_mark(cls, mark: object) -> object:
        return _MARK_NAMES.get(str(mark), mark)

    @field_validator("separator")
    @classmethod
    def _one_character(cls, text: str | None) -> str | None:
        text = text and _SEPARATOR_NAMES.get(text, text)
        if text is not None and not re.fullmatch(r"[\t !#-~]", text):
            raise ValueError("give one character such as |, or tab, semicolon, comma or space")
        return text

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"{name!r} is not an encoding; use one such as utf-8, cp1252 or gbk") from None
        return name and codecs.lookup(name).name

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if name is None or fixed_offset(name) is not None:
            return name and name.replace(" ", "+")
        try:
            return ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError(
                f"{name!r} is not a time zone; use one such as Europe/Berlin or +01:00"
            ) from None

    def over(self, earlier: "ReadOptions", reset: Collection[str] = ()) -> "ReadOptions":
        """Return these options, and the `earlier` ones that they neither replace nor `reset`."""
        given = self.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)
        return ReadOptions(**earlier.model_dump(exclude=set(reset)) | given)


def as_text(column: str) -> Fix:
    """Return the remedy that takes a column as it stands."""
    return Fix("category", column, say="Or give {} to keep the column as text.")


class Conventions(BaseModel, frozen=True):
    """How earlier rows were written. They settle what later rows of the same log leave open."""

    timezone: str = "UTC"
    decimal: Mark | None = None
    date_order: DateOrder | None = None
    encoding: str | None = Field(None, description="The code page of files that are not in Unicode.")
    censored: Censored = "half"
    stamp: Stamp = "start"
    repeats: Repeats | None = None
    dates_only: tuple[str, ...] = Field((), description="The time columns that give no time of day.")
    teq: Scheme | None = Field(None, description="The scheme under which congeners were summed.")
    oxygen_reference: float | None = Field(None, description="The O₂, in %, that results were corrected to.")


@dataclass(frozen=True)
class SizeLimits:
    """The most that is read. JSON and workbooks are held in memory whole, so they have their own."""

    bytes: int = 4096 * MEGABYTE
    columns: int = 5000
    cells: int = 10**9
    line_bytes: int = 4 * MEGABYTE
    json_bytes: int = 64 * MEGABYTE
    json_depth: int = 8
    workbook_bytes: int = 512 * MEGABYTE
    held_cells: int = 20_000_000

    def check_shape(self, rows: int, columns: int, held: bool = False) -> None:
        """Refuse a table with too many columns or cells; `held` is for one that must fit in memory."""
        if columns > self.columns:
            raise TooLargeError(
                f"The file has more than {self.columns:,} columns. Export only the tags that you need, "
                "or raise SOFTASSAY_MAX_COLUMNS."
            )
        most = self.held_cells if held else self.cells
        if rows * columns > most:
            raise TooLargeError(
                f"The table spans {rows:,} rows and {columns:,} columns or more; "
                f"the limit is {most:,} cells. "
                + ("Save it as CSV." if held else "Export fewer tags or a shorter period.")
            )


def check_size(size: int, most: int, what: str, remedy: str) -> None:
    """Refuse `what` if it has more than `most` bytes."""
    if size > most:
        limit = f"{most // MEGABYTE:,} MB" if most >= MEGABYTE else f"{most:,} bytes"
        raise TooLargeError(f"{what} is larger than the limit of {limit}. {remedy}")
