"""A model's ledger: its assays, and the periods that are excluded."""

import asyncio
from datetime import datetime
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Body, Depends, Path, Query, Response
from pydantic import BaseModel, Field, FiniteFloat, StrictFloat, StringConstraints, model_validator

from softassay.api.http.context import Actor, App, Editor, Paged
from softassay.api.http.examples import DEMO_ASSAYS
from softassay.api.http.fields import MAX_NUMBER, Line, ModelName
from softassay.api.http.times import past_instant, period
from softassay.feedback import amending, basis, entering, ledger
from softassay.feedback.posted_sheet import PostedSheet, add_sheet
from softassay.samples.long_assays import LONGEST_SHORT
from softassay.schemas.assays import Assay, AssayId, Exclusion, FromLog, SheetReceipt
from softassay.schemas.audit import Author
from softassay.schemas.pages import Page, page_from
from softassay.signals.durations import moment
from softassay.signals.lines import LineName
from softassay.signals.values import Value
from softassay.store import assays, models
from softassay.tables.options import Scheme

router = APIRouter(prefix="/models/{name}", tags=["assays"])

_PERIOD = {"start": "2025-03-01T08:00:00Z", "end": "2025-03-01T14:00:00Z"}
_RESULT = "A number, a bound such as `<0.002` or `>0.5`, or a classifier's label."


async def _assay_id(
    id: Annotated[str, Path(max_length=40, openapi_examples={"first": {"value": "1"}})],
) -> AssayId:
    return int(id) if id.isascii() and id.isdigit() and int(id) <= MAX_NUMBER else id


Named = Annotated[AssayId, Depends(_assay_id)]


class NewAssay(FromLog, frozen=True, extra="forbid"):
    """A lab result. For a spot sample, `start` equals `end`."""

    start: datetime
    end: datetime
    value: StrictFloat | str = Field(description=_RESULT)
    line: LineName = Field("", description="For a model with lines, which one was sampled.")
    inputs: dict[str, Value] | None = Field(
        None, description="The tags' means during sampling. By default they come from the stored readings."
    )
    unit: str | None = Field(None, max_length=100, description="fg, pg, ng and µg are converted.")
    teq: Scheme | None = Field(None, description="The TEQ scheme. Another than the model's is refused.")
    oxygen_reference: FiniteFloat | None = Field(None, description="Likewise the reference O₂, in %.")
    confirmed: bool = Field(False, description="The result has been checked, and is never held.")
    reason: str | None = Field(None, max_length=2000)


class Amendment(BaseModel, extra="forbid"):
    """Another result for an assay, another status, or both."""

    value: StrictFloat | str | None = Field(None, description=_RESULT)
    status: Literal["accepted", "excluded"] | None = Field(
        None, description="`accepted` confirms a held assay, or restores an excluded one."
    )
    confirmed: bool = Field(False, description="The new result has been checked, and is never held.")
    reason: str | None = Field(None, max_length=2000, description="An exclusion needs one.")

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.value is None and self.status is None:
            raise ValueError("Give a `value`, a `status`, or both")
        return self


class NewExclusion(BaseModel, extra="forbid"):
    """A period whose assays are not to count."""

    start: datetime
    end: datetime
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
    line: LineName = Field("", description="By default every line.")


@router.post("/assays", status_code=201, responses={200: {"model": Assay, "description": "Already stored"}})
async def add_assay(
    app: App,
    actor: Actor,
    name: ModelName,
    asked: Annotated[NewAssay, Body(examples=[_PERIOD | {"value": 0.043}])],
    response: Response,
    line: Line = "",
) -> Assay:
    """Store a lab result, and show it beside what was published while it was sampled."""
    served, zone = (await app.sensors.get(name)).on(asked.line or line, live=True), app.settings.timezone
    start, end = past_instant(asked.start, zone, "start"), past_instant(asked.end, zone, "end")
    stated = asked.model_dump(include={"unit", "teq", "oxygen_reference"}, exclude_none=True)
    factor = basis.factor_to(served.version, served.version.quantity.model_copy(update=stated))
    report = entering.LabReport(
        start,
        end,
        basis.scaled_result(asked.value, factor),
        asked.inputs,
        asked.confirmed,
        asked.log,
        asked.clock,
    )
    await asyncio.to_thread(app.live.flush)
    author, number = Author(actor, asked.reason), served.version.version
    if asked.inputs is None or end - start > LONGEST_SHORT:  # then days of readings are gone through
        assay, is_new = await app.children.run(
            entering.add_apart, app.settings, author, name, number, served.line, report
        )
    else:
        assay, is_new = await asyncio.to_thread(entering.add, app.database, author, served, report)
    await asyncio.to_thread(app.live.verdicts.refresh)
    response.status_code = 201 if is_new else 200
    return assay


