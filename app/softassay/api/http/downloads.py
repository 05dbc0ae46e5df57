"""Responses that are files."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote

from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from softassay.tables.options import MEGABYTE
from softassay.tables.storage.scratch import scratch_folder


def named(filename: str, disposition: str = "attachment") -> dict[str, str]:
    """Return the header that gives a download its name."""
    return {"Content-Disposition": f"{disposition}; filename*=UTF-8''{quote(filename)}"}


class Download(StreamingResponse):
    """A finished file, which is removed however the response ends.

    Its length is declared, so a client notices a cut. It offers no ranges: each request makes another file.
    """

    def __init__(self, path: Path, cleanup: ExitStack, media_type: str, headers: Mapping[str, str]) -> None:
        file = cleanup.enter_context(path.open("rb"))
        headers = {**headers, "Content-Length": str(path.stat().st_size), "Cache-Control": "no-store"}
        super().__init__(iter(lambda: file.read(MEGABYTE), b""), headers=headers, media_type=media_type)
        self._cleanup = cleanup.pop_all()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            await asyncio.shield(asyncio.to_thread(self._cleanup.close))


@contextmanager
def scratch_file() -> Iterator[tuple[Path, ExitStack]]:
    """Yield a path to write to, and its cleanup, which runs at the end unless a `Download` takes it over."""
    with ExitStack() as cleanup:
        yield Path(cleanup.enter_context(scratch_folder()), "download"), cleanup
