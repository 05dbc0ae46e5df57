"""Excel workbooks."""

import zipfile
import zlib
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.tables.cells.flags import qualified
from softassay.tables.formats.grid import Grid, spelled, typed_grid
from softassay.tables.formats.xlsx import Area, Xlsx
from softassay.tables.options import ReadOptions, SizeLimits, check_size
from softassay.wording import counted, listed

# What the standard library raises for a damaged, cut or locked archive.
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def workbook_grid(path: Path, options: ReadOptions, limits: SizeLimits) -> Grid:
    """Open the sheet that the options name, else the visible one with most cells."""
    check_size(path.stat().st_size, limits.workbook_bytes, "The workbook", "Save it as CSV.")
    try:
        with ExitStack() as stack:
            xlsx = (
                Xlsx(stack.enter_context(zipfile.ZipFile(path)), limits) if zipfile.is_zipfile(path) else None
            )
            book = fastexcel.read_excel(path.read_bytes())
            sheet = _chosen(book, options.sheet)
            limits.check_shape(sheet.height, sheet.width, held=True)
            cells, start = _cells(book, sheet, options), options.header_row or 0
            grid = _xlsx_grid(cells, sheet, xlsx, start) if xlsx else _grid(cells, start)
    except (fastexcel.FastExcelError, pl.exceptions.PanicException, ParseError, KeyError, *ARCHIVE_ERRORS):
        raise InvalidInputError(
            "The workbook is damaged, or protected by a password. Save it again as xlsx or CSV."
        ) from None
    others = [name for name in book.sheet_names if name != sheet.name]
    choice = f"; `sheet` chooses among the others: {listed(others)}" if others else ""
    return replace(grid, notes={"format": f"Read the sheet {sheet.name!r}{choice}."} | grid.notes)


def _grid(cells: pl.DataFrame, start: int) -> Grid:
    return typed_grid(cells.lazy(), cells.height, "row", start=start)


def _xlsx_grid(cells: pl.DataFrame, sheet: fastexcel.ExcelSheet, xlsx: Xlsx, start: int) -> Grid:
    """Give the cells what a reader of the sheet sees: a format's `<`, and a merged cell in all its rows."""
    names = {column.absolute_index: column.name for column in sheet.selected_columns}
    cells = cells.with_columns(
        qualified(cells[names[column]], pl.Series(map(bounds.get, range(cells.height)), dtype=pl.String))
        for column, bounds in xlsx.shown_bounds(sheet.name).items()
        if column in names
    )
    grid = replace(_grid(cells, start), counts_from_1904=xlsx.counts_from_1904)
    if areas := [area for area in xlsx.merged(sheet.name) if area[0] in names and area[2] < cells.height]:
        filled = _unmerged(cells, areas, min(names))
        xlsx.check_text(sum(int(column.str.len_bytes().cast(pl.Int64).sum()) for column in filled))
        # The head keeps its empty cells, by which titles and names over two rows are known.
        grid.batches = _grid(filled, start).batches
        grid.notes["merged"] = (
            f"{counted(len(areas), 'merged cell')}: each counts in every row that it spans."
        )
    return grid


def _unmerged(cells: pl.DataFrame, areas: list[Area], first_column: int) -> pl.DataFrame:
    """Copy each area's first cell over the rest. One across from the first column is a remark."""
    origins = np.arange(cells.height * cells.width, dtype=np.uint32).reshape(cells.width, cells.height)
    covered = 0
    for left, right, top, bottom in areas:
        left, right = left - first_column, right - first_column
        area = origins[left : (right if left else 0) + 1, top : bottom + 1]
        if (covered := covered + area.size) > origins.size:
            raise ValueError("merged areas overlap")
        area[:] = origins[left, top]
    every = pl.concat(cells.get_columns())
    return pl.DataFrame(every.gather(at).alias(name) for name, at in zip(cells.columns, origins, strict=True))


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
