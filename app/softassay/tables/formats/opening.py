"""Tell a file's format from its content, unpack it, and open it as a grid."""

import errno
import gzip
import re
import zipfile
from pathlib import Path
from typing import IO

import polars as pl

from softassay.errors import InvalidInputError
from softassay.tables.formats.decoding import encoding_of, text_blocks
from softassay.tables.formats.grid import Grid, damage_refused, spelled, typed_grid
from softassay.tables.formats.json_records import BETWEEN, json_grid
from softassay.tables.formats.text import text_grid
from softassay.tables.formats.workbook import ARCHIVE_ERRORS, workbook_grid
from softassay.tables.options import MEGABYTE, ReadOptions, SizeLimits, check_size
from softassay.wording import listed, quoted

_GZIP, _ZIP, _XLS, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_FORMATS = "Upload CSV, TSV, xlsx, xls, Parquet or JSON."
_JSON = re.compile(r'(\{\s*["}\'/]|\[\s*([\[{\]"/]|-?[0-9.]+\s*,)|\{\s*\w+\s*:)')
_MARKUP = re.compile(rb"\s*(<\?xml|<!doctype|<html|<table|%PDF)", re.IGNORECASE)


def open_grid(
    path: Path, folder: Path, options: ReadOptions, limits: SizeLimits, code_page: str | None
) -> Grid:
    """Open a file. A packed one is first unpacked into `folder`. `code_page` is that of earlier files."""
    # Windows cannot write over a file that polars may still have mapped, so each gets its own name.
    path = _unpacked(path, folder / f"{path.name}.unpacked", limits)
    magic = _magic(path)
    if not magic:
        raise InvalidInputError("The file is empty. Export it again.", "no_file")
    if magic in (_ZIP, _XLS):
        return workbook_grid(path, options, limits)
    if magic == _PARQUET:
        return _parquet_grid(path, limits)
    encoding = options.encoding or encoding_of(path, code_page)
    start = next(text_blocks(path, encoding, 4096), b"")
    if _MARKUP.match(start):
        raise InvalidInputError(f"The file is a web page, XML or PDF, whatever its name says. {_FORMATS}")
    if _JSON.match(BETWEEN.sub("", start.decode(), count=1)):
        return json_grid(path, encoding, limits)
    return text_grid(path, encoding, options, limits)


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _unpacked(path: Path, target: Path, limits: SizeLimits) -> Path:
    magic = _magic(path)
    # Tables pack about tenfold. A thousandfold is refused early, without filling the disk first.
    most = min(limits.bytes, max(256 * MEGABYTE, 200 * path.stat().st_size))
    try:
        if magic.startswith(_GZIP):
            with gzip.open(path) as packed:
                return _copied(packed, target, most)
        if magic == _ZIP:
            with zipfile.ZipFile(path) as archive:
                if {"[Content_Types].xml", "xl/workbook.xml", "mimetype"} & set(archive.namelist()):
                    return path
                names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX", name)]
                if len(names) != 1:
                    raise InvalidInputError(f"The zip holds {listed(names)}. Send each as a file of its own.")
                with archive.open(names[0]) as member:
                    return _copied(member, target, most)
    except ARCHIVE_ERRORS as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        raise InvalidInputError("The packed file is damaged, cut short or locked. Save it again.") from None
    return path


def _copied(packed: IO[bytes] | gzip.GzipFile, target: Path, most: int) -> Path:
    with target.open("wb") as file:
        while block := packed.read(MEGABYTE):
            check_size(file.tell() + len(block), most, "The unpacked file", "Send it unpacked, or in parts.")
            file.write(block)
    return target


def _parquet_grid(path: Path, limits: SizeLimits) -> Grid:
    frame = pl.scan_parquet(path, glob=False)
    with damage_refused():
        schema = frame.collect_schema()
        rows = frame.select(pl.len()).collect().item()
        limits.check_shape(rows, len(schema))
        cells = frame.select(_as_text(at, name, dtype) for at, (name, dtype) in enumerate(schema.items()))
        grid = typed_grid(cells, rows, "row", schema.names())
    grid.notes["format"] = "Read as Parquet."
    return grid


def _as_text(index: int, name: str, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_nested() or isinstance(dtype, pl.Binary | pl.BaseExtension):
        raise InvalidInputError(
            f"Column {quoted(name)} holds {dtype.base_type()} values. Remove or flatten it."
        )
    if dtype == pl.Time:  # a cast drops fractions of a second
        return pl.nth(index).dt.to_string("%T%.f")
    column = pl.nth(index).dt.total_seconds(fractional=True) if dtype == pl.Duration else pl.nth(index)
    return spelled(column) if dtype.is_numeric() or dtype == pl.Duration else column.cast(pl.String)
