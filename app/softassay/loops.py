"""Work that is repeated for as long as the service runs."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from softassay.errors import SoftassayError

log = logging.getLogger(__name__)


@asynccontextmanager
async def repeating(step: Callable[[], Awaitable[object]], seconds: float, what: str) -> AsyncIterator[None]:
    """Run `step` in the background, again and again, with a pause. A failure is logged when it is news."""

    async def repeat() -> None:
        logged = None
        while True:
            try:
                await step()
                logged = None
            except Exception as error:
                if (failure := f"{type(error).__name__}: {error}".removesuffix(": ")) != logged:
                    is_fault = not isinstance(error, SoftassayError | OSError)
                    log.warning("%s failed and will be tried again. %s", what, failure, exc_info=is_fault)
                logged = failure
            await asyncio.sleep(seconds)

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        # asyncua swallows a cancellation that comes while it closes a connection.
        while task.cancel():
            await asyncio.wait([task], timeout=2)
