"""Estimates as CSV beside the file's own columns, or as the JSON that POST /predict gives."""

from collections.abc import Sequence
from typing import IO

import orjson
import polars as pl

from softassay.schemas.models import Version
from softassay.serving.estimate import Estimates, Reason
from softassay.tables.output.csv_files import write_names, write_rows
from softassay.wording import reasons_cell


class JsonWriter:
    """Writes `{"predictions": [...]}` a slice at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._separator = file, b""
        file.write(b'{"predictions":[')

    def add(self, _rows: pl.DataFrame, estimates: Estimates) -> None:
        """Append estimates."""
        self._file.write(self._separator + orjson.dumps(estimates.rows(), option=orjson.OPT_UTC_Z)[1:-1])
        self._separator = b","

    def finish(self) -> None:
        """Close the document."""
        self._file.write(b"]}\n")


class CsvWriter:
    """Writes rows as they were read, each with its estimate. No text runs as a formula."""

    def __init__(self, file: IO[bytes], rows: pl.LazyFrame, version: Version) -> None:
        own = rows.collect_schema().names()
        self._file, self._version = file, version
        added = list(self._cells(Estimates.of()))
        while not set(own).isdisjoint(added):
            added = [f"{version.name}_{name}" for name in added]
        write_names(file, [*own, *added], rows, [*map(str, version.labels or ()), *version.features])

    def add(self, rows: pl.DataFrame, estimates: Estimates) -> None:
        """Append rows. The cells of a bad estimate stay empty."""
        cells = [*rows, *self._cells(estimates).values()]
        write_rows(self._file, pl.DataFrame({str(place): column for place, column in enumerate(cells)}))

    def finish(self) -> None:
        """A CSV file needs no ending."""

    def _cells(self, estimates: Estimates) -> dict[str, pl.Series]:
        version = self._version
        cells: dict[str, Sequence[object]] = {"estimate": estimates.value}
        if version.labels:
            for label in map(str, version.labels):
                cells[f"p_{label}"] = [each and each[label] for each in estimates.probabilities]
        else:
            cells |= {"lower": estimates.lower, "upper": estimates.upper}
        if version.limit is not None:
            cells["limit_status"] = estimates.limit_status
        cells |= {"quality": estimates.quality, "reasons": list(map(_reasons, estimates.reasons))}
        return {name: pl.Series(values) for name, values in cells.items()}


def _reasons(reasons: Sequence[Reason]) -> str | None:
    return reasons_cell((each.code, each.tags) for each in reasons)
