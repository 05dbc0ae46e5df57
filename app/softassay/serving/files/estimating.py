"""A file's rows through the version that serves /predict. Memory holds one part of the file at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from softassay.samples.tag_values import check_tags, tag_values
from softassay.schemas.verdict import NO_VERDICT, Verdict
from softassay.serving.estimate import Estimate, Estimates
from softassay.serving.files.replaying import replay
from softassay.serving.files.writers import CsvWriter, JsonWriter
from softassay.serving.lines import by_line
from softassay.serving.logs import check_log, text_columns
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.settings import Settings
from softassay.signals.durations import moment
from softassay.store.database import database_of
from softassay.tables.columns import Kind
from softassay.tables.options import Conventions, ReadOptions, SizeLimits
from softassay.tables.reader import read_file
from softassay.tables.storage.parts import table_from
from softassay.tables.storage.read_table import ReadTable
from softassay.tables.storage.scratch import scratch_folder
from softassay.wording import listed
from softassay_models.arrays import Indices

_ROWS_AT_ONCE = 20_000
Slices = Iterator[tuple[pl.DataFrame, Estimates]]


@dataclass(frozen=True)
class Order:
    """Which version is to estimate which file, and where the answer goes.

    With `every`, the file is a process log, which gets an estimate every so many seconds.
    `verdicts` has each line's.
    """

    model: str
    version: int
    verdicts: Mapping[str, Verdict]
    source: Path
    options: ReadOptions
    destination: Path
    as_json: bool
    every: float | None
    clock: str | None
    line: str = ""


@dataclass(frozen=True)
class Tally:
    """How many estimates there are of each quality, and what was decided in reading the file."""

    good: int
    uncertain: int
    bad: int
    notes: list[str]


def estimate_file(settings: Settings, order: Order) -> Tally:
    """Write an estimate for each row in the file's order, or for each step of a log."""
    served = Sensors(database_of(settings)).load(order.model, order.version)
    tags, is_log = served.sensor.tags, order.every is not None
    served = served.on(order.line) if is_log else served
    limits = SizeLimits(bytes=settings.max_upload_bytes, columns=settings.max_columns)
    kinds: dict[str, Kind] = {tag.name: "category" for tag in tags if tag.categories}
    kinds = text_columns([served]) if is_log else kinds
    # The version decides what is a code, as it does for a reading; the file's other rows have no say.
    options = order.options.model_copy(update={"codes": "keep"})
    qualities: Counter[str] = Counter()
    with scratch_folder() as folder, order.destination.open("wb") as file:
        reading = read_file(
            order.source, Path(folder), options, limits, Conventions(timezone=settings.timezone), kinds
        )
        notes = list(reading.notes)
        columns, count = reading.columns, reading.rows
        if absent := check_log(served, columns, count) if is_log else check_tags(columns, count, tags):
            notes.insert(0, f"The file has no column for {listed(absent)}; each counts as a failed sensor.")
        if order.every is None:
            own, slices = reading.table().frame, _row_by_row(served, reading, order)
        else:
            verdict = order.verdicts.get(served.line, NO_VERDICT)
            polls = replay(
                served, reading.table(), order.clock, order.every, verdict, settings.max_batch_rows
            )
            own, slices = pl.LazyFrame(schema={"time": pl.Datetime}), _poll_by_poll(polls)
        writer = JsonWriter(file) if order.as_json else CsvWriter(file, own, served.version)
        for rows, estimates in slices:
            qualities.update(estimates.quality)
            writer.add(rows, estimates)
        writer.finish()
    return Tally(qualities["good"], qualities["uncertain"], qualities["bad"], notes)


def _row_by_row(served: Served, reading: ReadTable, order: Order) -> Slices:
    now = datetime.now(UTC)

    def estimate(frame: pl.DataFrame, own: Served, rows: Indices | None = None) -> Estimates:
        values = tag_values(frame if rows is None else frame[rows], own.reader)
        return own.estimates(values, now, order.verdicts.get(own.line, NO_VERDICT))

    for part in reading.parts:
        whole = table_from([part.path], reading.columns, part.rows, reading.sparse)
        for start in range(0, part.rows, _ROWS_AT_ONCE):
            frame = whole.rows_between(start, min(start + _ROWS_AT_ONCE, part.rows)).frame.collect()
            if served.line_column in frame.columns:
                cells = frame[served.line_column].to_list()
                yield frame, by_line(served, order.line, cells, partial(estimate, frame))
            else:
                yield frame, estimate(frame, served.on(order.line))


def _poll_by_poll(polls: Iterator[tuple[float, Estimate]]) -> Slices:
    while some := list(islice(polls, _ROWS_AT_ONCE)):
        times, estimates = zip(*some, strict=True)
        yield pl.DataFrame({"time": list(map(moment, times))}), Estimates.of(*estimates)
