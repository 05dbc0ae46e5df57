"""Read bytes as the service would, and write the workbooks that tests need."""

import io
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import xlsxwriter

from softassay.tables.joining import read_files
from softassay.tables.options import Conventions, ReadOptions, SizeLimits
from softassay.tables.storage.read_table import ReadTable

CASES = Path(__file__).with_name("cases")


@dataclass
class Result:
    data: dict
    log: pl.DataFrame
    columns: dict
    notes: str
    bounds: dict
    changes: list


def read(*contents, limits=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        files = [(f"file{number}", Path(folder, str(number))) for number in range(1, len(contents) + 1)]
        for (_, path), content in zip(files, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        reading = read_files(
            files,
            Path(folder),
            ReadOptions(**options),
            limits or SizeLimits(),
            ReadTable([], (), [], Conventions()),
        )
        table = reading.table()
        data = table.frame.collect().to_dict(as_series=False)
        columns = {column.name: column for column in table.columns}
        bounds = {
            name: {role: table.companion(name, role).to_list() for role in column.companions}
            for name, column in columns.items()
        }
        return Result(
            data,
            table.log.collect(),
            columns,
            "\n".join(reading.notes),
            bounds,
            [(each.row, each.column, each.before, each.after) for each in reading.changes],
        )


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(
        file, {"default_date_format": "yyyy-mm-dd hh:mm", "remove_timezone": True}
    ) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return file.getvalue()


def case(number):
    """One of the made-up files that stand for a kind of fault, by the start of its name."""
    [path] = CASES.glob(number if "." in str(number) else f"{number}[-.]*")
    return path.read_bytes()
