"""Datasets: upload, align, extend, correct, look at and delete."""

import asyncio
import re
from collections.abc import AsyncIterator
from itertools import accumulate, pairwise
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Body, Header, Path, Query, Request, Response
from fastapi.responses import StreamingResponse

from softassay.api.http import uploads
from softassay.api.http.context import App, Paged, Services, Signed
from softassay.api.http.downloads import named
from softassay.api.http.examples import DEMO_ASSAYS, DEMO_DATASET, DEMO_LOG
from softassay.api.http.times import with_map_in_utc
from softassay.api.http.uploads import UPLOAD_BODY, LaterOptions, UploadOptions
from softassay.datasets import views
from softassay.datasets.aligning import store_aligned
from softassay.datasets.storing import retire
from softassay.datasets.uploading import correct, extend
from softassay.schemas.alignment import AlignRequest
from softassay.schemas.dataset_views import Rows, Series
from softassay.schemas.datasets import Dataset, DatasetName
from softassay.schemas.pages import Page
from softassay.store import datasets

router = APIRouter(prefix="/datasets", tags=["datasets"])

DatasetId = Annotated[str, Path(openapi_examples={"demo": {"value": DEMO_DATASET}})]
Options = Annotated[UploadOptions, Query()]
Later = Annotated[LaterOptions, Query()]

_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}
_MAY_UPLOAD = {"requestBody": UPLOAD_BODY["requestBody"] | {"required": False}}
_ALIGN = {"process": DEMO_LOG, "assays": DEMO_ASSAYS, "target": "dioxin", "start": "start", "end": "end"}


@router.post("", status_code=201, openapi_extra=UPLOAD_BODY)
async def upload_dataset(app: App, options: Options, request: Request, response: Response) -> Dataset:
    """Upload an export as it is. `notes` says what was decided, and the options correct it."""
    async with uploads.receive(request) as upload:
        return _created(
            response, await uploads.store(app, upload, uploads.options_from(upload.fields, options))
        )


@router.post("/align", status_code=201)
async def align_datasets(
    app: App, asked: Annotated[AlignRequest, Body(examples=[_ALIGN])], response: Response
) -> Dataset:
    """Make a training set: a row for each assay, with each tag's mean while it was sampled."""
    asked = with_map_in_utc(asked, app.settings.timezone)
    return _created(response, await app.children.run(store_aligned, app.settings, asked))


@router.get("")
def list_datasets(app: App, paging: Paged) -> Page[Dataset]:
    """List datasets, newest first."""
    with app.database.read() as connection:
        return datasets.listing(connection, paging)


@router.get("/{id}")
def get_dataset(app: App, id: DatasetId) -> Dataset:
    """Show a dataset's columns and notes."""
    with app.database.read() as connection:
        return datasets.get(connection, id)


@router.patch("/{id}")
def rename_dataset(
    app: App, id: DatasetId, asked: Annotated[DatasetName, Body(examples=[{"name": "Training set"}])]
) -> Dataset:
    """Give a dataset another name."""
    return datasets.rename(app.database, id, asked.name)


@router.delete("/{id}", status_code=204)
def delete_dataset(app: App, author: Signed, id: DatasetId) -> None:
    """Delete a dataset that no model version was fitted on."""
    datasets.delete(app.database, author, id)


@router.post("/{id}/rows", status_code=201, openapi_extra=UPLOAD_BODY)
async def extend_dataset(
    app: App, id: DatasetId, query: Later, request: Request, response: Response
) -> Dataset:
    """Make a new dataset from this one and more rows. This one and its models do not change."""
    await asyncio.to_thread(get_dataset, app, id)
    async with uploads.receive(request) as upload:
        options = uploads.options_from(upload.fields, query)
        asked = upload.files, uploads.reading(options), options.reset, options.name
        return _created(response, await app.children.run(extend, app.settings, id, *asked))


@router.post("/{id}/correct", status_code=201, openapi_extra=_MAY_UPLOAD)
async def correct_dataset(
    app: App, author: Signed, id: DatasetId, query: Later, request: Request, response: Response
) -> Dataset:
    """Read all of a dataset's files again with other options, and replace it. Send those not `kept`."""
    old = await asyncio.to_thread(get_dataset, app, id)
    async with uploads.receive(request) as upload:
        options = uploads.options_from(upload.fields, query)
        files = [(name, path) for name, path in upload.files if path.stat().st_size]
        asked = files, uploads.reading(options), options.reset, options.name
        corrected = await app.children.run(correct, app.settings, old, *asked)
    await asyncio.to_thread(retire, app.database, author, old)
    return _created(response, corrected)


@router.get("/{id}/rows", response_model=Rows, responses=_CSV)
async def list_rows(
    app: App, id: DatasetId, paging: Paged, accept: Annotated[str, Header(include_in_schema=False)] = ""
) -> Rows | Response:
    """Show a page of rows. `Accept: text/csv` downloads them all."""
    if "text/csv" in accept.lower():
        return await asyncio.to_thread(download_dataset, app, id)
    dataset = await asyncio.to_thread(get_dataset, app, id)
    return await app.children.run(views.rows, app.settings, dataset, paging.offset, paging.limit)


@router.get("/{id}/series")
async def get_series(
    app: App,
    id: DatasetId,
    column: Annotated[str, Query(openapi_examples={"demo": {"value": "stack_CO"}})],
    points: Annotated[int, Query(ge=4, le=20_000, description="The most points to return.")] = 2000,
) -> Series:
    """Give one column for a plot, thinned so that its peaks remain."""
    dataset = await asyncio.to_thread(get_dataset, app, id)
    return await app.children.run(views.series, app.settings, dataset, column, points)


@router.get("/{id}/csv", response_class=StreamingResponse, responses=_CSV)
def download_dataset(
    app: App,
    id: DatasetId,
    units: Annotated[bool, Query(description="Put the units in a second row.")] = False,
) -> Response:
    """Download every row as CSV."""
    with app.database.read() as connection:
        dataset = datasets.get(connection, id)
        sizes = datasets.part_sizes(connection, dataset)
    headers = named(
        re.sub(r"(?i)\.(csv|tsv|txt|xlsx?|json|parquet|gz|zip)\b|[\\/]", "", dataset.name) + ".csv"
    )
    return StreamingResponse(_csv(app, dataset, sizes, units), media_type="text/csv", headers=headers)


async def _csv(app: Services, dataset: Dataset, sizes: list[int], units: bool) -> AsyncIterator[bytes]:
    for start, stop in pairwise(accumulate(sizes, initial=0)):
        yield await app.children.run(views.csv_rows, app.settings, dataset, start, stop, units)


def _created(response: Response, dataset: Dataset) -> Dataset:
    response.headers["Location"] = quote(f"/datasets/{dataset.id}")
    return dataset
