"""A file's rows through the version that serves /predict. Memory holds one part of the file at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from softassay.errors import InvalidInputError
from softassay.samples.frames import pick
from softassay.serving.estimate import Estimate, Estimates
from softassay.serving.files.replaying import replay
from softassay.serving.files.tasks import Order, Tally
from softassay.serving.files.writers import CsvWriter, JsonWriter
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.settings import Settings
from softassay.signals.durations import moment
from softassay.signals.values import InputReader
from softassay.store.database import database_of
from softassay.tables.columns import Kind
from softassay.tables.options import Conventions, SizeLimits
from softassay.tables.reader import ReadTable, read_file
from softassay.tables.storage.parts import table_from
from softassay.tables.storage.scratch import scratch_folder
from softassay.tables.table import Table
from softassay.wording import listed, quoted
from softassay_models.arrays import Matrix
from softassay_models.samples import Tag

_ROWS_AT_ONCE = 20_000
Slices = Iterator[tuple[pl.DataFrame, Estimates]]


def estimate_file(settings: Settings, order: Order) -> Tally:
    """Write an estimate for each row in the file's order, or for each step of a log."""
    served = Sensors(database_of(settings)).load(order.model, order.version)
    tags = served.sensor.tags
    limits = SizeLimits(bytes=settings.max_upload_bytes, columns=settings.max_columns)
    kinds: dict[str, Kind] = {tag.name: "category" for tag in tags if tag.categories}
    qualities: Counter[str] = Counter()
    with scratch_folder() as folder, order.destination.open("wb") as file:
        reading = read_file(
            order.source, Path(folder), order.options, limits, Conventions(timezone=settings.timezone), kinds
        )
        notes = [*_check_columns(reading, tags), *reading.notes]
        if order.every is None:
            own, slices = reading.table().frame, _row_by_row(served, reading, order.bias)
        else:
            polls = replay(
                served, reading.table(), order.clock, order.every, order.bias, settings.max_batch_rows
            )
            own, slices = pl.LazyFrame(schema={"time": pl.Datetime}), _poll_by_poll(polls)
        writer = JsonWriter(file) if order.as_json else CsvWriter(file, own, served.version)
        for rows, estimates in slices:
            qualities.update(estimates.quality)
            writer.add(rows, estimates)
        writer.finish()
    return Tally(qualities["good"], qualities["uncertain"], qualities["bad"], notes)


def _check_columns(reading: ReadTable, tags: Sequence[Tag]) -> list[str]:
    """Refuse columns that cannot be the model's tags. Return a note on tags that have no column."""
    columns = {column.name: column for column in reading.columns}
    absent = [tag.name for tag in tags if tag.name not in columns]
    if len(absent) == len(tags):
        raise InvalidInputError(
            f"The file has none of the model's tags. It has {listed(columns)}, and the model takes "
            f"{listed(absent)}. Give the columns those names."
        )
    for tag in tags:
        column = columns.get(tag.name)
        if column is None or tag.categories or column.missing == reading.rows:
            continue
        if column.kind != "number":
            raise InvalidInputError(
                f"Column {quoted(tag.name)} held numbers in training, but is a {column.kind} here. "
                f"Correct it, or give `number={tag.name}` to read other cells as gaps."
            )
        if tag.unit and column.unit and tag.unit != column.unit:
            raise InvalidInputError(
                f"Column {quoted(tag.name)} is in {quoted(column.unit)} here, but was in {quoted(tag.unit)} "
                "in training. Convert it, or spell the units alike."
            )
    return [f"The file has no column for {listed(absent)}; each counts as a failed sensor."] * bool(absent)


def _row_by_row(served: Served, reading: ReadTable, bias: float) -> Slices:
    now = datetime.now(UTC)
    for part in reading.parts:
        whole = table_from([part.path], reading.columns, part.rows, reading.sparse)
        for start in range(0, part.rows, _ROWS_AT_ONCE):
            table = whole.rows_between(start, min(start + _ROWS_AT_ONCE, part.rows))
            yield table.frame.collect(), served.estimates(_values(table, served.sensor.tags), now, bias=bias)


def _poll_by_poll(polls: Iterator[tuple[float, Estimate]]) -> Slices:
    while some := list(islice(polls, _ROWS_AT_ONCE)):
        times, estimates = zip(*some, strict=True)
        yield pl.DataFrame({"time": list(map(moment, times))}), Estimates.of(*estimates)


def _values(table: Table, tags: Sequence[Tag]) -> Matrix:
    """Return rows × tags. Categories are matched by the reader that /predict uses."""
    named = {column.name for column in table.columns}
    present = [(place, tag) for place, tag in enumerate(tags) if tag.name in named]
    values = np.full((table.rows, len(tags)), np.nan)
    frame = pick(table, [tag.name for _, tag in present]).collect()
    for (place, tag), cells in zip(present, frame, strict=True):
        if tag.categories:
            cells = cells if cells.dtype.is_float() else cells.cast(pl.String)
            values[:, place] = InputReader([tag]).read([{tag.name: cell} for cell in cells])[:, 0]
        else:
            values[:, place] = cells.cast(pl.Float64).to_numpy()
    return values
