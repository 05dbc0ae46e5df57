"""Excel workbooks."""

import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import ParseError

import fastexcel
import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.tables.cells.flags import qualified
from softassay.tables.formats.grid import Grid, spelled, typed_grid
from softassay.tables.formats.shown_bounds import shown_bounds
from softassay.tables.options import MEGABYTE, ReadOptions, SizeLimits, check_size
from softassay.wording import listed

# What the standard library raises for a damaged, cut or locked archive.
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_FILLED_CELL = re.compile(rb'c r="([A-Z]+)([0-9]+)"[^>/]*>')


def workbook_grid(path: Path, options: ReadOptions, limits: SizeLimits) -> Grid:
    """Open the sheet that the options name, else the visible one with most cells."""
    check_size(path.stat().st_size, limits.workbook_bytes, "The workbook", "Save it as CSV.")
    try:
        if is_zip := zipfile.is_zipfile(path):
            _check_extent(path, limits)
        book = fastexcel.read_excel(path.read_bytes())
        sheet = _chosen(book, options.sheet)
        limits.check_shape(sheet.height, sheet.width, held=True)
        cells = _cells(book, sheet, options)
        cells = _with_bounds(cells, sheet, shown_bounds(path, sheet.name)) if is_zip else cells
    except (fastexcel.FastExcelError, pl.exceptions.PanicException, ParseError, KeyError, *ARCHIVE_ERRORS):
        raise InvalidInputError(
            "The workbook is damaged, or protected by a password. Save it again as xlsx or CSV."
        ) from None
    grid = typed_grid(cells.lazy(), cells.height, "row", start=options.header_row or 0)
    others = [name for name in book.sheet_names if name != sheet.name]
    choice = f"; `sheet` chooses among the others: {listed(others)}" if others else ""
    grid.notes["format"] = f"Read the sheet {sheet.name!r}{choice}."
    return grid


def _check_extent(path: Path, limits: SizeLimits) -> None:
    """Refuse before loading: the reader allocates the whole rectangle up to the farthest cell."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_size(size, min(limits.workbook_bytes, limits.bytes), "The unpacked workbook", "Save it as CSV.")
        for name in archive.namelist():
            if "worksheets/" not in name:
                continue
            rows = columns = 0
            with archive.open(name) as sheet:
                tail = b""
                while block := sheet.read(4 * MEGABYTE):
                    if found := _FILLED_CELL.findall(tail + block):
                        rows = max(rows, int(found[-1][1][:12]))
                        columns = max(columns, *map(_column_number, {letters for letters, _ in found}))
                        limits.check_shape(rows, columns, held=True)
                    tail = block[-200:]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[:6][::-1]))


def _chosen(book: fastexcel.ExcelReader, wanted: str | None) -> fastexcel.ExcelSheet:
    names = book.sheet_names
    if wanted is None and names:
        sheets = (_load(book, name, "string") for name in names)
        return max(sheets, key=lambda sheet: (sheet.visible == "visible", sheet.height * sheet.width))
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    if name := (wanted if wanted in names else by_number.get(wanted or "")):
        return _load(book, name, "string")
    raise InvalidInputError(
        f"The workbook has no sheet {wanted!r}.", "unclear_layout", Fix("sheet", *names[:8])
    )


def _load(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype, schema_sample_rows=1)


def _with_bounds(
    cells: pl.DataFrame, sheet: fastexcel.ExcelSheet, shown: Mapping[str, Mapping[int, str]]
) -> pl.DataFrame:
    names = {column.absolute_index + 1: column.name for column in sheet.selected_columns}
    return cells.with_columns(
        qualified(cells[name], pl.Series(map(bounds.get, range(cells.height)), dtype=pl.String))
        for letters, bounds in shown.items()
        if (name := names.get(_column_number(letters.encode())))
    )


def _cells(book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet, options: ReadOptions) -> pl.DataFrame:
    """Return every cell as text. The reader's text has only nine decimals, so numbers are read apart."""
    texts = sheet.to_polars()
    if texts.is_empty():
        return texts
    numbers = _load(book, sheet.name, "float").to_polars()
    # Only beside decimal commas does it matter whether 1.234 is a number or text.
    # A number converts to a flag, and text does not.
    has_commas = any(column.str.contains("^[^a-zA-Z]*[0-9],[0-9]").any() for column in texts)
    flags = (
        _load(book, sheet.name, "boolean").to_polars() if has_commas or options.decimal == "," else numbers
    )
    # Whole numbers keep their text, so that a label such as 007 stays as it is.
    return pl.DataFrame(
        pl.select(
            pl.when(
                flag.is_not_null() & text.cast(pl.Float64, strict=False).is_not_null() & (number % 1 != 0)
            )
            .then(spelled(pl.lit(number)))
            # A time of day comes with the day on which spreadsheets start counting.
            .otherwise(
                text.str.replace("^(1899-12-3[01]|1904-01-01) ", "").replace(
                    ["1900-01-01 00:00:00", "1904-01-02 00:00:00"], "24:00:00"
                )
            )
            .alias(text.name)
        ).to_series()
        for text, number, flag in zip(texts, numbers, flags, strict=True)
    )
