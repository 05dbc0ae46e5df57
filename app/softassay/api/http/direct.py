"""Routes that a control system polls, where the framework would cost more than the estimate."""

import asyncio
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

import msgspec
import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")

MOST_INLINE_BYTES = 2**15


class DirectRoute(APIRoute):
    """An `async def endpoint(request) -> Response` at a fixed path, which the gate calls itself."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        super().__init__(path, endpoint, **options)
        self.app = self._respond

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self.endpoint(Request(scope, receive))
        await response(scope, receive, send)


def parse(model: type[M], source: bytes | dict[str, Any]) -> M:
    """Check a JSON body, or form or query fields, as the framework would."""
    try:
        if isinstance(source, bytes):
            return model.model_validate_json(source.removeprefix(b"\xef\xbb\xbf"))
        return model.model_validate(source)
    except ValidationError as error:
        raise RequestValidationError(error.errors(include_input=False)) from None


async def parsed(request: Request, read: Callable[[bytes], T]) -> T:
    """Take in the body and read it; a large one in a thread."""
    chunks, more = [], True
    while more:  # `request.body()` costs several times as much
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        more = message.get("more_body", False)
    if sum(map(len, chunks)) <= MOST_INLINE_BYTES:
        return read(b"".join(chunks))
    return await asyncio.to_thread(lambda: read(_joined(chunks)))


def _joined(chunks: list[bytes]) -> bytes:
    body = b"".join(chunks)
    while chunks:  # one at a time, so that polls get in between
        chunks.pop()
    return body


class JsonPieces(Response):
    """A body of JSON in pieces. Joining a large one would hold up the polls, and double its memory."""

    def __init__(self, pieces: list[bytes]) -> None:
        self._pieces, self.status_code, self.background = pieces, 200, None
        self.raw_headers = _json_headers(sum(map(len, pieces)))

    async def __call__(self, _scope: Scope, _receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        self._pieces.reverse()
        while self._pieces:
            await send(
                {"type": "http.response.body", "body": self._pieces.pop(), "more_body": bool(self._pieces)}
            )
            await asyncio.sleep(0)


class JsonResponse(Response):
    """A body that is JSON already."""

    def __init__(self, body: bytes, status: int = 200) -> None:
        self.body, self.status_code, self.background = body, status, None
        self.raw_headers = _json_headers(len(body))


def _json_headers(size: int) -> list[tuple[bytes, bytes]]:
    return [(b"content-length", b"%d" % size), (b"content-type", b"application/json")]


def as_json(content: object) -> bytes:
    """Serialise dataclasses and plain values."""
    return orjson.dumps(content, option=orjson.OPT_UTC_Z | orjson.OPT_SERIALIZE_NUMPY)


def as_objects(columns: NamedTuple, end: bytes) -> bytes:
    """Serialise columns as an object for each row, with commas between and `end` after the last."""
    text = msgspec.json.encode(list(map(_row_type(columns._fields), *columns)))
    return b"".join([memoryview(text)[1:-1], end])


@cache
def _row_type(fields: tuple[str, ...]) -> Callable[..., object]:
    """A struct is built and written in half the time of a dataclass."""
    return msgspec.defstruct("Row", fields, gc=False)


def json_response(content: object, status: int = 200) -> Response:
    """Answer with dataclasses and plain values."""
    return JsonResponse(as_json(content), status)


_DOCUMENTED: set[type[BaseModel]] = set()


def json_body(model: type[BaseModel], **examples: object) -> dict[str, Any]:
    """Return the `openapi_extra` of a route that parses this body itself."""
    _DOCUMENTED.add(model)
    content: dict[str, Any] = {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}
    if examples:
        content["examples"] = {name.replace("_", " "): {"value": value} for name, value in examples.items()}
    return {"requestBody": {"required": True, "content": {"application/json": content}}}


def documented_bodies() -> list[type[BaseModel]]:
    """List the models that `json_body` refers to."""
    return sorted(_DOCUMENTED, key=lambda model: model.__name__)
