"""The next assays of a model, from its ledger and the plant's running. This runs in a child process."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from softassay.advice.plans import Planned, Planning, plan
from softassay.advice.windows import Windows, averaged, some_of, starts_in, stored_starts, table_rows
from softassay.errors import Fix, InvalidInputError, NotFoundError
from softassay.feedback.following import follow_ledger
from softassay.feedback.ledger import Ledger, sheet_of
from softassay.feedback.sheet import assayed, clocks_of
from softassay.samples.frames import pick
from softassay.samples.tag_values import check_tags, tag_values
from softassay.schemas.datasets import Dataset
from softassay.serving.live.sources import LoggedReadings, StoredReadings
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.settings import Settings
from softassay.signals.durations import moment
from softassay.store import datasets
from softassay.store.database import Database, database_of
from softassay.store.dataset_rows import open_table
from softassay_models.advice.design import relevance_of
from softassay_models.arrays import Matrix, Vector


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
    served = Sensors(database).load(name, version).on(line, live=True)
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

    known = _assayed(database, served)
    is_open = windows.open.copy()
    for start, end in (*_periods(database, served), *zip(sampled.starts, sampled.ends, strict=True)):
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
    target = served.version.target
    with open_table(database, dataset.id) as table:
        if served.window.length and not dataset.window and clocks_of(dataset):
            log = LoggedReadings(table, clock, served)
            windows = averaged(log, served, starts_in(log.times, served.window.length))
            return windows, averaged(log, served, pending)
        check_tags(table.columns, table.rows, served.sensor.tags)
        is_open = np.ones(table.rows, bool)
        if any(column.name == target for column in table.columns):
            is_open = pick(table, [target]).collect().to_series().is_null().to_numpy()
        return table_rows(table, served.reader, clocks_of(dataset) or (), is_open), None


def _assayed(database: Database, served: Served) -> Matrix:
    """Return the inputs of the assays that a refit would learn from."""
    version = served.version
    with database.read() as connection:
        if version.dataset is None:
            posted = Ledger(connection, version).with_status("accepted")
            rows = served.reader.read([each.inputs for each in posted if each.inputs])
            return np.vstack([served.sensor.probes, rows])
        dataset = datasets.get(connection, version.dataset)
    with open_table(database, dataset.id) as table:
        table, _ = follow_ledger(database, version, dataset, table, lambda entry: entry.cells or None)
        return tag_values(assayed(table, version.target).collect(), served.reader)


def _periods(database: Database, served: Served) -> list[tuple[float, float]]:
    """List when the ledger's assays were sampled, and the periods that it excludes."""
    sheet = sheet_of(database, served.version)
    with database.read() as connection:
        ledger = Ledger(connection, served.version, sheet)
    spans = [(each.start, each.end) for each in ledger.items] + [
        (each.start, each.end) for each in ledger.periods
    ]
    return [(start.timestamp(), end.timestamp()) for start, end in spans if start and end]
