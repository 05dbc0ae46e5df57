"""Alarm events."""

from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from softassay.errors import NotFoundError
from softassay.schemas.alarms import Acknowledgement, AlarmEvent, AlarmKind
from softassay.schemas.pages import Page, Paging
from softassay.store.action_schema import events
from softassay.store.pages import page_of
from softassay.store.schema import models

# Whoever changes an event or queues a message about one holds this lock.
LOCK = "alarms"


@dataclass(frozen=True)
class Alarm:
    """An event as it is followed. It has no `id` until it is stored, and is not `raised` during its delay."""

    model: str
    line: str
    kind: AlarmKind
    start: datetime
    version: int
    unit: str | None
    tags: list[str]
    reasons: list[str]
    level: float | None = None
    peak: float | None = None
    peak_time: datetime | None = None
    raised: datetime | None = None
    end: datetime | None = None
    ended_by: str | None = None
    id: int | None = None


class Lasting(NamedTuple):
    """The alarms that have not ended. With `last_id`, it differs after any change to the events."""

    alarms: list[Alarm]
    last_id: int | None


class EventFilter(NamedTuple):
    """Which events are wanted. None takes all; a period takes those that overlap it."""

    model: str | None = None
    line: str | None = None
    kind: AlarmKind | None = None
    active: bool | None = None
    acknowledged: bool | None = None
    start: datetime | None = None
    end: datetime | None = None


_LASTING = sa.select(*(events.c[each.name] for each in fields(Alarm))).where(events.c.end.is_(None))
_RAISED = events.select().where(events.c.raised.is_not(None))


def lasting(connection: sa.Connection) -> Lasting:
    """Return the alarms that last, or that wait out their delay."""
    last_id = connection.scalar(sa.select(sa.func.max(events.c.id)))
    alarms = [Alarm(*row) for row in connection.execute(_LASTING)]
    return Lasting(sorted(alarms, key=lambda each: each.id or 0), last_id)


def save(connection: sa.Connection, alarm: Alarm) -> AlarmEvent | None:
    """Store an alarm, and return its event if it has been raised. One that ends in its delay is no event."""
    values = asdict(alarm)
    own = events.c.id == values.pop("id")
    change: Any = events.update().where(own)
    if alarm.end and not alarm.raised:
        connection.execute(events.delete().where(own))
        return None
    if alarm.id is None:
        if not connection.scalar(sa.select(models.c.name).where(models.c.name == alarm.model)):
            return None
        change = events.insert()
    row = connection.execute(change.values(values).returning(events)).first()
    return _event(row) if row and row.raised else None


def get(connection: sa.Connection, model: str, number: int) -> AlarmEvent:
    """Return one of a model's events."""
    row = connection.execute(_RAISED.where(events.c.model == model, events.c.id == number)).first()
    if row is None:
        raise NotFoundError(f"Model {model!r} has no alarm {number}.", "no_event", model=model)
    return _event(row)


def acknowledge(connection: sa.Connection, event: AlarmEvent, seen: Acknowledgement) -> AlarmEvent:
    """Note that someone has seen an event."""
    change = events.update().where(events.c.id == event.id)
    connection.execute(change.values(acknowledged=seen.model_dump(mode="json")))
    return event.model_copy(update={"acknowledged": seen})


def listing(connection: sa.Connection, wanted: EventFilter, paging: Paging) -> Page[AlarmEvent]:
    """List events, newest first."""
    query, column = _RAISED.order_by(events.c.id.desc()), events.c
    for name in ("model", "line", "kind"):
        if (value := getattr(wanted, name)) is not None:
            query = query.where(column[name] == value)
    if wanted.active is not None:
        query = query.where(column.end.is_(None) if wanted.active else column.end.is_not(None))
    if wanted.acknowledged is not None:
        is_unseen = column.acknowledged.is_(None)
        query = query.where(~is_unseen if wanted.acknowledged else is_unseen)
    if wanted.start:
        query = query.where(column.end.is_(None) | (column.end >= wanted.start))
    if wanted.end:
        query = query.where(column.start <= wanted.end)
    return page_of(connection, query, paging, _event)


def _event(row: Any) -> AlarmEvent:
    return AlarmEvent.model_validate(row._asdict() | {"line": row.line or None})
