"""The body of POST /predict. A large batch is decoded a slice at a time, without a dict for each row."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, Literal, Self

import msgspec
from pydantic import BaseModel, Field, model_validator

from softassay.api.http.direct import MOST_INLINE_BYTES, parse
from softassay.api.http.fields import MAX_NUMBER
from softassay.signals.values import InputReader, Value
from softassay_models.arrays import Matrix

_MOST_TABLE_TAGS = 5000


class PredictRequest(BaseModel, extra="forbid"):
    """One set of tag values, or many."""

    model: str
    inputs: dict[str, Value] | None = Field(None, description="Values by tag name. Extra tags are ignored.")
    rows: list[dict[str, Value]] | None = Field(
        None, description="Many sets of values, in place of `inputs`."
    )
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


_OTHER_FIELDS = [field.alias or name for name, field in PredictRequest.model_fields.items() if name != "rows"]
_Split: Any = msgspec.defstruct(
    "Split",
    [("rows", list[msgspec.Raw]), *((name, msgspec.Raw, msgspec.UNSET) for name in _OTHER_FIELDS)],
    forbid_unknown_fields=True,
)
_REFUSALS = (msgspec.DecodeError, ValueError, RecursionError)


class Batch:
    """A request with its `count` rows.

    msgspec takes strict JSON whose rows keep to the first row's tags, at twice the speed. Whatever it
    refuses, such as a NaN, pydantic reads, or refuses in words.
    """

    def __init__(self, body: bytes) -> None:
        self._body = body
        self._texts: list[msgspec.Raw] = []
        rest = body
        if len(body) > MOST_INLINE_BYTES:
            with suppress(*_REFUSALS, IndexError):
                split = msgspec.json.decode(body, type=_Split)
                self._tags = tuple(msgspec.json.decode(split.rows[0], type=dict[str, Value]))
                if 0 < len(self._tags) <= _MOST_TABLE_TAGS:
                    self._decode = _row_decoder(self._tags).decode
                    self._texts, split.rows = split.rows, []
                    rest = msgspec.json.encode(split)
        self.asked = asked = parse(PredictRequest, rest)
        self.count = 1 if asked.rows is None else len(self._texts or asked.rows)

    def values(self, reader: InputReader, part: slice) -> Matrix:
        """Return a model's inputs from some of the rows."""
        if self._texts and "_rows" not in vars(self):
            with suppress(*_REFUSALS):
                rows = map(msgspec.structs.astuple, map(self._decode, self._texts[part]))
                return reader.read_table(self._tags, list(chain.from_iterable(rows)))
        return reader.read(self._rows[part])

    @cached_property
    def _rows(self) -> Sequence[dict[str, Value]]:
        asked = parse(PredictRequest, self._body) if self._texts else self.asked
        return [asked.inputs or {}] if asked.rows is None else asked.rows


@lru_cache(8)
def _row_decoder(tags: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    names = {f"tag{at}": tag for at, tag in enumerate(tags)}
    fields = [(name, Value, None) for name in names]
    return msgspec.json.Decoder(
        msgspec.defstruct("Row", fields, rename=names, forbid_unknown_fields=True, gc=False)
    )