@router.post("/assays/sheet")
async def add_assay_sheet(
    app: App,
    actor: Actor,
    name: ModelName,
    asked: Annotated[PostedSheet, Body(examples=[{"dataset": DEMO_ASSAYS}])],
) -> SheetReceipt:
    """Enter every result of an uploaded sheet. One that differs from the ledger's corrects it."""
    number = (await app.sensors.get(name)).version.version
    await asyncio.to_thread(app.live.flush)
    receipt = await app.children.run(
        add_sheet, app.settings, Author(actor, asked.reason), name, number, asked
    )
    await asyncio.to_thread(app.live.verdicts.refresh)
    return receipt


@router.get("/assays", response_model=Page[Assay])
def list_assays(
    app: App,
    name: ModelName,
    paging: Paged,
    status: Literal["accepted", "held", "excluded"] | None = None,
    posted: Annotated[
        bool | None, Query(description="True leaves out the first sheet, false all else.")
    ] = None,
    line: Annotated[LineName, Query(description="By default every line.")] = "",
) -> object:
    """List all of a model's assays, those of its first sheet too, the latest sampled first."""
    return ledger.listing(app.database, name, paging, status, posted, line)


@router.patch("/assays/{id}")
def amend_assay(
    app: App,
    author: Editor,
    name: ModelName,
    assay: Named,
    asked: Annotated[Amendment, Body(examples=[{"value": 0.034, "reason": "Revised by the lab"}])],
) -> Assay:
    """Correct, confirm, exclude or restore an assay."""
    author = author.because(asked.reason)
    entry = amending.amend(app.database, author, name, assay, asked.value, asked.status, asked.confirmed)
    app.live.verdicts.refresh()
    return entry


@router.delete("/assays/{id}", status_code=204)
def delete_assay(app: App, author: Editor, name: ModelName, assay: Named) -> None:
    """Withdraw a posted assay, and take back its part in the bias."""
    amending.remove(app.database, author, name, assay)
    app.live.verdicts.refresh()


@router.post("/exclusions", status_code=201)
def exclude_period(
    app: App,
    actor: Actor,
    name: ModelName,
    asked: Annotated[NewExclusion, Body(examples=[_PERIOD | {"reason": "The sampling train leaked"}])],
) -> Exclusion:
    """Exclude every assay whose sampling overlaps a period, also those that come later."""
    start, end = map(moment, period(asked.start, asked.end, app.settings.timezone, 0))
    excluded = Exclusion(start=start, end=end, reason=asked.reason, line=asked.line)
    excluded = amending.exclude_period(app.database, Author(actor, asked.reason), name, excluded)
    app.live.verdicts.refresh()
    return excluded


@router.get("/exclusions")
def list_exclusions(app: App, name: ModelName, paging: Paged) -> Page[Exclusion]:
    """List the excluded periods, the earliest first."""
    with app.database.read() as connection:
        models.get(connection, name)
        return page_from(assays.excluded_periods(connection, name), paging)


@router.delete("/exclusions/{id}", status_code=204)
def restore_period(
    app: App, author: Editor, name: ModelName, id: Annotated[int, Path(ge=1, le=MAX_NUMBER)]
) -> None:
    """Let the assays of an excluded period count again."""
    amending.restore_period(app.database, author, name, id)
    app.live.verdicts.refresh()
