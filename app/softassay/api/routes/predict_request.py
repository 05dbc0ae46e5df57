"""The body of POST /predict. A large batch is decoded a slice at a time, without a dict for each row."""

import math
import re
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any, Literal, Self

import msgspec
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, model_validator

from softassay.api.http.direct import parse
from softassay.api.http.fields import MAX_NUMBER
from softassay.signals.lines import LineName
from softassay.signals.values import InputReader, Value
from softassay_models.arrays import Matrix


class PredictRequest(BaseModel, extra="forbid"):
    """One set of tag values, or many."""

    model: str
    inputs: dict[str, Value] | None = Field(None, description="Values by tag name. Extra tags are ignored.")
    rows: list[dict[str, Value]] | None = Field(
        None, description="Many sets of values, in place of `inputs`."
    )
    line: LineName = Field("", description="For a model with lines. A row's own line column does as well.")
    version: int | None = Field(None, ge=1, le=MAX_NUMBER, description="By default the active version.")
    role: Literal["sample", "reading"] | None = Field(
        None,
        alias="as",
        description="`sample`: the inputs are like a training row, and nothing is stored. `reading`: store "
        "them as the tags' present values and answer with the live estimate. A model that was trained on "
        "window means needs one or the other.",
    )
    contributions: bool = Field(False, description="Also say how far each tag moves the estimate.")

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if (self.inputs is None) == (self.rows is None):
            raise ValueError("Send either `inputs` (one set of values) or `rows` (many)")
        if self.role == "reading" and (self.rows is not None or self.version is not None):
            raise ValueError("A reading takes `inputs` and no `version`; POST /readings stores many at once")
        return self


_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ROWS = msgspec.json.Decoder(list[msgspec.Raw] | None)
# Any value, with a tag's as a float, so that the refusal of a misplaced one is pydantic's to word.
_ANY = msgspec.json.Decoder(dict[str, Value | list[Any] | dict[str, Any]] | list[Any] | int | Value)
_ROW = TypeAdapter(dict[str, Value])
# Gaps that are no JSON: the words that Python writes, and numbers past a float's range. Texts are skipped.
_GAPS = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity|-?\d[\d.eE+-]*+', re.DOTALL)


class Batch:
    """A request with its `count` rows, which stay JSON text until a slice of them is estimated."""

    def __init__(self, body: bytes) -> None:
        texts = _decoded(_FIELDS, body.removeprefix(BOM_UTF8))
        self._rows = _decoded(_ROWS, texts.pop("rows")) if "rows" in texts else None
        fields = {name: _decoded(_ANY, text) for name, text in texts.items()}
        self.asked = parse(PredictRequest, fields | {"rows": self._rows and []})
        self.count = 1 if self._rows is None else len(self._rows)

    def values(self, reader: InputReader, part: slice) -> Matrix:
        """Return a model's inputs from some of the rows."""
        if self._rows is None:
            return reader.read([self.asked.inputs or {}])
        with suppress(ValueError, RecursionError):
            rows = map(msgspec.structs.astuple, map(_row_decoder(reader.names), self._rows[part]))
            return reader.read_cells(list(chain.from_iterable(rows)))
        return reader.read([_whole_row(self._rows[at], at) for at in range(self.count)[part]])

    def cells(self, part: slice, column: str) -> list[Value]:
        """Return one column of some of the rows."""
        if self._rows is None:
            return [(self.asked.inputs or {}).get(column)]
        return [_whole_row(self._rows[at], at).get(column) for at in range(self.count)[part]]


def _decoded(decoder: msgspec.json.Decoder[Any], text: bytes | msgspec.Raw) -> Any:
    with suppress(ValueError, RecursionError):
        return decoder.decode(text)
    try:
        return decoder.decode(_GAPS.sub(_gap_as_null, text))
    except (ValueError, RecursionError) as error:
        fault = {"type": "json_invalid", "loc": (), "ctx": {"error": str(error)}}
        raise RequestValidationError([fault]) from None


def _gap_as_null(found: re.Match[bytes]) -> bytes:
    return found[0] if found[1] or math.isfinite(float(found[0])) else b"null"


@lru_cache(32)
def _row_decoder(tags: tuple[str, ...]) -> Callable[[msgspec.Raw], Any]:
    """Decode just these tags, in their order. It raises ValueError for a name with a quote in it."""
    names = {f"tag{at}": tag for at, tag in enumerate(tags)}
    row = msgspec.defstruct("Row", [(name, Value, None) for name in names], rename=names, gc=False)
    return msgspec.json.Decoder(row).decode


def _whole_row(text: msgspec.Raw, at: int) -> dict[str, Value]:
    """Decode a row with all its tags, so that a refusal can name the place."""
    try:
        return _ROW.validate_python(_decoded(_ANY, text))
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        raise RequestValidationError([{**fault, "loc": ("rows", at, *fault["loc"])}]) from None
