"""Errors as RFC 9457 problem details."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from softassay.api.http.direct import as_json
from softassay.errors import Fix, InvalidInputError, NotFoundError, SoftassayError
from softassay.schemas.statuses import KINDS
from softassay_models.errors import ArtifactError, FitError

MEDIA_TYPE = "application/problem+json"
REFUSALS = (SoftassayError, FitError, ArtifactError, RequestValidationError, HTTPException, ClientDisconnect)

_MOST_FIELDS = 20
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "30"}, 503: {"Retry-After": "5"}}
# What a caller over HTTP can do about a code. The names in braces come from the error's `about`.
_ADVICE = {
    "no_route": "The routes are listed at /docs.",
    "no_key": "Send it as `Authorization: Bearer KEY`. `softassay keys create` makes one.",
    "no_dataset": "GET /datasets lists them.",
    "no_file": "With curl, write -F file=@data.csv, and check the path after @.",
    "no_rows": "With curl, use -F file=@data.csv or --data-binary: -d removes the line ends.",
    "no_job": "GET /jobs lists them.",
    "no_model": "GET /models lists the names.",
    "no_version": "GET /models/{model}/versions lists them.",
    "no_assay": "GET /models/{model}/assays lists them.",
    "no_backtest": "GET /backtests lists them.",
    "no_exclusion": "GET /models/{model}/exclusions lists them.",
    "nothing_new": "POST /models/{model}/assays takes one.",
    "other_meaning": "DELETE /models/{model}/active takes it out.",
    "stale": "GET /models/{model} gives its present `ETag`.",
    "not_fitted": "See GET /jobs/{job}.",
    "not_in_service": "GET /models/{model}/versions shows how its fits stand, and "
    "PUT /models/{model}/active promotes one.",
    "model_in_service": "DELETE /models/{model}/active takes it out.",
    "being_fitted": "DELETE /jobs/{job} cancels the fit.",
    "job_ended": "DELETE /models/{model}/versions/{version} removes its version.",
}
# pydantic's kinds of fault, in words that suit a form as well as a program.
_PLAIN_FAULTS = {
    "extra_forbidden": "There is no such field; /docs lists the fields",
    "missing": "This is needed",
    "string_too_long": "This may have at most {max_length} characters",
    "string_too_short": "This must not be empty",
    "greater_than_equal": "This must be at least {ge}",
    "less_than_equal": "This must be at most {le}",
    **dict.fromkeys(
        ("float_parsing", "float_type", "finite_number"), "This must be a number, such as 1250.5"
    ),
    **dict.fromkeys(("int_parsing", "int_type", "int_from_float"), "This must be a whole number"),
    **dict.fromkeys(
        ("datetime_parsing", "datetime_from_date_parsing"), "This must be a time, such as 2025-03-01T08:00"
    ),
}


class FieldProblem(BaseModel):
    """What is wrong with one field."""

    field: str
    message: str


class Remedy(BaseModel):
    """A field or an option that would settle a problem."""

    field: str
    values: list[str] = Field(description="The values to choose from, where they are known.")
    say: str = Field(description="The advice, with `{}` in place of the field.")


class Problem(BaseModel):
    """Why a request was refused, and what to do about it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause and the remedy, worded for HTTP.")
    code: str = Field(description="The kind of problem. It stays the same from release to release.")
    cause: str = Field(description="What was wrong and where, for a client that words the remedy itself.")
    fields: list[Remedy]
    about: dict[str, str | int] = Field(description="The model, version or job concerned.")
    errors: list[FieldProblem] | None = None
    error: str | None = Field(None, description="Under /v2, `detail` again, where that protocol looks.")


async def handle(request: Request, raised: Exception) -> Response:
    """Answer one of `REFUSALS`."""
    path = request.scope["path"]
    if isinstance(raised, RequestValidationError):
        faults = [
            {"field": _field(each), "message": _message(each)} for each in raised.errors()[:_MOST_FIELDS]
        ]
        fixes = (Fix(each["field"], say=f"{{}}: {each['message']}.") for each in faults)
        return problem(path, 422, InvalidInputError("", "invalid_field", *fixes), errors=faults)
    if isinstance(raised, HTTPException):
        status, cause = raised.status_code, f"{raised.detail.rstrip('.')}."
        if status in (404, 405):
            return problem(path, status, NotFoundError(cause, "no_route"), raised.headers)
        return problem(path, status, KINDS.get(status, InvalidInputError)(cause), raised.headers)
    if isinstance(raised, FitError):
        return problem(path, 422, InvalidInputError(str(raised), "cannot_fit"))
    if isinstance(raised, ArtifactError):
        return problem(path, 422, InvalidInputError(str(raised), "unloadable"))
    if not isinstance(raised, SoftassayError):
        return problem(path, 400, InvalidInputError("The connection closed before the body was whole."))
    status = next((status for status, kind in KINDS.items() if isinstance(raised, kind)), 500)
    return problem(path, status, raised, _HEADERS.get(status))


def problem(
    path: str, status: int, error: SoftassayError, headers: Mapping[str, str] | None = None, **more: object
) -> Response:
    """Build the response to a request for `path`."""
    detail = f"{error} {error.advice(_ADVICE)}".strip()
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    body |= error.as_data() | more
    if path.startswith("/v2"):
        body["error"] = detail
    return Response(as_json(_printable(body)), status, headers, MEDIA_TYPE)


def _field(fault: Mapping[str, Any]) -> str:
    where = [str(step)[:200] for step in fault["loc"]]
    if fault["type"] == "json_invalid" or not where:
        return "body"
    return ".".join(where[1:] if where[0] in ("body", "query", "path") and where[1:] else where)


def _message(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"This is not valid JSON ({fault['ctx']['error']})"
    if plain := _PLAIN_FAULTS.get(fault["type"]):
        return plain.format_map(fault.get("ctx", {}))
    return str(fault["msg"]).removeprefix("Value error, ").replace("Input should", "This must").rstrip(".")


def _printable(content: Any) -> Any:
    """JSON lets a caller send half a surrogate pair, which cannot be written back."""
    if isinstance(content, dict):
        return {name: _printable(each) for name, each in content.items()}
    if isinstance(content, list):
        return [_printable(each) for each in content]
    return content.encode(errors="backslashreplace").decode() if isinstance(content, str) else content
