"""A table kept as Parquet parts, each small enough to be a row of the database."""

import hashlib
import io
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from softassay.tables.columns import WINDOWS_ROLE, Column, companion_name
from softassay.tables.storage.summary import DTYPES, combined, describe
from softassay.tables.table import Table


@dataclass(frozen=True)
class Part:
    """Some rows in a scratch file, and their statistics."""

    path: Path
    rows: int
    columns: tuple[Column, ...]
    digest: str


def _encode(frame: pl.DataFrame) -> bytes:
    """Return a frame as Parquet. A column of gaps is left out, so that other parts can give it any kind."""
    filled = [column for column in frame if column.null_count() < frame.height]
    stored = pl.DataFrame(filled or [pl.repeat(None, frame.height, dtype=pl.Boolean, eager=True).alias("")])
    buffer = io.BytesIO()
    stored.write_parquet(buffer, compression="zstd", compression_level=1, statistics=False)
    return buffer.getvalue()


def described(frame: pl.DataFrame, sparse: bool) -> tuple[Column, ...]:
    """Return the statistics. In a sparse frame, NaN marks a row without a reading of that tag."""
    return describe(frame.fill_nan(None) if sparse else frame)


def write_part(
    frame: pl.DataFrame, folder: Path, sparse: bool = False, columns: tuple[Column, ...] = ()
) -> Part:
    """Write a part. `columns` are its statistics, if they are known already."""
    path = folder / f"{secrets.token_hex(8)}.parquet"
    path.write_bytes(data := _encode(frame))
    return Part(path, frame.height, columns or described(frame, sparse), hashlib.sha256(data).hexdigest())


def read_part(path: Path, columns: Sequence[Column], sparse: bool) -> Part:
    """Return a part that was written before."""
    frame = scan([path], columns).collect()
    return Part(path, frame.height, described(frame, sparse), hashlib.sha256(path.read_bytes()).hexdigest())


def recounted(columns: Sequence[Column], parts: Sequence[Part]) -> tuple[Column, ...]:
    """Return the columns with the statistics of these parts."""
    fresh = {column.name: column for column in combined([(part.columns, part.rows) for part in parts])}
    facts = {"missing", "min", "max", "mean", "censored", "companions"}
    return tuple(column.model_copy(update=fresh[column.name].model_dump(include=facts)) for column in columns)


def scan(parts: Sequence[bytes] | Sequence[Path], columns: Sequence[Column]) -> pl.LazyFrame:
    """Return the given columns of the parts and their companions as one frame, as stored."""
    schema = {column.name: DTYPES[column.kind] for column in columns}
    schema |= {
        companion_name(each.name, role): DTYPES["category" if role == WINDOWS_ROLE else "number"]
        for each in columns
        for role in each.companions
    }
    if not parts:
        return pl.LazyFrame(schema=schema)
    return pl.scan_parquet(
        list(parts),  # type: ignore[arg-type]
        schema=schema,
        missing_columns="insert",
        extra_columns="ignore",
        glob=False,
    )


def table_from(
    parts: Sequence[bytes] | Sequence[Path], columns: Sequence[Column], rows: int, sparse: bool
) -> Table:
    """Return the table that the parts make up."""
    return Table(tuple(columns), rows, scan(parts, columns), sparse)
