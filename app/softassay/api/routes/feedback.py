"""Lab feedback: assays, drift, the bias update, retraining and comparison."""

import asyncio
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Body, Path, Query, Response
from pydantic import BaseModel, Field, FiniteFloat, StrictFloat

from softassay.api.http.context import Actor, App, Paged, Services, Signed
from softassay.api.http.fields import MAX_NUMBER, ModelName, Wait
from softassay.api.http.times import QueryTime, past_instant, period
from softassay.api.routes.fits import ACCEPTED, follow
from softassay.errors import SoftassayError
from softassay.feedback import candidates, drift, ledger, retraining
from softassay.feedback.candidates import VersionComparison
from softassay.feedback.drift import Feedback
from softassay.schemas.assays import Assay, Bias
from softassay.schemas.audit import Author
from softassay.schemas.models import Version
from softassay.schemas.pages import Page, page_from
from softassay.signals.values import Value
from softassay.store import assays, datasets, models

router = APIRouter(prefix="/models/{name}", tags=["lab feedback"])

_WEEK = 7
Start = Annotated[
    QueryTime | None, Query(description="Of the readings used. By default a week before `end`.")
]
End = Annotated[QueryTime | None, Query(description="By default now.")]
_EXAMPLE = {"start": "2025-03-01T08:00:00Z", "end": "2025-03-01T14:00:00Z", "value": 0.043}


class NewAssay(BaseModel, extra="forbid"):
    """A lab result. For a spot sample, `start` equals `end`."""

    start: datetime
    end: datetime
    value: StrictFloat | str = Field(
        description="A number, a text such as `<0.002`, or a classifier's label."
    )
    inputs: dict[str, Value] | None = Field(
        None, description="The tags' means during sampling. By default they come from the stored readings."
    )
    reason: str | None = Field(None, max_length=2000)


class BiasRule(BaseModel, extra="forbid"):
    """How the active version's estimates follow the lab."""

    enabled: bool = True
    gain: float = Field(0.3, gt=0, le=1, description="How far the bias moves towards each assay's error.")
    bound: FiniteFloat | None = Field(
        None, gt=0, description="The largest bias, in the target's unit. By default the validation RMSE."
    )
    reason: str | None = Field(None, max_length=2000)


@router.post("/assays", status_code=201, responses={200: {"model": Assay, "description": "Already stored"}})
async def add_assay(
    app: App,
    actor: Actor,
    name: ModelName,
    asked: Annotated[NewAssay, Body(examples=[_EXAMPLE])],
    response: Response,
) -> Assay:
    """Store a lab result, and show it beside what was published while it was sampled."""
    served, zone = await app.sensors.get(name), app.settings.timezone
    start, end = past_instant(asked.start, zone, "start"), past_instant(asked.end, zone, "end")
    result = ledger.LabResult(start, end, asked.value, asked.inputs)
    await asyncio.to_thread(app.live.flush)
    assay, is_new = await asyncio.to_thread(
        ledger.add, app.database, Author(actor, asked.reason), served, result
    )
    await asyncio.to_thread(app.live.verdicts.refresh)
    response.status_code = 201 if is_new else 200
    return assay


@router.get("/assays")
def list_assays(app: App, name: ModelName, paging: Paged) -> Page[Assay]:
    """List the lab's results with their residuals, the latest sampled first."""
    with app.database.read() as connection:
        models.get(connection, name)
        return page_from(assays.every(connection, name)[::-1], paging)


@router.delete("/assays/{id}", status_code=204)
def delete_assay(
    app: App, author: Signed, name: ModelName, id: Annotated[int, Path(ge=1, le=MAX_NUMBER)]
) -> None:
    """Delete an assay, and take back its part in the bias."""
    ledger.remove(app.database, author, name, id)
    app.live.verdicts.refresh()


@router.get("/feedback")
async def show_feedback(app: App, name: ModelName, start: Start = None, end: End = None) -> Feedback:
    """Show the active version's residuals, interval coverage, CUSUM drift flag, input drift and bias."""
    served, span = await app.sensors.get(name), period(start, end, app.settings.timezone, _WEEK)

    def read() -> Feedback:
        with app.database.read() as connection:
            return drift.report(connection, served, *span)

    return await asyncio.to_thread(read)


@router.put("/bias")
async def set_bias(
    app: App, actor: Actor, name: ModelName, rule: Annotated[BiasRule, Body(examples=[{"gain": 0.3}])]
) -> Bias:
    """Let the assays put a bounded offset on the active version's estimates."""
    served = await app.sensors.get(name)
    bound = rule.bound or served.sensor.validation.rmse or 0.0
    bias = Bias(enabled=rule.enabled, gain=rule.gain, bound=bound)
    return await asyncio.to_thread(_set_bias, app, Author(actor, rule.reason), served.version, bias)


@router.delete("/bias")
async def remove_bias(app: App, author: Signed, name: ModelName) -> Bias:
    """Switch the bias update off. The estimates are the model's own again."""
    return await asyncio.to_thread(_set_bias, app, author, (await app.sensors.get(name)).version, Bias())


def _set_bias(app: Services, author: Author, version: Version, rule: Bias) -> Bias:
    bias = ledger.set_bias(app.database, author, version, rule)
    app.live.verdicts.refresh()
    return bias


@router.get("/compare")
async def compare_versions(
    app: App,
    name: ModelName,
    candidate: Annotated[int, Query(ge=1, le=MAX_NUMBER, openapi_examples={"first": {"value": 1}})],
    start: Start = None,
    end: End = None,
) -> VersionComparison:
    """Replay the stored readings and assays through the active version and a candidate."""
    active, span = await app.sensors.get(name), period(start, end, app.settings.timezone, _WEEK)
    return await app.children.run(
        candidates.compare, app.settings, name, (active.version.version, candidate), *span
    )


@router.post("/retrain", status_code=202, responses=ACCEPTED)
async def retrain(app: App, author: Signed, name: ModelName, response: Response, wait: Wait = 0) -> Version:
    """Fit a new version on the active one's rows and the lab's assays. It serves only once promoted."""
    active = (await app.sensors.get(name)).version
    dataset, recipe = await app.children.run(retraining.prepare, app.settings, name, active.version)
    try:
        version = await asyncio.to_thread(app.fits.submit, author, name, dataset, recipe)
    except SoftassayError:
        await asyncio.to_thread(datasets.delete, app.database, None, dataset)
        raise
    return await follow(app, version, wait, response)
