"""POST /predict."""

import asyncio
from dataclasses import dataclass
from functools import partial

from fastapi import APIRouter, Request, Response

from softassay.api.http.context import services_of
from softassay.api.http.direct import DirectRoute, JsonPieces, as_objects, json_body, json_response, parsed
from softassay.api.http.examples import DEMO_INPUTS, DEMO_MODEL
from softassay.api.routes.predict_request import Batch, PredictRequest
from softassay.errors import TooLargeError
from softassay.serving.entry import in_threads
from softassay.serving.estimate import Estimate

router = APIRouter(tags=["estimates"], route_class=DirectRoute)

MOST_EXPLAINED_ROWS = 1000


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
    services = services_of(request)
    batch = await parsed(request, partial(Batch, most_tags=services.settings.max_columns))
    asked, estimating = batch.asked, services.estimating
    served = await services.sensors.get(asked.model, asked.version)
    if asked.role == "reading":
        return json_response(
            await estimating.live(asked.model, asked.inputs, asked.contributions, asked.line)
        )
    most = 0 if asked.contributions else services.settings.max_batch_rows
    count = await asyncio.to_thread(batch.count, most) if batch.pieces > 1 else batch.count(most)
    estimating.check_samples(served, count, asked.role)
    if asked.inputs is not None and not asked.contributions:
        return json_response(await estimating.one(served, asked.inputs, asked.line))
    if asked.contributions and count > MOST_EXPLAINED_ROWS:
        raise TooLargeError(f"Contributions are given for at most {MOST_EXPLAINED_ROWS:,} rows at a time.")

    def answer(piece: int) -> bytes:
        values, cells = batch.values(served.reader, piece), lambda column: batch.cells((column,), piece)
        estimates = estimating.of_lines(served, values, asked.line, cells, asked.contributions)
        return as_objects(estimates, b"," if piece + 1 < batch.pieces else b"")

    parts = await in_threads(answer, range(batch.pieces if count else 0))
    return JsonPieces(parts if asked.rows is None else [b'{"predictions":[', *parts, b"]}"])
