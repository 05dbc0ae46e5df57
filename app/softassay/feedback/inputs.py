"""An assay's side of the plant: the cells of its training row, from readings or as a caller sent them."""

import hashlib
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import sqlalchemy as sa

from softassay.errors import Fix, InvalidInputError
from softassay.feedback.long_means import mean_estimate
from softassay.samples.long_assays import parts_of, window_edges
from softassay.schemas.assays import Assay, Cells, LedgerEntry
from softassay.schemas.models import ModelSettings
from softassay.schemas.verdict import NO_VERDICT, Verdict
from softassay.serving.estimate import Estimate
from softassay.serving.live.replay import row_over
from softassay.serving.live.sources import LoggedReadings, ReadingSource, StoredReadings
from softassay.serving.logs import check_log
from softassay.serving.served import Served
from softassay.signals.durations import moment
from softassay.signals.memory import PAST_ROLES
from softassay.signals.records import Window
from softassay.signals.values import UNSEEN, Value, as_number, as_text
from softassay.store.database import Database
from softassay.store.dataset_rows import open_table
from softassay.tables.columns import COMPANION_MARK, WINDOWS_ROLE, companion_name
from softassay.wording import listed
from softassay_models.arrays import Matrix
from softassay_models.samples import Parts

# The bands of the past are measured in windows. Each is twice as long as the last, so they blur this much.
_LIKE_LENGTH = 0.25


@contextmanager
def readings_for(
    database: Database, served: Served, log: str | None, clock: str | None
) -> Iterator[ReadingSource]:
    """Yield the readings of the dataset `log`, or else those that were sent to the service."""
    if log is None:
        with database.read() as connection:
            yield StoredReadings(connection)
        return
    with open_table(database, log) as table:
        check_log(served, table.columns, table.rows)
        yield LoggedReadings(table, clock, served)


def with_readings(entry: LedgerEntry, source: ReadingSource, served: Served) -> LedgerEntry:
    """Return the assay with the cells that these readings give, if they cover enough of its period."""
    cells = row_over(source, served.window, *entry.period, served.settings.tag_limits, served.feed)
    if cells is None:
        return entry
    taken: dict[str, Any] = {"averaging": _averaging(served.window), "window": served.window.length}
    taken["mapping"] = _digest(served.window.tag_map)
    return with_cells(entry, cells).model_copy(update=taken | {"inputs_version": served.version.version})


def with_cells(entry: LedgerEntry, cells: Cells) -> LedgerEntry:
    """Return the assay with these cells, of which the hidden ones stay hidden."""
    update: dict[str, Any] = {
        "inputs": {name: cell for name, cell in cells.items() if COMPANION_MARK not in name},
        "companions": {name: cell for name, cell in cells.items() if COMPANION_MARK in name},
    }
    return entry.model_copy(update=update)


def cells_for(
    connection: sa.Connection,
    window: Window,
    tags: Collection[str],
    settings: ModelSettings,
    entry: LedgerEntry,
) -> Cells | None:
    """Return an assay's cells for any window. Those taken for another are taken again, if they can be."""
    own = own_cells(window, entry)
    is_whole = (
        _is_like(window, entry) and entry.mapping == _digest(window.tag_map) and own.keys() >= set(tags)
    )
    if own and (entry.inputs_version is None or is_whole):
        return own
    limits, feed = settings.of_line(entry.line).tag_limits, entry.line or settings.reads_line
    return row_over(StoredReadings(connection), window, *entry.period, limits, feed) or own or None


def own_cells(window: Window, entry: LedgerEntry) -> Cells:
    """Return those of the cells stored with an assay that hold for this window."""
    if not entry.inputs or (entry.averaging and entry.averaging != _averaging(window)):
        return {}
    if is_long(window, entry):
        has_windows = any(name.endswith(WINDOWS_ROLE) and cell for name, cell in entry.companions.items())
        return entry.cells if has_windows else {}
    # Schema 0003 did not keep how means were taken, and used them all the same.
    return entry.cells if entry.inputs_version is None or _is_like(window, entry) else entry.inputs


def is_long(window: Window, assay: Assay) -> bool:
    """Whether an assay is the mean of many windows, so that the tags' means alone say too little."""
    return window_edges(*assay.period, window.length) is not None


def _is_like(window: Window, entry: LedgerEntry) -> bool:
    same_length = math.isclose(entry.window, window.length, rel_tol=_LIKE_LENGTH)
    return same_length and entry.averaging == _averaging(window)


def _averaging(window: Window) -> str:
    """Identify what decides a period's means, beside the readings."""
    return _digest((sorted(window.delays.items()), str(window.running), window.derived, window.flow))


def _digest(rules: object) -> str:
    return hashlib.sha256(repr(rules).encode()).hexdigest()[:12]


def arrays_of(served: Served, rows: Sequence[Cells]) -> tuple[Matrix, Matrix | None]:
    """Return the values of some rows, and their past if any has one."""
    names = _past_names(served)
    past = np.array([list(map(row.get, names)) for row in rows], float).reshape(
        len(rows), -1, len(PAST_ROLES)
    )
    return served.reader.read(rows), None if np.isnan(past).all() else past


def parts_for(served: Served, cells: Cells) -> Parts | None:
    """Return a long assay's windows in this version's tags, or None for a short assay."""
    return parts_of(cells, served.reader.names, served.reader.read)


def estimate_from(served: Served, cells: Cells, end: float, verdict: Verdict = NO_VERDICT) -> Estimate:
    """Estimate from an assay's cells, as of the end of its sampling."""
    if parts := parts_for(served, cells):
        windows = served.estimates(parts.values, moment(end), verdict, past=parts.past).rows()
        return mean_estimate(served, windows, parts.weights)
    values, past = arrays_of(served, [cells])
    return served.estimates(values, moment(end), verdict, past=past).rows()[0]


def as_sent(served: Served, sent: Mapping[str, Value]) -> Cells:
    """Read means that a caller gives. A new category keeps its name, so that a later fit can learn it."""
    [values] = served.reader.read([sent])
    cells = served.reader.named(values.tolist())
    if all(each is None for each in cells.values()):
        tags = listed(served.version.features)
        raise InvalidInputError(f"There is no value for any of {tags}.", "bad_result", Fix("inputs"))
    for tag, value in zip(served.sensor.tags, values.tolist(), strict=True):
        if tag.categories and value == UNSEEN:
            cells[tag.name] = as_text(sent[tag.name])[:200]
    # A row of an aligned dataset brings its past along.
    past = {name: as_number(sent.get(name)) for name in _past_names(served)}
    return cells | {name: mean for name, mean in past.items() if math.isfinite(mean)}


def _past_names(served: Served) -> list[str]:
    return [companion_name(tag, role) for tag in served.reader.names for role in PAST_ROLES]
