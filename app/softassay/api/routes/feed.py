"""POST /readings/file."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from softassay.api.http import uploads
from softassay.api.http.context import App
from softassay.schemas.history import Fed
from softassay.serving.files.feeding import Export, store_export
from softassay.signals.lines import LineName
from softassay.tables.options import ReadOptions

router = APIRouter(tags=["estimates"])


class ExportQuery(ReadOptions, frozen=True, extra="forbid"):
    """How to read a historian's export, and which line it is of."""

    clock: str | None = Field(None, description="The time column, if there are several.")
    line: LineName = Field("", description="The line of all its rows.")
    line_column: str | None = Field(
        None, description="The column that names each row's line. By default that of a model in service."
    )


@router.post("/readings/file", status_code=201, openapi_extra=uploads.UPLOAD_BODY)
async def feed_file(app: App, asked: Annotated[ExportQuery, Query()], request: Request) -> Fed:
    """Store a process log's rows as readings. The file is read like an upload, and checked first."""
    async with uploads.receive(request) as upload:
        source, options = uploads.one_file(upload, asked)
        export = Export(source, options, asked.clock, asked.line, asked.line_column)
        return await app.children.run(store_export, app.settings, export)
