"""Fill a process's memory from the store: the recent readings, and the sums of earlier ones."""

import math

import sqlalchemy as sa

from softassay.serving.live.needs import MOST_AHEAD, ReadingsNeeded
from softassay.serving.live.recent import FEWEST_ROWS, Recent
from softassay.serving.live.replay import feed
from softassay.serving.live.sources import StoredReadings
from softassay.store import readings

# About a third of a second's work: eight days of 100 tags by the minute are summed in one go.
_CELLS_AT_ONCE = 2_000_000


def fill(connection: sa.Connection, recent: Recent, now: float) -> None:
    """Load the readings that an estimate at `now` depends on. Earlier buckets are left as a hole."""
    back = readings.time_back(connection, now + MOST_AHEAD, FEWEST_ROWS)
    start = -math.inf if back is None else min(back, now - recent.horizon)
    feed(recent, StoredReadings(connection), start, now + MOST_AHEAD)
    if back is not None:
        recent.floor = max(recent.floor, start)
        recent.note_hole(now - recent.reach, start)


def sum_hole(connection: sa.Connection, recent: Recent, needs: list[ReadingsNeeded]) -> None:
    """Sum the buckets of the latest hole, or of as much of its end as takes a moment."""
    first, end = recent.holes[-1]
    end = min(end, recent.log.newest) if recent.log.newest > -math.inf else end
    rows = _CELLS_AT_ONCE // max(len(recent.channels.columns), 50)
    start = max(first, min(readings.time_back(connection, end, rows) or -math.inf, end - recent.margin))
    piece = Recent(needs, extra=end - start + recent.margin)
    piece.buckets = {}
    feed(piece, StoredReadings(connection), start - recent.margin, end + recent.margin)
    for buckets in recent.buckets.values():
        buckets.update(piece.log, start, end)
    recent.holes[-1:] = [(first, start)] if start > first else []
    recent.revision += 1
