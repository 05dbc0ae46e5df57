"""Lab feedback: drift, the bias update, retraining and comparison."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response
from pydantic import BaseModel, Field, FiniteFloat

from softassay.api.http.context import App, Editor, Services, Signed
from softassay.api.http.fields import MAX_NUMBER, Line, ModelName, Wait
from softassay.api.http.times import QueryTime, period
from softassay.api.routes.fits import ACCEPTED, follow
from softassay.feedback import candidates, drift, verdicts
from softassay.feedback.bias import default_rule
from softassay.feedback.candidates import VersionComparison
from softassay.feedback.drift import Feedback
from softassay.schemas.assays import Bias
from softassay.schemas.audit import Author
from softassay.schemas.models import Version
from softassay.serving.served import Served
from softassay.signals.lines import LineName
from softassay.training import upkeep

router = APIRouter(prefix="/models/{name}", tags=["lab feedback"])

_WEEK = 7
Start = Annotated[
    QueryTime | None, Query(description="Of the readings used. By default a week before `end`.")
]
End = Annotated[QueryTime | None, Query(description="By default now.")]


class BiasRule(BaseModel, extra="forbid"):
    """How the active version's estimates follow the lab."""

    enabled: bool = True
    gain: float = Field(0.3, gt=0, le=1, description="How far the bias moves towards each assay's error.")
    bound: FiniteFloat | None = Field(
        None, gt=0, description="The largest bias, in the target's unit. By default the validation RMSE."
    )
    line: LineName = Field("", description="For a model with lines, which one.")
    reason: str | None = Field(None, max_length=2000)


@router.get("/feedback")
async def show_feedback(
    app: App, name: ModelName, start: Start = None, end: End = None, line: Line = ""
) -> Feedback:
    """Show the active version's residuals, interval coverage, CUSUM drift flag, input drift and bias."""
    served, span = await _on_line(app, name, line), period(start, end, app.settings.timezone, _WEEK)

    def read() -> Feedback:
        with app.database.read() as connection:
            return drift.report(connection, served, *span)

    return await asyncio.to_thread(read)


@router.put("/bias")
async def set_bias(
    app: App,
    author: Editor,
    name: ModelName,
    rule: Annotated[BiasRule, Body(examples=[{"gain": 0.3}])],
    line: Line = "",
) -> Bias:
    """Let the assays put a bounded offset on the active version's estimates."""
    served = await _on_line(app, name, rule.line or line)
    bound = rule.bound or default_rule(served).bound
    bias = Bias(enabled=rule.enabled, gain=rule.gain, bound=bound)
    return await asyncio.to_thread(_set_bias, app, author.because(rule.reason), served, bias)


@router.delete("/bias")
async def remove_bias(app: App, author: Editor, name: ModelName, line: Line = "") -> Bias:
    """Switch the bias update off. The estimates are the model's own again."""
    return await asyncio.to_thread(_set_bias, app, author, await _on_line(app, name, line), Bias())


async def _on_line(app: Services, name: str, line: str) -> Served:
    return (await app.sensors.get(name)).on(line, live=True)


def _set_bias(app: Services, author: Author, served: Served, rule: Bias) -> Bias:
    bias = verdicts.set_bias(app.database, author, served, rule)
    app.live.verdicts.refresh()
    return bias


@router.get("/compare")
async def compare_versions(
    app: App,
    name: ModelName,
    candidate: Annotated[int, Query(ge=1, le=MAX_NUMBER, openapi_examples={"first": {"value": 1}})],
    start: Start = None,
    end: End = None,
    line: Line = "",
) -> VersionComparison:
    """Replay the stored readings and assays through the active version and a candidate."""
    active, span = await _on_line(app, name, line), period(start, end, app.settings.timezone, _WEEK)
    return await app.children.run(
        candidates.compare, app.settings, name, active.line, (active.version.version, candidate), *span
    )


@router.post("/retrain", status_code=202, responses=ACCEPTED)
async def retrain(app: App, author: Signed, name: ModelName, response: Response, wait: Wait = 0) -> Version:
    """Fit a new version on the active one's dataset and the ledger. It serves only once promoted."""
    active = (await app.sensors.get(name)).version
    version = await asyncio.to_thread(upkeep.retrain, app.database, app.fits, author, active)
    return await follow(app, version, wait, response)
