"""Errors as RFC 9457 problem details."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from softassay import errors
from softassay_models.errors import ArtifactError, FitError

MEDIA_TYPE = "application/problem+json"
_MOST_FIELDS = 20

_STATUS: dict[type[Exception], int] = {
    ClientDisconnect: 400,
    errors.UnauthenticatedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.InvalidInputError: 422,
    FitError: 422,
    ArtifactError: 422,
    errors.BusyError: 429,
    errors.UnavailableError: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "30"}, 503: {"Retry-After": "5"}}

REFUSALS = (*_STATUS, RequestValidationError, HTTPException)


class FieldProblem(BaseModel):
    """What is wrong with one field."""

    field: str
    message: str


class Problem(BaseModel):
    """Why a request was refused, and what to do about it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldProblem] | None = None
    error: str | None = Field(None, description="Under /v2, `detail` again, where that protocol looks.")


async def handle(request: Request, error: Exception) -> Response:
    """Answer one of `REFUSALS`."""
    path = request.scope["path"]
    if isinstance(error, RequestValidationError):
        fields = _field_problems(error.errors())
        return problem(path, 422, " ".join(f"{each.field}: {each.message}." for each in fields), fields)
    if isinstance(error, HTTPException):
        hint = ". The routes are listed at /docs." if error.status_code in (404, 405) else ""
        return problem(path, error.status_code, f"{error.detail}{hint}", headers=error.headers)
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    return problem(path, status, str(error), headers=_HEADERS.get(status))


def problem(
    path: str,
    status: int,
    detail: str,
    fields: list[FieldProblem] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    """Build the response to a request for `path`."""
    detail = _printable(detail)
    body = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=detail,
        errors=fields,
        error=detail if path.startswith("/v2") else None,
    )
    return Response(body.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def _field_problems(faults: Sequence[Any]) -> list[FieldProblem]:
    return [
        FieldProblem(field=_printable(_field(fault)), message=_printable(_message(fault)))
        for fault in faults[:_MOST_FIELDS]
    ]


def _field(fault: Mapping[str, Any]) -> str:
    where = [str(step) for step in fault["loc"]]
    if fault["type"] == "json_invalid" or not where:
        return "body"
    return ".".join(where[1:] if where[0] in ("body", "query", "path") and where[1:] else where)


def _message(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"This is not valid JSON ({fault['ctx']['error']})"
    if fault["type"] == "extra_forbidden":
        return "There is no such field; /docs lists the fields"
    return str(fault["msg"]).removeprefix("Value error, ").rstrip(".")


def _printable(text: str) -> str:
    """JSON lets a caller send half a surrogate pair, which cannot be written back."""
    return text.encode(errors="backslashreplace").decode()
