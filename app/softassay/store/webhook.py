"""The webhook, and the messages that wait for it. Change either only under the alarms' lock."""

import time
import uuid
from typing import NamedTuple

import orjson
import sqlalchemy as sa

from softassay.schemas.alarms import AlarmEvent, Webhook
from softassay.store.action_schema import messages, webhook
from softassay.store.schema import now


class Message(NamedTuple):
    """A message with its destination. Its `name` and `body` are the same in every attempt."""

    id: int
    name: str
    body: bytes
    created: float
    attempts: int
    url: str
    secret: str


def status(connection: sa.Connection) -> Webhook:
    """Return the webhook, without its secret."""
    row = connection.execute(sa.select(*webhook.c["url", "given_up", "last_delivered", "last_error"])).first()
    waiting = connection.scalar(sa.select(sa.func.count()).select_from(messages)) or 0
    return Webhook(**row._asdict(), waiting=waiting) if row else Webhook(url=None)


def replace(connection: sa.Connection, url: str, secret: str) -> None:
    """Set the webhook. What waits goes to the new address at once."""
    connection.execute(webhook.delete())
    connection.execute(webhook.insert().values(url=url, secret=secret))
    connection.execute(messages.update().values(due=0.0, attempts=0))


def remove(connection: sa.Connection) -> None:
    """Remove the webhook, and what waits for it."""
    connection.execute(webhook.delete())
    connection.execute(messages.delete())


def queue(connection: sa.Connection, kind: str, event: AlarmEvent | None) -> None:
    """Queue a message if there is a webhook, in the transaction that makes the news."""
    if connection.scalar(sa.select(webhook.c.url)):
        body = {"type": kind, "timestamp": now(), "data": event and event.model_dump(mode="json")}
        connection.execute(
            messages.insert().values(
                name=f"msg_{uuid.uuid4().hex}",
                event=event and event.id,
                body=orjson.dumps(body, option=orjson.OPT_UTC_Z),
                created=time.time(),
                due=0.0,
            )
        )


def next_due(connection: sa.Connection, longest_wait: float) -> Message | None:
    """Return the message whose turn it is. An alarm's end never overtakes its start."""
    earlier, clock = messages.alias(), time.time()
    is_behind = sa.exists().where(earlier.c.event == messages.c.event, earlier.c.id < messages.c.id)
    # One that is due later than any wait was put off before the clock was set back.
    is_due = ~messages.c.due.between(clock, clock + 2 * longest_wait)
    query = sa.select(*messages.c["id", "name", "body", "created", "attempts"], *webhook.c["url", "secret"])
    query = query.select_from(messages.join(webhook, sa.true())).where(is_due, ~is_behind)
    row = connection.execute(query.order_by(messages.c.due, messages.c.id).limit(1)).first()
    return Message(*row) if row else None


def put_off(connection: sa.Connection, message: Message, seconds: float) -> None:
    """Count an attempt, and let nobody make the next for so long."""
    change = messages.update().where(messages.c.id == message.id)
    connection.execute(change.values(due=time.time() + seconds, attempts=message.attempts + 1))


def note_attempt(connection: sa.Connection, message: Message, error: str | None, is_last: bool) -> None:
    """Note how an attempt went, and drop the message if it was the last."""
    outcome = {"given_up": webhook.c.given_up + int(is_last)} if error else {"last_delivered": now()}
    own = webhook.update().where(webhook.c.secret == message.secret)
    connection.execute(own.values({"last_error": error, **outcome}))
    if is_last:
        connection.execute(messages.delete().where(messages.c.id == message.id))
