"""An incoming upload, turned into a stored dataset."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Literal, TypeVar, get_origin

from fastapi import Request
from pydantic import Field

from softassay.api.http.context import Services
from softassay.api.http.direct import parse
from softassay.datasets.receiving import Upload, received
from softassay.datasets.uploading import store_files
from softassay.errors import InvalidInputError
from softassay.schemas.datasets import Dataset
from softassay.tables.options import ReadOptions

_FILE = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "required": ["file"], "properties": {"file": {"type": "array", "items": _FILE}}}
UPLOAD_BODY = {
    "requestBody": {
        "required": True,
        "description": "CSV, TSV, xlsx, xls, Parquet or JSON, gzipped or not. Several files make one log.",
        "content": {"multipart/form-data": {"schema": _FORM}, "application/octet-stream": {"schema": _FILE}},
    }
}


class UploadOptions(ReadOptions, frozen=True, extra="forbid"):
    """How to read an upload. A misspelt option is refused, since ignoring it could misread the file."""

    name: str | None = Field(None, max_length=200, description="By default the file's name.")


class LaterOptions(UploadOptions, frozen=True):
    """How to read a dataset's files anew, or its next file. Options that are not given stay as they were."""

    reset: list[Literal[tuple(ReadOptions.model_fields)]] = Field(  # type: ignore[valid-type]
        [], description="Earlier options to forget."
    )


Options = TypeVar("Options", bound=UploadOptions)


def receive(request: Request) -> AbstractAsyncContextManager[Upload]:
    """Take in the body. The upload's files last until the `async with` block ends."""
    return received(request.headers.get("content-type", ""), request.stream())


def options_from(fields: Mapping[str, list[str]], query: Options) -> Options:
    """Return the options that form fields give, over those of the query."""
    kind = type(query)
    values: dict[str, Any] = query.model_dump()
    for name, given in fields.items():
        field = kind.model_fields.get(name)
        values[name] = given if field and get_origin(field.annotation) is list else given[-1]
    return parse(kind, values)


def reading(options: UploadOptions) -> ReadOptions:
    """Return the options that are about reading."""
    return options.over(ReadOptions())


async def store(app: Services, upload: Upload, options: UploadOptions) -> Dataset:
    """Read and store the upload's files in a child process."""
    return await app.children.run(store_files, app.settings, upload.files, reading(options), options.name)


def one_file(upload: Upload, query: ReadOptions) -> tuple[Path, ReadOptions]:
    """Return the only file of an upload that is not kept, and how the query and the form say to read it."""
    if len(upload.files) != 1:
        raise InvalidInputError("Send one file: as the body, or with curl as -F file=@data.csv.")
    asked = UploadOptions(**query.model_dump(include=set(ReadOptions.model_fields)))
    return upload.files[0][1], reading(options_from(upload.fields, asked))
