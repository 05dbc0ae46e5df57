"""The plant's readings, packed: 300 tags take about 3 kB a reading and load without parsing."""

import time
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import orjson
import sqlalchemy as sa

from softassay.store.live_schema import readings

# Writers hold this lock, so that ids become visible in order and a follower misses none.
LOCK = "readings"
PAGE = 2000

_PACKED = sa.select(*readings.c["time", "tags", "numbers", "texts", "line", "id", "received"])
_AFTER = _PACKED.where(readings.c.id > sa.bindparam("cursor")).order_by(readings.c.id).limit(PAGE)


class Packed(NamedTuple):
    """One reading: its tags' names, a number (NaN for a gap) for each, and the texts among its values."""

    time: float
    tags: bytes
    numbers: bytes
    texts: bytes | None
    line: str = ""
    id: int = 0
    received: float = 0.0

    @classmethod
    def of(
        cls,
        time: float,
        tags: tuple[str, ...],
        numbers: Sequence[float],
        texts: dict[str, str],
        line: str = "",
    ) -> Self:
        """Pack a reading."""
        packed = np.array(numbers, "<f8").tobytes()
        return cls(time, _pack(tags), packed, orjson.dumps(texts) if texts else None, line)


@lru_cache(maxsize=512)  # where each tag has its own times, each has its own list
def _pack(tags: tuple[str, ...]) -> bytes:
    return zlib.compress(orjson.dumps(tags))


def unpack_tags(tags: bytes) -> list[str]:
    """Return the names in `Packed.tags`."""
    names: list[str] = orjson.loads(zlib.decompress(tags))
    return names


def add(connection: sa.Connection, batch: Sequence[Packed]) -> None:
    """Store readings."""
    received = time.time()
    rows = [
        {
            "time": each.time,
            "received": received,
            "tags": each.tags,
            "numbers": each.numbers,
            "texts": each.texts,
            "line": each.line,
        }
        for each in batch
    ]
    connection.execute(readings.insert(), rows)


def last_id(connection: sa.Connection) -> int:
    """Return the id of the reading that arrived last, or 0."""
    return connection.scalar(sa.select(sa.func.max(readings.c.id))) or 0


def after(connection: sa.Connection, cursor: int) -> list[Packed]:
    """Return a page of the readings that arrived after this one, in order of arrival."""
    return [Packed(*row) for row in connection.execute(_AFTER, {"cursor": cursor}).all()]


def between(connection: sa.Connection, start: float, end: float, size: int = PAGE) -> Iterator[list[Packed]]:
    """Yield pages of the readings with `start` < time <= `end`, by time and then by arrival."""
    query = _PACKED.where(readings.c.time <= end).order_by(readings.c.time, readings.c.id).limit(size)
    further = readings.c.time > start
    while page := [Packed(*row) for row in connection.execute(query.where(further)).all()]:
        yield page
        if len(page) < size:
            return
        last = page[-1]
        further = (readings.c.time >= last.time) & ((readings.c.time > last.time) | (readings.c.id > last.id))


def arrivals(
    connection: sa.Connection, cursor: int, last: int, delay: float | None
) -> Sequence[tuple[str, bytes, float, float]]:
    """Sum up the readings that arrived after `cursor` and up to `last`, and more than `delay` late.

    For each line, set of tags and day, return the first two with the first and the last time.
    """
    column = readings.c
    query = sa.select(column.line, column.tags, sa.func.min(column.time), sa.func.max(column.time))
    query = query.where(column.id > cursor, column.id <= last)
    if delay is not None:
        query = query.where(column.received - column.time > delay)
    day = sa.cast(column.time / 86400, sa.Integer)
    return connection.execute(query.group_by(column.line, column.tags, day)).all()


def time_back(connection: sa.Connection, end: float, count: int) -> float | None:
    """Return the time of the reading `count` places before the last one up to `end`."""
    query = sa.select(readings.c.time).where(readings.c.time <= end).order_by(readings.c.time.desc())
    found: float | None = connection.scalar(query.offset(count).limit(1))
    return found


def first_time(connection: sa.Connection, start: float) -> float | None:
    """Return the time of the first reading from `start` on."""
    query = sa.select(sa.func.min(readings.c.time)).where(readings.c.time >= start)
    found: float | None = connection.scalar(query)
    return found


def expire(connection: sa.Connection, before: float) -> int:
    """Delete a page of the readings that arrived before this time; return how many."""
    old = (
        sa.select(readings.c.id).where(readings.c.received < before).order_by(readings.c.received).limit(PAGE)
    )
    return connection.execute(readings.delete().where(readings.c.id.in_(old))).rowcount
