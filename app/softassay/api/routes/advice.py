"""Advice: what a change would bring, the least move under the limit, and which assays to buy."""

from typing import Annotated

from fastapi import APIRouter, Body, Query

from softassay.advice.moves import Advice
from softassay.advice.next_assays import PlanOrder
from softassay.advice.what_if import WhatIf
from softassay.api.http.context import App
from softassay.api.http.fields import Line, ModelName
from softassay.api.http.times import QueryTime, instant
from softassay.api.routes.datasets import DatasetId
from softassay.schemas.advice import MOST_PLANNED, AdviceRequest, AssayPlan, FirstPlanRequest, WhatIfRequest

router = APIRouter(tags=["advice"])

_LEVERS = {"carbon_feed": {"low": 4, "high": 14, "direction": "lowers"}}


@router.post("/models/{name}/what-if")
async def what_if(
    app: App, name: ModelName, asked: Annotated[WhatIfRequest, Body(examples=[{"set": {"carbon_feed": 10}}])]
) -> WhatIf:
    """Estimate as if some tags had been held at other values for a whole window. Nothing is stored."""
    return await app.advisor.what_if(name, asked)


@router.post("/models/{name}/advice")
async def advise(
    app: App,
    name: ModelName,
    asked: Annotated[
        AdviceRequest, Body(examples=[{"levers": _LEVERS, "spare": "carbon_feed"}])
    ] = AdviceRequest(),  # noqa: B008
) -> Advice:
    """Find the least move that brings the upper bound under the limit. Nothing is stored or moved."""
    return await app.advisor.advise(name, asked)


@router.get("/models/{name}/next-assays")
async def next_assays(
    app: App,
    name: ModelName,
    count: Annotated[int, Query(ge=1, le=MOST_PLANNED)] = 5,
    dataset: Annotated[
        str | None,
        Query(description="A log, or a table with rows that lack a result. By default the model's."),
    ] = None,
    readings: Annotated[
        bool, Query(description="Look at the stored readings in place of a dataset.")
    ] = False,
    clock: Annotated[str | None, Query(description="The log's time column, if it has several.")] = None,
    pending: Annotated[
        list[QueryTime] | None,
        Query(max_length=MOST_PLANNED, description="When a sample ended whose result is not back."),
    ] = None,
    scatter: Annotated[bool, Query(description="Also give the windows' values of some tags.")] = False,
    line: Line = "",
) -> AssayPlan:
    """Pick the windows whose conditions are most worth an assay, and say if the plant is in one now."""
    ends = tuple(instant(each, app.settings.timezone, "pending") for each in pending or ())
    found = await app.advisor.next_assays(name, line, PlanOrder(count, dataset, readings, clock, ends))
    return found if scatter else found.model_copy(update={"scatter": []})


@router.get("/datasets/{id}/next-assays")
async def first_assays(app: App, id: DatasetId, asked: Annotated[FirstPlanRequest, Query()]) -> AssayPlan:
    """Plan the first assays from a log alone, or from the rows of a table."""
    found = await app.advisor.first_plan(id, asked)
    return found if asked.scatter else found.model_copy(update={"scatter": []})
