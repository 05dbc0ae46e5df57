"""Alarm events, and the webhook that passes them on."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query
from pydantic import BaseModel, Field, HttpUrl

from softassay.alarms import annunciator, webhook
from softassay.api.http.context import Actor, App, Paged, Signed
from softassay.api.http.fields import MAX_NUMBER, ModelName
from softassay.api.http.times import QueryTime, instant
from softassay.errors import UnavailableError
from softassay.schemas.alarms import AlarmEvent, AlarmKind, Webhook
from softassay.schemas.audit import Author
from softassay.schemas.pages import Page
from softassay.signals.durations import moment
from softassay.store import events, models
from softassay.store.events import EventFilter
from softassay.store.webhook import status

router = APIRouter(tags=["alarms"])


class AlarmNote(BaseModel, extra="forbid"):
    """What the one who saw an alarm has to say."""

    note: str | None = Field(None, max_length=2000, examples=["Carbon feeder cleared"])


class Receiver(BaseModel, extra="forbid"):
    """Where alarms are to be sent."""

    url: HttpUrl = Field(
        description="The receiver's http or https address.", examples=["https://gateway.invalid/alarms"]
    )


async def _filter(
    app: App,
    line: Annotated[str | None, Query(description="By default every line.")] = None,
    kind: AlarmKind | None = None,
    active: Annotated[bool | None, Query(description="Whether it still lasts.")] = None,
    acknowledged: bool | None = None,
    start: Annotated[QueryTime | None, Query(description="Leave out what ended earlier.")] = None,
    end: Annotated[QueryTime | None, Query(description="Leave out what began later.")] = None,
) -> EventFilter:
    zone = app.settings.timezone
    first, last = start and moment(instant(start, zone, "start")), end and moment(instant(end, zone, "end"))
    return EventFilter(None, line, kind, active, acknowledged, first, last)


Filtered = Annotated[EventFilter, Depends(_filter)]


@router.get("/events")
def list_all_events(app: App, wanted: Filtered, paging: Paged) -> Page[AlarmEvent]:
    """List the alarms of every model, newest first."""
    with app.database.read() as connection:
        return events.listing(connection, wanted, paging)


@router.get("/models/{name}/events")
def list_events(app: App, name: ModelName, wanted: Filtered, paging: Paged) -> Page[AlarmEvent]:
    """List a model's alarms, newest first, as of the latest reading."""
    with suppress(UnavailableError):
        app.alarms.check(also=[name])
    with app.database.read() as connection:
        models.get(connection, name)
        return events.listing(connection, wanted._replace(model=name), paging)


@router.post("/models/{name}/events/{id}/acknowledge")
def acknowledge_event(
    app: App,
    actor: Actor,
    name: ModelName,
    id: Annotated[int, Path(ge=1, le=MAX_NUMBER)],
    said: AlarmNote | None = None,
) -> AlarmEvent:
    """Say that an alarm has been seen. That does not end it. A `plant` key is enough."""
    return annunciator.acknowledge(app.database, Author(actor, said.note if said else None), name, id)


@router.get("/webhook")
def get_webhook(app: App) -> Webhook:
    """Show where alarms are sent, and how that is going. Only an admin may."""
    with app.database.read() as connection:
        return status(connection)


@router.put("/webhook")
def set_webhook(app: App, author: Signed, receiver: Receiver) -> Webhook:
    """Send every model's alarms to this address. The answer holds a new secret, which is shown only once."""
    return webhook.configure(app.database, author, receiver.url)


@router.delete("/webhook")
def remove_webhook(app: App, author: Signed) -> Webhook:
    """Stop sending alarms, and drop the messages that wait."""
    return webhook.configure(app.database, author, None)


@router.post("/webhook/test", status_code=202)
def try_webhook(app: App) -> Webhook:
    """Queue a test message. GET /webhook shows how it went."""
    return webhook.queue_test(app.database)
