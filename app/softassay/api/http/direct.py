"""Routes that a control system polls, where the framework would cost more than the estimate."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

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
    body = b"".join(chunks)
    return read(body) if len(body) <= MOST_INLINE_BYTES else await asyncio.to_thread(read, body)


class JsonResponse(Response):
    """A body that is JSON already."""

    def __init__(self, body: bytes, status: int = 200) -> None:
        self.body, self.status_code, self.background = body, status, None
        self.raw_headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]


def as_json(content: object) -> bytes:
    """Serialise dataclasses and plain values."""
    return orjson.dumps(content, option=orjson.OPT_UTC_Z | orjson.OPT_SERIALIZE_NUMPY)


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
