"""POST /models: start a fit, from JSON or from a form with the file in it."""

import asyncio
import re
from collections.abc import Collection, Mapping
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from pydantic import Field

from softassay.api.http import uploads
from softassay.api.http.context import App, Services, Signed
from softassay.api.http.direct import json_body, parse
from softassay.api.http.examples import DEMO_DATASET, DEMO_MODEL
from softassay.api.http.fields import NewName, Wait
from softassay.api.http.gate import small_json
from softassay.api.routes.jobs import wait_for_job
from softassay.api.routes.versions import location
from softassay.errors import InvalidInputError, SoftassayError
from softassay.schemas.audit import Author
from softassay.schemas.models import UPKEEP, Recipe, Upkeep, Version
from softassay.store import datasets, versions
from softassay.tables.options import ReadOptions
from softassay_models.errors import FitError

router = APIRouter(tags=["models"])

_LISTS = ("features", "exclude")
_NOT_YET_STORED = "file"


class FitRequest(Recipe, frozen=True, extra="forbid"):
    """What to fit, and on which rows."""

    name: NewName | None = Field(
        None, description="By default the target's, in lower case. A name in use gets a new version."
    )
    dataset: str = Field(description="The id of an uploaded or aligned dataset.")
    upkeep: Upkeep | None = Field(None, description=f"A new model has `fixed`. {UPKEEP}")

    @property
    def recipe(self) -> Recipe:
        """The part that the version keeps."""
        return Recipe(**self.model_dump(include=set(Recipe.model_fields)))


def _request_body() -> dict[str, Any]:
    example = {"name": DEMO_MODEL, "dataset": DEMO_DATASET, "target": "dioxin", "limit": 0.1}
    body = json_body(FitRequest, amlsen_lssvm=example, pls_ols=example | {"method": "pls-ols"})
    text = {"type": "string", "example": ""}
    fields = {name: text for name in FitRequest.model_fields if name != "dataset"}
    form = {
        "type": "object",
        "required": ["file", "target"],
        "properties": {"file": {"type": "string", "format": "binary"}, **fields},
    }
    body["requestBody"]["content"]["multipart/form-data"] = {"schema": form}
    return body


ACCEPTED: dict[int | str, dict[str, Any]] = {201: {"model": Version, "description": "Fitted within `wait`."}}


@router.post("/models", status_code=202, responses=ACCEPTED, openapi_extra=_request_body())
async def fit_model(
    app: App, author: Signed, request: Request, response: Response, wait: Wait = 0
) -> Version:
    """Fit a new version in the background. A form takes `file` in place of `dataset`, and upload options."""
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        version = await _submit_form(app, author, request)
    else:
        receive = small_json(request.receive, dict(request.scope["headers"]), app.settings)
        asked = parse(FitRequest, await Request(request.scope, receive).body())
        version = await asyncio.to_thread(_submit, app, author, asked)
    return await follow(app, version, wait, response)


async def follow(app: Services, version: Version, wait: float, response: Response) -> Version:
    """Wait up to `wait` seconds for a fit, and return its version as it then stands."""

    def reread() -> Version:
        with app.database.read() as connection:
            return versions.get(connection, version.name, version.version)

    what = f"The fit of version {version.version} of {version.name!r}"
    await wait_for_job(app, version.job, wait, response, what, location(version))
    return await asyncio.to_thread(reread) if wait else version


def _submit(app: Services, author: Author, asked: FitRequest) -> Version:
    name = asked.name or re.sub(r"\W+", "_", asked.target.lower())[:64].strip("_") or "model"
    return app.fits.submit(author, name, asked.dataset, asked.recipe, asked.upkeep)


async def _submit_form(app: Services, author: Author, request: Request) -> Version:
    async with uploads.receive(request) as upload:
        fields = upload.fields
        if "dataset" in fields and not upload.files:
            return await asyncio.to_thread(_submit_fields, app, author, fields)
        if "dataset" in fields:
            raise InvalidInputError("The form has both `file` and `dataset`. Send one of them.")
        # Reading options may come in the query, as they do for POST /datasets.
        given = {name: request.query_params.getlist(name) for name in request.query_params} | fields
        reading = {name: values for name, values in given.items() if name in ReadOptions.model_fields}
        fields = {name: values for name, values in fields.items() if name not in reading}
        _from_form(fields | {"dataset": [_NOT_YET_STORED]}, columns=())
        dataset = await uploads.store(app, upload, uploads.options_from(reading, uploads.UploadOptions()))
    try:
        return await asyncio.to_thread(_submit_fields, app, author, fields | {"dataset": [dataset.id]})
    except (SoftassayError, FitError):
        await asyncio.to_thread(datasets.delete, app.database, None, dataset.id)
        raise


def _submit_fields(app: Services, author: Author, fields: Mapping[str, list[str]]) -> Version:
    with app.database.read() as connection:
        columns = {column.name for column in datasets.get(connection, fields["dataset"][-1]).columns}
    return _submit(app, author, _from_form(fields, columns))


def _from_form(fields: Mapping[str, list[str]], columns: Collection[str]) -> FitRequest:
    values: dict[str, Any] = {name: given[-1] for name, given in fields.items()}
    for name in fields.keys() & _LISTS:
        values[name] = [each for text in fields[name] for each in _names(name, text, columns)]
    if "options" in values:
        values["options"] = _json("options", values["options"])
    return parse(FitRequest, values)


def _names(field: str, text: str, columns: Collection[str]) -> Any:
    """A form names columns by repeating the field, with commas between them, or as a JSON list."""
    if text in columns:
        return [text]
    return _json(field, text) if text.startswith('["') else [each.strip() for each in text.split(",")]


def _json(field: str, text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InvalidInputError(f"The form's `{field}` is not valid JSON: {error}.") from None
