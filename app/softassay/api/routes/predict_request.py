"""The body of POST /predict. A large batch is decoded a piece at a time, without a dict for each row."""

import math
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, reduce
from operator import iadd
from types import GenericAlias
from typing import Any, Literal, Self

import msgspec
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, model_validator

from softassay.api.http.direct import parse
from softassay.api.http.fields import MAX_NUMBER
from softassay.api.http.long_lists import CutBody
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
_ROWS = msgspec.json.Decoder(list[msgspec.Raw])
# Any value, with a tag's as a float, so that the refusal of a misplaced one is pydantic's to word.
_ANY = msgspec.json.Decoder(dict[str, Value | list[Any] | dict[str, Any]] | list[Any] | int | Value)
_ROW = TypeAdapter(dict[str, Value])
# Gaps that are no JSON: the words that Python writes, and numbers past a float's range. Texts are skipped.
_GAPS = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity|-?\d[\d.eE+-]*+', re.DOTALL)


class Batch:
    """A request whose rows stay JSON text, in some `pieces`, until a piece is estimated."""

    def __init__(self, body: bytes, most_tags: int) -> None:
        self._body = CutBody(body.removeprefix(BOM_UTF8), "rows", most_tags)
        texts = _decoded(_FIELDS, self._body.rest)
        self._rows = texts.pop("rows") if bytes(texts.get("rows", b"")).startswith(b"[") else None
        fields = {name: _decoded(_ANY, text) for name, text in texts.items()}
        self.asked = parse(PredictRequest, fields if self._rows is None else fields | {"rows": []})
        self.pieces = self._body.pieces or 1

    def count(self, exact_above: int) -> int:
        """Return the number of rows. Where it cannot be above `exact_above`, it may be too high."""
        if self._rows is None:
            return 1
        if self._body.pieces and (most := self._body.most_items()) <= exact_above:
            return most
        return sum(len(self._texts(piece)) for piece in range(self.pieces))

    def values(self, reader: InputReader, piece: int) -> Matrix:
        """Return a model's inputs from a piece's rows."""
        if self._rows is None:
            return reader.read([self.asked.inputs or {}])
        return reader.read_cells(self.cells(reader.names, piece))

    def cells(self, columns: tuple[str, ...], piece: int) -> list[Value]:
        """Return these columns of a piece, row after row."""
        if self._rows is None:
            return list(map((self.asked.inputs or {}).get, columns))
        with suppress(ValueError, RequestValidationError):
            rows = _decoded(_rows_decoder(columns), self._text(piece))
            return reduce(iadd, map(msgspec.structs.astuple, rows), [])
        return [cell for row in self._whole_rows(piece) for cell in map(row.get, columns)]

    def _whole_rows(self, piece: int) -> Iterator[dict[str, Value]]:
        """Decode the rows with all their tags, so that a refusal can name the place."""
        for at, text in enumerate(self._texts(piece)):
            try:
                yield _ROW.validate_python(_decoded(_ANY, text))
            except ValidationError as error:
                place = at + sum(len(self._texts(each)) for each in range(piece))
                fault = error.errors(include_input=False)[0]
                raise RequestValidationError([{**fault, "loc": ("rows", place, *fault["loc"])}]) from None

    def _text(self, piece: int) -> bytes | msgspec.Raw:
        return self._body.piece(piece) if self._body.pieces else self._rows or b"[]"

    def _texts(self, piece: int) -> list[msgspec.Raw]:
        texts: list[msgspec.Raw] = _decoded(_ROWS, self._text(piece))
        return texts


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
def _rows_decoder(tags: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    """Decode just these tags, in their order. It raises ValueError for a name with a quote in it."""
    names = {f"tag{at}": tag for at, tag in enumerate(tags)}
    row = msgspec.defstruct("Row", [(name, Value, None) for name in names], rename=names, gc=False)
    return msgspec.json.Decoder(GenericAlias(list, row))
