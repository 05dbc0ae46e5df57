"""uvicorn's HTTP, with a small answer sent in one piece.

uvicorn writes the head and the body apart. The second system call, and waking the caller twice, are a fifth
of what a poll costs.
"""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# Copying a longer body costs more than the call that it saves.
_MOST_JOINED = 2**15


class _HeadHolder:
    """A transport that keeps a response's head until its body comes."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head = transport, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._head and data[:10] == b"HTTP/1.1 2":
            self._head = data
        elif len(data) <= _MOST_JOINED:
            data, self._head = self._head + data, b""
            self._transport.write(data)
        else:
            self.flush()
            self._transport.write(data)

    def flush(self) -> None:
        if self._head and not self.is_closing():
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self._transport.close()


class OnePacketHttp(HttpToolsProtocol):
    """For uvicorn's `http` option."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._holder = _HeadHolder(transport)
        self.transport = cast(asyncio.Transport, self._holder)

    def on_response_complete(self) -> None:
        self._holder.flush()  # an answer to HEAD has no body
        super().on_response_complete()
