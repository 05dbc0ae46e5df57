"""What every request passes: an id, the access check, the size limit, a log line and a timing."""

import itertools
import logging
import re
import secrets
import time
from collections.abc import Mapping

from fastapi import HTTPException, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from softassay import logs
from softassay.api.http import metrics, problems
from softassay.api.http.context import Services
from softassay.api.http.direct import DirectRoute
from softassay.errors import SoftassayError
from softassay.settings import Settings
from softassay_models import artifact

log = logging.getLogger(__name__)

_UPLOADS = re.compile(r"/datasets(?!/align$)(/.*)?|/models|/(predict|readings)/file")
_IMPORT = re.compile(r"/models/.+/import")
# The largest model, and room for its description.
_MOST_EXPORT_BYTES = artifact.MAX_BYTES + 2**25
# A tag's limits or its place in a list take up to this many values.
_VALUES_A_COLUMN, _OTHER_VALUES = 4, 100
_CURL_DEFAULT = b"application/x-www-form-urlencoded"


class Gate:
    """Wraps the application. Direct routes are called from here, past the framework's own layers."""

    def __init__(self, app: ASGIApp, services: Services, direct: list[DirectRoute]) -> None:
        self._app = app
        self._services = services
        self._direct = {(method, route.path): route for route in direct for method in route.methods or ()}
        prefix = secrets.token_hex(4)
        self._ids = (f"{prefix}-{number:x}" for number in itertools.count(1))

    async def for_direct_routes(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Stand in front of an application that has a gate of its own for all other requests."""
        is_direct = (scope.get("method"), scope.get("path")) in self._direct
        await (self if is_direct else self._app)(scope, receive, send)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began = time.perf_counter()
        identity = next(self._ids)
        logs.request_id.set(identity)
        status = 0

        async def labelled(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", identity.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            await self._pass(scope, receive, labelled)
        except Exception as error:
            if status:
                raise
            if isinstance(error, problems.REFUSALS):
                response = await problems.handle(Request(scope), error)
            else:
                log.exception("The request failed")
                detail = f"This is a fault in softassay. The log has the cause under request id {identity}."
                response = problems.problem(scope["path"], 500, SoftassayError(detail))
            await response(scope, receive, labelled)
        finally:
            _account(scope, status, time.perf_counter() - began)

    async def _pass(self, scope: Scope, receive: Receive, send: Send) -> None:
        method, path, headers = scope["method"], scope["path"], dict(scope["headers"])
        scope["services"] = self._services
        scope["actor"] = await self._services.access.admit(method, path, headers)
        settings = self._services.settings
        if route := self._direct.get((method, path)):
            scope["route"] = route
            return await route.app(scope, limited(receive, headers, settings.max_request_bytes), send)
        if method == "POST" and _UPLOADS.fullmatch(path):
            return await self._app(scope, limited(receive, headers, settings.max_upload_bytes), send)
        if method == "POST" and _IMPORT.fullmatch(path):
            most = min(_MOST_EXPORT_BYTES, settings.max_upload_bytes)
            return await self._app(scope, limited(receive, headers, most), send)
        if path.endswith("/infer"):
            return await self._app(scope, limited(receive, headers, settings.max_request_bytes), send)
        if headers.get(b"content-type", _CURL_DEFAULT) == _CURL_DEFAULT:
            scope["headers"] = [*{**headers, b"content-type": b"application/json"}.items()]
        return await self._app(scope, small_json(receive, headers, settings), send)


def small_json(receive: Receive, headers: Mapping[bytes, bytes], settings: Settings) -> Receive:
    """Refuse more values than a body without rows can need. Reporting a wrong one costs a kilobyte."""
    receive, commas = limited(receive, headers, settings.max_request_bytes), 0
    most = _VALUES_A_COLUMN * settings.max_columns + _OTHER_VALUES

    async def counting() -> Message:
        nonlocal commas
        message = await receive()
        commas += message.get("body", b"").count(b",")
        if commas > most:
            raise HTTPException(413, f"The body holds more than {most:,} values, the limit for this route.")
        return message

    return counting


def limited(receive: Receive, headers: Mapping[bytes, bytes], most: int) -> Receive:
    """Refuse a body past `most` bytes: at once if its length is declared, else as it arrives."""
    if b"content-length" in headers:
        _check_size(int(headers[b"content-length"]), most)
        return receive
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        _check_size(size, most)
        return message

    return counting


def _check_size(size: int, most: int) -> None:
    if size > most:
        # FastAPI turns any other error that is raised while it reads a body into a bare 400.
        raise HTTPException(413, f"The body is past the limit of {most:,} bytes. Send it in parts.")


def _account(scope: Scope, status: int, seconds: float) -> None:
    route = scope.get("route")
    # The route's pattern is logged, never the path or the query, where a caller might have put a key.
    pattern = getattr(route, "path", "other")
    method = scope["method"] if scope["method"] in (getattr(route, "methods", None) or ()) else "other"
    metrics.latency(method, pattern, status).observe(seconds)
    is_poll = status < 400 and (
        method in ("GET", "other") or isinstance(route, DirectRoute) or pattern.endswith("/infer")
    )
    level = logging.DEBUG if is_poll else logging.INFO
    if log.isEnabledFor(level):
        fields = {"method": scope["method"], "route": pattern, "status": status, "actor": scope.get("actor")}
        log.log(level, "request", extra={"fields": {**fields, "ms": round(seconds * 1000, 1)}})
