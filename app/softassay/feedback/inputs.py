"""An assay's side of the plant: the cells of its training row, from readings or as a caller sent them."""

import hashlib
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from softassay.errors import Fix, InvalidInputError
from softassay.schemas.assays import Cells, LedgerEntry
from softassay.serving.live.replay import row_over
from softassay.serving.live.sources import StoredReadings
from softassay.serving.served import Served
from softassay.signals.records import Window
from softassay.signals.values import UNSEEN, Value, as_text
from softassay.tables.columns import COMPANION_MARK
from softassay.wording import listed


def averaging_of(window: Window | None) -> str:
    """Identify what decides a period's means, beside the readings."""
    rules = window and (sorted(window.delays.items()), str(window.running))
    return hashlib.sha256(repr(rules).encode()).hexdigest()[:12]


def with_cells(entry: LedgerEntry, cells: Cells, taken_by: Served | None) -> LedgerEntry:
    """Return the assay with these cells, which a version took from readings or else a caller sent."""
    update: dict[str, Any] = {
        "inputs": {name: cell for name, cell in cells.items() if COMPANION_MARK not in name},
        "companions": {name: cell for name, cell in cells.items() if COMPANION_MARK in name},
        "inputs_version": taken_by and taken_by.version.version,
        "averaging": taken_by and averaging_of(taken_by.version.window),
    }
    return entry.model_copy(update=update)


def cells_for(connection: sa.Connection, served: Served, entry: LedgerEntry) -> Cells | None:
    """Return an assay's cells for any version, which may have other tags or delays than the assay's own."""
    own = entry.inputs and entry.inputs | entry.companions
    # An assay from before `averaging` was kept may or may not suit; only the readings can tell.
    suits = entry.inputs_version is None or entry.averaging == averaging_of(served.version.window)
    if own and suits and own.keys() >= set(served.version.features):
        return own
    return from_readings(connection, served, *entry.period) or (own if suits or not entry.averaging else None)


def from_readings(connection: sa.Connection, served: Served, start: float, end: float) -> Cells | None:
    """Return the cells for a period, if the stored readings cover enough of it."""
    return row_over(StoredReadings(connection), served.window, start, end, served.settings.tag_limits)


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
    return cells
