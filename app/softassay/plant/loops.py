"""Work that goes on for as long as a protocol is served."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

log = logging.getLogger(__name__)


@asynccontextmanager
async def repeating(step: Callable[[], Awaitable[None]], seconds: float, what: str) -> AsyncIterator[None]:
    """Run `step` in the background, again and again, with a pause. A failure is logged when it is news."""

    async def repeat() -> None:
        logged = None
        while True:
            try:
                await step()
                logged = None
            except Exception as error:
                if (failure := f"{type(error).__name__}: {error}".removesuffix(": ")) != logged:
                    log.warning("%s failed and will be tried again. %s", what, failure)
                logged = failure
            await asyncio.sleep(seconds)

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        # asyncua swallows a cancellation that comes while it closes a connection.
        while task.cancel():
            await asyncio.wait([task], timeout=2)
