"""Pass alarms on to another program, signed as the Standard Webhooks specification has it."""

import asyncio
import base64
import hmac
import logging
import secrets
import ssl
import time
from functools import cache
from typing import TYPE_CHECKING

from pydantic import HttpUrl

from softassay.errors import ConflictError
from softassay.schemas.alarms import Webhook
from softassay.schemas.audit import Author
from softassay.store import audit, events, webhook
from softassay.store.database import Database
from softassay.store.webhook import Message

if TYPE_CHECKING:
    import httpx

log = logging.getLogger(__name__)

ANSWER_SECONDS = 10.0
# The waits between attempts double up to this. A receiver that is down over a long weekend misses nothing.
_LONGEST_WAIT, _GIVE_UP_AFTER = 300.0, 3 * 86400.0
_PREFIX = "whsec_"


def configure(database: Database, author: Author, url: HttpUrl | None) -> Webhook:
    """Set the webhook with a new secret, or with None remove it."""
    secret = url and _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    with database.write(events.LOCK) as connection:
        if url and secret:
            webhook.replace(connection, str(url), secret)
            # Anyone with a key reads the trail, and the rest of such an address is often a password.
            audit.record(connection, author, "webhook_set", host=url.host)
        elif webhook.status(connection).url:
            webhook.remove(connection)
            audit.record(connection, author, "webhook_removed")
        return webhook.status(connection).model_copy(update={"secret": secret})


def queue_test(database: Database) -> Webhook:
    """Queue a message that is about no alarm."""
    with database.write(events.LOCK) as connection:
        if not webhook.status(connection).url:
            raise ConflictError("There is no webhook to test. Set one first.")
        webhook.queue(connection, "test", None)
        return webhook.status(connection)


async def deliver(database: Database) -> None:
    """Send the messages that are due. No lock, thread or connection is held while the receiver answers."""
    while message := await asyncio.to_thread(_claim, database):
        error = await _send(message)
        await asyncio.to_thread(_settle, database, message, error)


def _claim(database: Database) -> Message | None:
    """Take the next message. If this process dies with it, it comes due again."""
    with database.read() as connection:
        if webhook.next_due(connection, _LONGEST_WAIT) is None:
            return None
    with database.write(events.LOCK) as connection:
        if message := webhook.next_due(connection, _LONGEST_WAIT):
            webhook.put_off(connection, message, 1.5 * ANSWER_SECONDS)
        return message


def _settle(database: Database, message: Message, error: str | None) -> None:
    is_last = error is None or time.time() - message.created > _GIVE_UP_AFTER
    if error and (is_last or not message.attempts):
        log.warning("The webhook failed, and is %s. %s", "given up" if is_last else "tried again", error)
    with database.write(events.LOCK) as connection:
        webhook.put_off(connection, message, min(2.0 ** min(message.attempts, 10), _LONGEST_WAIT))
        webhook.note_attempt(connection, message, error, is_last)


async def _send(message: Message) -> str | None:
    """Make one attempt, and return what went wrong. The answer's body is never read."""
    try:
        client = await asyncio.to_thread(_client)
        async with (
            asyncio.timeout(ANSWER_SECONDS),
            client,
            client.stream("POST", message.url, content=message.body, headers=_headers(message)) as answer,
        ):
            status = answer.status_code
    except TimeoutError:
        return f"The receiver gave no answer in {ANSWER_SECONDS:g} s."
    except Exception as error:  # whatever it is, the admin must see it, and the message must wait its turn
        return f"The receiver cannot be reached ({str(error)[:200] or type(error).__name__})."
    if 300 <= status < 400:
        return f"The receiver answered {status}, a redirect, which is not followed. Set the final address."
    return None if 200 <= status < 300 else f"The receiver answered {status}."


def _headers(message: Message) -> dict[str, str]:
    sent, key = str(int(time.time())), base64.b64decode(message.secret.removeprefix(_PREFIX))
    digest = hmac.digest(key, f"{message.name}.{sent}.".encode() + message.body, "sha256")
    return {
        "Content-Type": "application/json",
        "webhook-id": message.name,
        "webhook-timestamp": sent,
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }


def _client() -> "httpx.AsyncClient":
    """Importing httpx and loading the certificate authorities take long enough to hold up a poll."""
    import httpx

    return httpx.AsyncClient(verify=_authorities(), trust_env=False, follow_redirects=False, timeout=None)


@cache
def _authorities() -> ssl.SSLContext:
    return ssl.create_default_context()
