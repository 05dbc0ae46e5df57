"""POST /predict."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, model_validator

from softassay.api import metrics
from softassay.api.context import Services, services_of
from softassay.api.direct import DirectRoute, JsonResponse, as_json, json_body, json_response, parse, parsed
from softassay.api.examples import DEMO_INPUTS, DEMO_MODEL
from softassay.api.fields import MAX_NUMBER
from softassay.errors import InvalidInputError, TooLargeError
from softassay.samples.durations import format_duration
from softassay.serving.estimate import Estimate
from softassay.serving.inputs import Value
from softassay.serving.live import Reading
from softassay.serving.served import Served
from softassay.serving.stateless import in_slices

router = APIRouter(tags=["estimates"], route_class=DirectRoute)

MOST_EXPLAINED_ROWS = 1000


class PredictRequest(BaseModel, extra="forbid"):
    """One set of tag values, or many."""

    model: str
    inputs: dict[str, Value] | None = Field(None, description="Values by tag name. Extra tags are ignored.")
    rows: list[dict[str, Value]] | None = Field(
        None, description="Many sets of values, in place of `inputs`."
    )
    version: int | None = Field(None, ge=1, le=MAX_NUMBER, description="By default the active version.")
    role: Literal["sample", "reading"] | None = Field(
        None,
        alias="as",
        description="`sample`: the inputs are like a training row, and nothing is stored. `reading`: store "
        "them as the tags' present values and answer with the live estimate. A model that was trained on "
        "window means needs one or the other.",
    )
    contributions: bool = Field(False, description="Also say how far each tag moves the estimate.")

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if (self.inputs is None) == (self.rows is None):
            raise ValueError("Send either `inputs` (one set of values) or `rows` (many)")
        if self.role == "reading" and (self.rows is not None or self.version is not None):
            raise ValueError("A reading takes `inputs` and no `version`; POST /readings stores many at once")
        return self


@dataclass(frozen=True)
class Predictions:
    """One estimate for each of `rows`, in order."""

    predictions: list[Estimate]


@router.post(
    "/predict",
    response_model=Estimate | Predictions,
    openapi_extra=json_body(
        PredictRequest,
        one_sample={"model": DEMO_MODEL, "as": "sample", "inputs": DEMO_INPUTS},
        a_batch_with_a_failed_sensor={
            "model": DEMO_MODEL,
            "as": "sample",
            "rows": [DEMO_INPUTS, DEMO_INPUTS | {"stack_SO2": None}],
        },
        a_reading={"model": DEMO_MODEL, "as": "reading", "inputs": DEMO_INPUTS},
    ),
)
async def predict(request: Request) -> Response:
    """Estimate from tag values. A sick sensor lowers the estimate's `quality`; it is not an error."""
    services, asked = services_of(request), await parsed(request, partial(parse, PredictRequest))
    served = await services.sensors.get(asked.model, asked.version)
    if asked.role == "reading":
        await services.live.record([Reading(asked.inputs or {})])
        estimate = await services.live.current(asked.model, asked.contributions)
        metrics.count([estimate])
        return json_response(estimate)
    rows = [asked.inputs or {}] if asked.rows is None else asked.rows
    check_batch(services, served, len(rows), asked.role)
    if asked.rows is None and not asked.contributions:
        return json_response(await services.stateless.one(served, rows[0]))
    if asked.contributions and len(rows) > MOST_EXPLAINED_ROWS:
        raise TooLargeError(f"Contributions are given for at most {MOST_EXPLAINED_ROWS:,} rows at a time.")

    def answer(part: slice) -> bytes:
        return as_json(services.stateless.many(served, served.reader.read(rows[part]), asked.contributions))[
            1:-1
        ]

    items = b",".join(await in_slices(len(rows), answer))
    return JsonResponse(items if asked.rows is None else b'{"predictions":[%b]}' % items)


def check_batch(services: Services, served: Served, rows: int, role: str | None) -> None:
    """Refuse too many rows, and values that might be a snapshot where the model needs window means."""
    if rows > (most := services.settings.max_batch_rows):
        raise TooLargeError(f"A batch holds at most {most:,} rows, not {rows:,}. Send it in parts.")
    if role is None and (window := served.version.window):
        raise InvalidInputError(
            f"Model {served.version.name!r} was trained on {format_duration(window.length)} means, so say "
            'what these inputs are: add "as": "reading" for present values, or "as": "sample" for means.'
        )
