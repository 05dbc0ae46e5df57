"""POST /predict/file."""

import json
from dataclasses import asdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import Field

from softassay.api.http import uploads
from softassay.api.http.context import App
from softassay.api.http.downloads import Download, named, scratch_file
from softassay.api.http.examples import DEMO_MODEL
from softassay.api.http.fields import MAX_NUMBER
from softassay.errors import Fix, InvalidInputError
from softassay.serving.entry import check_role
from softassay.serving.files.estimating import Order, Tally, estimate_file
from softassay.serving.served import Served
from softassay.signals.durations import Duration
from softassay.signals.lines import LineName
from softassay.tables.options import ReadOptions

router = APIRouter(tags=["estimates"])

# Proxies refuse a response whose headers pass 4 KB.
_MOST_HEADER_BYTES = 3000
_USUAL_STEP = 3600.0
_ANSWER: dict[str, Any] = {
    # A generated client expects one kind of answer, and sends no `Accept`.
    "content": {"text/csv": {"schema": {"type": "string"}}},
    "headers": {
        "X-Tally": {
            "description": "JSON: the counts `good`, `uncertain` and `bad`, and `notes` on reading the file.",
            "schema": {"type": "string"},
        }
    },
}


class FileQuery(ReadOptions, frozen=True, extra="forbid"):
    """Which version is to estimate, and how to read the file."""

    model: str = Field(examples=[DEMO_MODEL])
    version: int | None = Field(None, ge=1, le=MAX_NUMBER, description="By default the active version.")
    role: Literal["sample", "log"] | None = Field(
        None,
        alias="as",
        description="For a model that was trained on window means. `sample`: each row holds such means. "
        "`log`: the file is a process log, and gets the estimates that polling would have given.",
    )
    every: Duration | None = Field(
        None, gt=0, description="For a log, the time between estimates: by default 1h, or a shorter window."
    )
    clock: str | None = Field(None, description="A log's time column, if it has several.")
    line: LineName = Field("", description="For a model with lines. A table's own line column does as well.")


@router.post(
    "/predict/file", response_class=Response, responses={200: _ANSWER}, openapi_extra=uploads.UPLOAD_BODY
)
async def predict_file(
    app: App,
    asked: Annotated[FileQuery, Query()],
    request: Request,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """Estimate every row of one file, which is read like an upload but not kept.

    The answer is the file's rows as CSV with the estimates beside them, or with `Accept: application/json`
    the estimates alone, as POST /predict gives them for `rows`.
    """
    served = await app.sensors.get(asked.model, asked.version)
    version = served.version
    every = _step(served, asked)
    as_json = "application/json" in accept.lower()
    with scratch_file() as (path, cleanup):
        async with uploads.receive(request) as upload:
            source, plain = uploads.one_file(upload, asked)
            verdicts = {each.line: app.live.verdicts.of(each) for each in served.each_line()}
            order = Order(
                version.name,
                version.version,
                verdicts,
                source,
                plain,
                path,
                as_json,
                every,
                asked.clock,
                asked.line,
            )
            tally = await app.children.run(estimate_file, app.settings, order)
        name = f"{version.name}-v{version.version}-estimates.{'json' if as_json else 'csv'}"
        headers = named(name) | {"X-Tally": _header(tally)}
        return Download(path, cleanup, "application/json" if as_json else "text/csv", headers)


def _step(served: Served, asked: FileQuery) -> float | None:
    """Return the seconds between a log's estimates, or None where each row gets its own."""
    check_role(served, asked.role, "log", "a process log")
    if (window := served.version.window) and asked.role == "log":
        return asked.every or min(window.length, _USUAL_STEP)
    if asked.every:
        raise InvalidInputError(
            "Here each row gets an estimate of its own.", "invalid_input", Fix("every", say="Leave {} out.")
        )
    return None


def _header(tally: Tally) -> str:
    fields = asdict(tally)
    while len(text := json.dumps(fields)) > _MOST_HEADER_BYTES:
        fields["notes"].remove(max(fields["notes"], key=len))
    return text
