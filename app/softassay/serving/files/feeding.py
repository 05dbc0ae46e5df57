"""A historian's export, stored as readings."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from softassay.errors import Fix, InvalidInputError
from softassay.samples.checks import find_column, find_time_column, unfit
from softassay.samples.frames import pick, seconds
from softassay.samples.lines import line_names
from softassay.schemas.history import Fed, FedSensor
from softassay.serving.lines import line_of
from softassay.serving.live.readings import Reading
from softassay.serving.live.watch import needs_of
from softassay.serving.logs import check_log, text_columns
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.settings import Settings
from softassay.signals.durations import CLOCK_SKEW, EARLIEST, moment
from softassay.signals.lines import find_line
from softassay.store import readings
from softassay.store.database import database_of
from softassay.tables.logs import as_log
from softassay.tables.options import Conventions, ReadOptions, SizeLimits
from softassay.tables.reader import read_file
from softassay.tables.storage.scratch import scratch_folder
from softassay.tables.table import Table
from softassay.wording import counted, listed
from softassay_models.arrays import Vector

# So many are in memory at a time, and so many rows make a transaction that live readings hardly wait for.
_CELLS_AT_ONCE, _ROWS_A_WRITE = 500_000, 1000


@dataclass(frozen=True)
class Export:
    """A file, how to read it, and which line or lines it is of."""

    source: Path
    options: ReadOptions
    clock: str | None
    line: str
    line_column: str | None


def store_export(settings: Settings, export: Export) -> Fed:
    """Check the whole file, and then store its rows. Storing a row again changes no estimate."""
    database = database_of(settings)
    sensors = Sensors(database)
    sensors.refresh()
    every = list(sensors.active.values())
    # Each model decides what is a code, as it does for any reading.
    options = export.options.model_copy(update={"codes": "keep"})
    limits = SizeLimits(bytes=settings.max_upload_bytes, columns=settings.max_columns)
    with scratch_folder() as folder:
        conventions = Conventions(timezone=settings.timezone)
        read = read_file(export.source, Path(folder), options, limits, conventions, text_columns(every))
        clock = find_time_column(read.columns, export.clock, "clock", "the log")
        lines = _line_column(read.table(), export, every)
        table, notes = as_log(read.table(), clock, [lines] if lines else [])
        times = _checked_times(table, clock, notes)
        tags = [each.name for each in table.columns if each.kind != "time" and each.name != lines]
        fed = _fed_sensors(table, tags, _lines(table, lines, export.line), every, notes)
        for batch in _batches(table, clock, tags, lines, export.line):
            packed = [each.packed(0.0) for each in batch]
            with database.write(readings.LOCK) as connection:
                readings.add(connection, packed)
    start, end = moment(times.min()), moment(times.max())
    return Fed(readings=len(times), start=start, end=end, tags=tags, sensors=fed, notes=[*read.notes, *notes])


def _line_column(table: Table, export: Export, sensors: Sequence[Served]) -> str | None:
    """Return the column that was named, or else the one from which a model that reads it takes its lines."""
    if export.line_column:
        return find_column(table.columns, export.line_column, "line_column").name
    names = [column.name for column in table.columns]
    known = {each.line_column for each in sensors if not needs_of(each).plant_tags.isdisjoint(names)}
    return next((name for name in names if name in known), None)


def _lines(table: Table, column: str | None, named: str) -> list[str]:
    """Return the lines of the rows, with "" for rows that serve every line."""
    if column is None:
        return [named]
    cells = pick(table, [column]).unique().collect().to_series()
    line_names(cells)
    return [line_of(named, cell) for cell in cells.to_list()]


def _checked_times(table: Table, clock: str, notes: list[str]) -> Vector:
    times = seconds(pick(table, [clock]).collect().to_series())
    if untimed := np.count_nonzero(np.isnan(times)):
        notes.append(f"Left out: {counted(int(untimed), 'row')} without a time.")
    times = times[~np.isnan(times)]
    if not len(times):
        raise unfit(f"No row has a time in {clock!r}.", "clock", "Name another {}.")
    first, last = moment(times.min()), moment(times.max())
    if times.min() < EARLIEST or times.max() > time.time() + CLOCK_SKEW:
        raise InvalidInputError(
            f"The log runs from {first:%Y-%m-%d %H:%M} UTC to {last:%Y-%m-%d %H:%M} UTC, but readings are "
            "from between 1971 and now. Nothing was stored.",
            "bad_time",
            Fix("timezone", say="Check {}"),
            Fix("date_order", say="and {}."),
        )
    return times


def _fed_sensors(
    table: Table, tags: Sequence[str], lines: Sequence[str], sensors: Sequence[Served], notes: list[str]
) -> list[FedSensor]:
    """List the sensors that read the file, and refuse columns that cannot be their tags."""
    found = []
    for served in sensors:
        needs = needs_of(served)
        if needs.plant_tags.isdisjoint(tags) or ("" not in lines and not find_line(served.feed, lines)):
            continue
        if absent := check_log(served, table.columns, table.rows):
            notes.append(f"{served.key} also reads {listed(absent)}, for which the file has no column.")
        found.append(FedSensor(model=served.version.name, line=served.line or None))
    if not found:
        notes.append(f"No sensor in service reads {listed(tags)}. The readings are kept for one that will.")
    return found


def _batches(
    table: Table, clock: str, tags: Sequence[str], lines: str | None, named: str
) -> Iterator[list[Reading]]:
    """In a log, NaN says that the row holds no reading of the tag, and null that it holds a gap."""
    log, size = (
        pick(table, [clock, *tags, *filter(None, [lines])], log=True),
        _CELLS_AT_ONCE // (len(tags) + 1),
    )
    for offset in range(0, table.rows, size):
        frame = log.slice(offset, size).collect()
        rows = [
            Reading(
                {tag: cell for tag, cell in zip(tags, cells, strict=False) if cell == cell},
                stamp,
                line_of(named, cells[-1]) if lines else named,
            )
            for stamp, cells in zip(
                seconds(frame.to_series()).tolist(), frame[:, 1:].iter_rows(), strict=True
            )
            if stamp == stamp
        ]
        for first in range(0, len(rows), _ROWS_A_WRITE):
            yield rows[first : first + _ROWS_A_WRITE]
