"""The next assays of a model, from its ledger and the plant's running. This runs in a child process."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from softassay.advice.plans import Planned, Planning, plan
from softassay.advice.windows import Windows, averaged, some_of, starts_in, stored_starts, table_rows
from softassay.errors import Fix, InvalidInputError, NotFoundError
from softassay.feedback.following import follow_ledger
from softassay.feedback.inputs import readings_for
from softassay.feedback.ledger import Ledger, sheet_of
from softassay.feedback.sheet import SheetRow, assayed, clocks_of
from softassay.samples.frames import pick
from softassay.samples.lines import spelled
from softassay.samples.long_assays import LONGEST_SHORT
from softassay.samples.tag_values import check_tags, tag_values
from softassay.schemas.assays import Exclusion, LedgerEntry
from softassay.schemas.datasets import Dataset
from softassay.serving.live.sources import LoggedReadings, StoredReadings
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.settings import Settings
from softassay.signals.durations import moment
from softassay.signals.lines import same_line
from softassay.store import datasets
from softassay.store.database import Database, database_of
from softassay.store.dataset_rows import open_table
from softassay_models.advice.design import relevance_of
from softassay_models.advice.known import known_assays
from softassay_models.arrays import Mask, Matrix, Vector


class PlanOrder(NamedTuple):
    """`pending` holds the times at which samples ended whose results are not back."""

    most: int
    dataset: str | None
    from_readings: bool
    clock: str | None
    pending: tuple[float, ...]


def next_assays(settings: Settings, name: str, version: int, line: str, order: PlanOrder) -> Planned:
    """Plan from the named dataset, or else from the version's own, or else from the stored readings."""
    database = database_of(settings)
    model = Sensors(database).load(name, version)
    served = model.on(line, live=True)
    dataset = _dataset(database, served, order)
    pending = np.array(order.pending) - served.window.length
    with database.read() as connection:
        stored = StoredReadings(connection)
        sampled = averaged(stored, served, pending)
        if dataset is None:
            windows = averaged(stored, served, stored_starts(connection, served.window.length))
    if dataset:
        windows, logged = _of_dataset(database, dataset, served, order.clock, pending)
        sampled = logged if logged and len(logged) > len(sampled) else sampled
    if len(sampled) < len(pending):
        absent = moment(float(np.setdiff1d(pending, sampled.starts)[0]) + served.window.length)
        raise InvalidInputError(
            f"No readings show the plant running in the window that ended {absent:%Y-%m-%d %H:%M} UTC.",
            "bad_time",
            Fix("pending", say="Correct {}."),
        )

    known = _assayed(database, model, served)
    is_open = windows.open.copy()
    for start, end in (*_taken(database, served), *zip(sampled.starts, sampled.ends, strict=True)):
        is_open &= ~windows.overlapping(start, end)
    given = Planning(
        served.reader,
        replace(windows, open=is_open),
        np.vstack([known[some_of(len(known))], sampled.values]),
        relevance_of(served.sensor.importance, len(known)),
        bool(served.window.running),
        dataset.id if dataset else None,
    )
    return plan(given, order.most)


def _dataset(database: Database, served: Served, order: PlanOrder) -> Dataset | None:
    version = served.version
    with database.read() as connection:
        if order.dataset:
            return datasets.get(connection, order.dataset)
        if version.dataset is None or order.from_readings:
            return None
        own = datasets.get(connection, version.dataset)
        if own.window is None:
            return own if any(each.name == version.target and each.missing for each in own.columns) else None
        with suppress(NotFoundError):
            return datasets.get(connection, own.sources[0])
    return None


def _of_dataset(
    database: Database, dataset: Dataset, served: Served, clock: str | None, pending: Vector
) -> tuple[Windows, Windows | None]:
    """Return a log's windows and those that start at the `pending` times; or a table's rows."""
    if served.window.length and not dataset.window and clocks_of(dataset):
        with readings_for(database, served, dataset.id, clock) as log:
            assert isinstance(log, LoggedReadings)
            windows = averaged(log, served, starts_in(log.times, served.window.length))
            return windows, averaged(log, served, pending)
    with open_table(database, dataset.id) as table:
        check_tags(table.columns, table.rows, served.sensor.tags)
        names, target = [column.name for column in table.columns], served.version.target
        rows, is_open = np.arange(table.rows), np.ones(table.rows, bool)
        if target in names:
            is_open = pick(table, [target]).collect().to_series().is_null().to_numpy()
        if served.line_column and served.line_column in names:
            rows = rows[_is_on_line(pick(table, [served.line_column]).collect().to_series(), served)]
        return table_rows(table, served.reader, clocks_of(dataset) or (), rows, is_open), None


def _is_on_line(cells: pl.Series, served: Served) -> Mask:
    return np.array([line == served.line for line in spelled(cells, served.lines)], bool)


def _assayed(database: Database, model: Served, served: Served) -> Matrix:
    """Return the inputs of the line's assays that a refit would learn from."""
    version = served.version
    with database.read() as connection:
        if version.dataset is None:
            posted = Ledger(connection, version).with_status("accepted", served.line)
            rows = served.reader.read([each.inputs for each in posted if each.inputs])
            carried = known_assays(model.sensor, served.line)
            own = carried.take(np.equal(carried.lines, served.line)) if carried.lines else carried
            return np.vstack([own.values, rows])
        dataset = datasets.get(connection, version.dataset)
    with open_table(database, dataset.id) as table:
        table, _ = follow_ledger(database, version, dataset, table, lambda entry: entry.cells or None)
        frame = assayed(table, version.target).collect()
    values = tag_values(frame, served.reader)
    return values[_is_on_line(frame[served.line_column], served)] if served.line_column else values


def _taken(database: Database, served: Served) -> Iterator[tuple[float, float]]:
    """Yield the periods that the line's ledger excludes, and those of its short assays.

    A long-term sampler may run all year, and a short assay beside it still teaches much.
    """
    sheet = sheet_of(database, served.version)
    with database.read() as connection:
        ledger = Ledger(connection, served.version, sheet)
    every: list[LedgerEntry | SheetRow | Exclusion] = [*ledger.items, *ledger.periods]
    for each in every:
        if each.start and each.end and same_line(each.line or served.line, served.line):
            start, end = each.start.timestamp(), each.end.timestamp()
            if isinstance(each, Exclusion) or end - start <= LONGEST_SHORT:
                yield start, end
