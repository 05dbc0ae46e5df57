"""POST /predict/file."""

import json
from dataclasses import asdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import Field

from softassay.api import uploads
from softassay.api.context import App
from softassay.api.downloads import Download, named, scratch_file
from softassay.api.examples import DEMO_MODEL
from softassay.api.fields import MAX_NUMBER
from softassay.api.predict import Predictions
from softassay.batch import tasks
from softassay.batch.tasks import Order, Tally
from softassay.errors import InvalidInputError
from softassay.samples.durations import format_duration
from softassay.tables.options import ReadOptions

router = APIRouter(tags=["estimates"])

# Proxies refuse a response whose headers pass 4 KB.
_MOST_HEADER_BYTES = 3000
_ANSWER: dict[str, Any] = {
    "model": Predictions,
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
    role: Literal["sample"] | None = Field(
        None,
        alias="as",
        description="A model that was trained on window means needs `sample`: each row holds such means.",
    )


@router.post("/predict/file", responses={200: _ANSWER}, openapi_extra=uploads.UPLOAD_BODY)
async def predict_file(
    app: App,
    asked: Annotated[FileQuery, Query()],
    request: Request,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """Estimate every row of one file, which is read like an upload but not kept.

    The answer is the file's rows as CSV with the estimates beside them, or with `Accept: application/json`
    the estimates alone.
    """
    served = await app.sensors.get(asked.model, asked.version)
    version = served.version
    if version.window and asked.role is None:
        length = format_duration(version.window.length)
        raise InvalidInputError(
            f"Model {version.name!r} was trained on {length} means, and a log's single readings would give "
            f"wrong estimates. If each row holds {length} means, say so with `as=sample`."
        )
    as_json = "application/json" in accept.lower()
    with scratch_file() as (path, cleanup):
        async with uploads.receive(request) as upload:
            if len(upload.files) != 1:
                raise InvalidInputError("Send one file: as the body, or with curl as -F file=@data.csv.")
            reading = ReadOptions(**asked.model_dump(include=set(ReadOptions.model_fields)))
            options = uploads.options_from(upload.fields, reading)
            plain = ReadOptions(**options.model_dump(exclude={"name"}))
            bias = app.live.bias(served)
            order = Order(version.name, version.version, bias, upload.files[0][1], plain, path, as_json)
            tally = await app.children.run(tasks.estimate_file, app.settings, order)
        name = f"{version.name}-v{version.version}-estimates.{'json' if as_json else 'csv'}"
        headers = named(name) | {"X-Tally": _header(tally)}
        return Download(path, cleanup, "application/json" if as_json else "text/csv", headers)


def _header(tally: Tally) -> str:
    fields = asdict(tally)
    while len(text := json.dumps(fields)) > _MOST_HEADER_BYTES:
        fields["notes"].remove(max(fields["notes"], key=len))
    return text
