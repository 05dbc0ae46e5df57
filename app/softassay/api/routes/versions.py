"""A model's versions, their λ tables and their held-out predictions."""

import asyncio
import csv
import io
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Header, Path, Query, Request, Response
from pydantic import BaseModel, Field

from softassay.api.http.context import Actor, App, Editor, Paged, Signed
from softassay.api.http.downloads import scratch_file
from softassay.api.http.examples import DEMO_DATASET
from softassay.api.http.fields import MAX_NUMBER, ModelName, NewName, VersionNumber
from softassay.feedback.held_out import HeldOutRow, held_out_rows
from softassay.schemas.audit import Author
from softassay.schemas.models import Imported, Version
from softassay.schemas.pages import Page, page_from
from softassay.serving.files.scoring import score_dataset
from softassay.signals.lines import LineName
from softassay.store import audit, models, versions
from softassay.tables.output.spreadsheet import as_text
from softassay.training import derive
from softassay_models.ensemble.tradeoff import LambdaRow, lambda_table
from softassay_models.validation.report import Validation

router = APIRouter(prefix="/models/{name}", tags=["versions"])

_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class LambdaTable(BaseModel, validate_by_name=True):
    """The candidate ensembles, scored for one λ."""

    tradeoff: float = Field(serialization_alias="lambda")
    rows: list[LambdaRow]


class AnotherLambda(BaseModel, extra="forbid"):
    """A stored version, and the λ with which to choose from its table."""

    source: int = Field(alias="from_version", ge=1, le=MAX_NUMBER, examples=[1])
    tradeoff: float = Field(alias="lambda", ge=0, le=1, examples=[0.9])
    reason: str | None = Field(None, max_length=2000, examples=[None])


class Scoring(BaseModel, extra="forbid"):
    """A dataset with the version's tags and its target."""

    dataset: str = Field(examples=[DEMO_DATASET])


def location(version: Version) -> str:
    """Return a version's path."""
    return quote(f"/models/{version.name}/versions/{version.version}")


@router.get("/versions")
def list_versions(app: App, name: ModelName, paging: Paged) -> Page[Version]:
    """List a model's versions, newest first."""
    with app.database.read() as connection:
        return versions.listing(connection, name, paging)


@router.post("/versions", status_code=201)
def choose_another_lambda(
    app: App, actor: Actor, name: ModelName, asked: AnotherLambda, response: Response
) -> Version:
    """Make a new version from another λ, without a refit. It serves only once it is promoted."""
    version = derive.with_lambda(
        app.database, Author(actor, asked.reason), name, asked.source, asked.tradeoff
    )
    response.headers["Location"] = location(version)
    return version


@router.get("/versions/{number}")
def get_version(app: App, name: ModelName, number: VersionNumber) -> Version:
    """Show a version: its inputs, members, validation and tag importance."""
    with app.database.read() as connection:
        return versions.get(connection, name, number)


@router.delete("/versions/{number}", status_code=204)
def delete_version(app: App, author: Editor, name: ModelName, number: VersionNumber) -> None:
    """Delete a version that is not in service."""
    with app.database.write(models.LOCK) as connection:
        audit.refuse_stale(connection, author, name)
        versions.delete(connection, author, name, number)
    app.sensors.refresh()


@router.get(
    "/versions/{number}/lambda-metrics",
    response_model=LambdaTable,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
)
def lambda_metrics(
    app: App,
    name: ModelName,
    number: VersionNumber,
    tradeoff: Annotated[
        float | None, Query(alias="lambda", ge=0, le=1, description="By default the version's own.")
    ] = None,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> LambdaTable | Response:
    """Score the candidate ensembles for any λ: 1 weighs error alone, 0 complexity alone."""
    with app.database.read() as connection:
        version = versions.finished(connection, name, number)
        candidates = versions.candidates(connection, version)
    tradeoff = (version.tradeoff or 0.0) if tradeoff is None else tradeoff
    table = LambdaTable(tradeoff=tradeoff, rows=lambda_table(candidates, tradeoff))
    return Response(_as_csv(table), media_type="text/csv") if "text/csv" in accept.lower() else table


@router.get("/versions/{number}/held-out")
def held_out(app: App, name: ModelName, number: VersionNumber, paging: Paged) -> Page[HeldOutRow]:
    """List each assay beside its estimate from a model that never saw it."""
    return page_from(held_out_rows(app.sensors.load(name, number).sensor), paging)


@router.post("/versions/{number}/score")
async def score(app: App, name: ModelName, number: VersionNumber, scoring: Scoring) -> Validation:
    """Score a version on another dataset. Rows that it was trained on would flatter it."""
    return await app.children.run(score_dataset, app.settings, name, number, scoring.dataset)


@router.get("/versions/{number}/export", response_class=Response, responses={200: {"content": _FILE}})
def export_version(app: App, name: ModelName, number: VersionNumber) -> Response:
    """Download a version as one file of JSON and arrays."""
    data = derive.export(app.database, name, number)
    disposition = f"attachment; filename*=UTF-8''{quote(name)}-v{number}.softassay"
    return Response(data, media_type="application/octet-stream", headers={"Content-Disposition": disposition})


@router.post("/import", status_code=201, openapi_extra={"requestBody": {"required": True, "content": _FILE}})
async def import_version(
    app: App,
    author: Signed,
    name: Annotated[NewName, Path()],
    request: Request,
    response: Response,
    reads_line: Annotated[LineName, Query(description="The line whose readings it is to take.")] = "",
    same_tags: Annotated[bool, Query(description="It is meant to read another model's tags.")] = False,
) -> Imported:
    """Add an exported version, sent as the raw body, to this model or a new one."""
    whose = reads_line if reads_line or same_tags else None
    with scratch_file() as (path, _), path.open("wb") as file:
        async for chunk in request.stream():
            await asyncio.to_thread(file.write, chunk)
        file.close()
        version = await app.children.run(derive.import_file, app.settings, author, name, path, whose)
    response.headers["Location"] = location(version)
    return version


def _as_csv(table: LambdaTable) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["lambda", "size", "rmse", "complexity", "xi", "selected", "members"])
    for row in table.rows:
        members = as_text("; ".join(member.name for member in row.members))
        selected = str(row.selected).lower()
        writer.writerow([table.tradeoff, row.size, row.rmse, row.complexity, row.xi, selected, members])
    return text.getvalue()
