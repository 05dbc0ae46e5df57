"""Find the spans of a sensor's accounts that have changed since its book was written."""

from collections.abc import Iterator

import sqlalchemy as sa

from softassay.accounts.flow import flow_needs, flow_of
from softassay.accounts.spans import merged
from softassay.schemas.accounts import Book
from softassay.serving.live.publications import HEARTBEAT, LONGEST_STANDING
from softassay.serving.live.watch import needs_of
from softassay.serving.served import Served
from softassay.signals.lines import same_line
from softassay.store import accounts, estimates, readings


def with_estimates(connection: sa.Connection, served: Served, book: Book, now: float) -> Book:
    """Add what has been published since, and everything if the flow is another."""
    name, flow = served.version.name, flow_of(served)
    last, logged = estimates.since(connection, name, served.line, book.last_estimate)
    counting = [book.standing] if book.standing else []
    if logged:
        counting.append((logged[0], logged[1] + LONGEST_STANDING))
    until = max((end for _, end in counting), default=now)
    to_sum = [*book.to_sum, *((start, min(end, now)) for start, end in counting)]
    if flow and flow != book.flow:
        to_sum += accounts.spans_held(connection, name, served.line)
    standing = (now, until) if until > now else None
    return book.model_copy(
        update={"last_estimate": last, "standing": standing, "flow": flow, "to_sum": merged(to_sum)}
    )


def with_readings(connection: sa.Connection, served: Served, book: Book, last: int, now: float) -> Book:
    """Add the spans in which the late readings count, up to the one that arrived `last`."""
    needs, flow = needs_of(served), flow_of(served)
    flow_tags = flow_needs(served, flow).plant_tags if flow else set()
    to_recompute: list[tuple[float, float]] = [*book.to_recompute]
    to_sum: list[tuple[float, float]] = [*book.to_sum]
    for tags, start, end in _late(connection, served.feed, book.last_reading, last):
        span = start, min(end + needs.reach, now)
        if not needs.plant_tags.isdisjoint(tags):
            to_recompute.append(span)
        elif not flow_tags.isdisjoint(tags):
            to_sum.append(span)
    return book.model_copy(
        update={"last_reading": last, "to_recompute": merged(to_recompute), "to_sum": merged(to_sum)}
    )


def _late(
    connection: sa.Connection, feed: str, after: int | None, last: int
) -> Iterator[tuple[list[str], float, float]]:
    """Yield the tags and times of readings that the sensor did not have in time. At first that is all."""
    delay = None if after is None else HEARTBEAT
    for line, tags, start, end in readings.arrivals(connection, after or 0, last, delay):
        if not line or same_line(line, feed):
            yield readings.unpack_tags(tags), start, end
