"""Read the store: the recent readings and the sums of earlier ones for memory, or an earlier window."""

import math
from contextlib import AbstractContextManager

import sqlalchemy as sa

from softassay.serving.live.inputs import PeriodMeans
from softassay.serving.live.needs import MOST_AHEAD, ReadingsNeeded
from softassay.serving.live.recent import FEWEST_ROWS, Recent
from softassay.serving.live.replay import feed, means_over
from softassay.serving.live.sources import StoredReadings
from softassay.settings import Settings
from softassay.store import readings
from softassay.store.database import database_of

# About a fifth of a second's work: eight days of 100 tags by the minute are summed in one go.
_CELLS_AT_ONCE = 1_250_000


def fill(connection: sa.Connection, recent: Recent, now: float) -> None:
    """Load the readings that an estimate at `now` depends on. Earlier buckets are left as a hole."""
    back = readings.time_back(connection, now + MOST_AHEAD, FEWEST_ROWS)
    start = -math.inf if back is None else min(back, now - recent.horizon - recent.look_back)
    feed(recent, StoredReadings(connection), start, now + MOST_AHEAD)
    if back is not None:
        recent.floor = max(recent.floor, start)
        recent.note_hole(now - recent.reach, start)


def sum_hole(
    connection: sa.Connection,
    recent: Recent,
    needs: list[ReadingsNeeded],
    memory: AbstractContextManager[object],
) -> None:
    """Sum the buckets of the latest hole, or of as much of its end as takes a moment.

    The lock on `memory` is not held while the store is read.
    """
    with memory:
        first, end = hole = recent.holes[-1]
        end = min(end, recent.log.newest) if recent.log.newest > -math.inf else end
    rows = _CELLS_AT_ONCE // max(len(recent.channels.columns), 50)
    start = max(first, min(readings.time_back(connection, end, rows) or -math.inf, end - recent.margin))
    piece = Recent(needs)
    piece.horizon, piece.buckets = end - start + recent.margin + recent.look_back, {}
    feed(piece, StoredReadings(connection), start - recent.margin, end)
    with memory:
        for buckets in recent.buckets.values():
            buckets.update(piece.log, start, end)
        # A hole that has grown meanwhile is another one, and stays.
        rest = [(first, start)] if start > first else []
        recent.holes = [left for each in recent.holes for left in (rest if each is hole else [each])]
        recent.revision += 1


def stored_window(settings: Settings, needs: ReadingsNeeded, end: float) -> PeriodMeans | None:
    """Work out a window's inputs from the store alone. A long one takes seconds, so a child does this."""
    with database_of(settings).read() as connection:
        found = means_over(StoredReadings(connection), needs, end - needs.window.length, end)
    return found and PeriodMeans(end, found[0])
