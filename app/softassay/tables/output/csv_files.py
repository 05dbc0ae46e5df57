"""CSV that a spreadsheet opens with its letters intact, and in which no text runs as a formula."""

import codecs
from collections.abc import Iterable, Sequence
from typing import IO

import polars as pl

from softassay.tables.output.spreadsheet import FORMULA_START


def write_names(file: IO[bytes], names: Sequence[str], rows: pl.LazyFrame, texts: Iterable[str] = ()) -> None:
    """Start a file that will hold these rows, and perhaps these other texts."""
    found = rows.select(pl.col(pl.String).str.contains(r"[^\x00-\x7f]").any()).collect()
    # Excel needs the byte-order mark to see UTF-8; other programs trip over it, so ASCII goes without.
    if any(column.any() for column in found) or not "".join([*names, *texts]).isascii():
        file.write(codecs.BOM_UTF8)
    write_rows(file, pl.DataFrame([list(names)], orient="row"))


def write_rows(file: IO[bytes], rows: pl.DataFrame) -> None:
    """Append rows, whose times are in UTC."""
    safe = rows.with_columns(
        pl.col(pl.String).str.replace(f"({FORMULA_START})", "'$1"),
        # A sample number stays 1011, not 1011.0.
        pl.col(pl.Float64).cast(pl.String).str.strip_suffix(".0"),
    )
    safe.write_csv(file, include_header=False, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ")
