"""The event loop for Windows.

Its default loop closes a listening socket for good if a client resets while it is being accepted. Its other
loop rests on `select`, which raises beyond 512 sockets and so would end the service.
"""

import asyncio
import select
import selectors
import time

_MOST_SOCKETS = 500
_PAUSE_SECONDS = 0.005


class GroupingSelector(selectors.SelectSelector):
    """Polls the sockets in groups when they are too many for one `select`."""

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if len(self.get_map()) <= _MOST_SOCKETS:
            return super().select(timeout)
        keys = list(self.get_map().values())
        ready = []
        for start in range(0, len(keys), _MOST_SOCKETS):
            ready += _ready(keys[start : start + _MOST_SOCKETS])
        if not ready:  # the loop asks again if this was too soon
            time.sleep(_PAUSE_SECONDS if timeout is None else min(max(timeout, 0), _PAUSE_SECONDS))
        return ready


def _ready(keys: list[selectors.SelectorKey]) -> list[tuple[selectors.SelectorKey, int]]:
    readers = [key.fd for key in keys if key.events & selectors.EVENT_READ]
    writers = [key.fd for key in keys if key.events & selectors.EVENT_WRITE]
    # Windows reports a failed connection attempt in the third list.
    readable, writable, failed = map(set, select.select(readers, writers, writers, 0))
    writable |= failed
    return [
        (key, events)
        for key in keys
        if (
            events := selectors.EVENT_READ * (key.fd in readable)
            | selectors.EVENT_WRITE * (key.fd in writable)
        )
    ]


def new_loop() -> asyncio.AbstractEventLoop:
    """Return a loop that serves any number of connections."""
    return asyncio.SelectorEventLoop(GroupingSelector())
