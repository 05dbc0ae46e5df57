"""The Open Inference Protocol's messages, with tensors as JSON or by Triton's binary extension."""

import math
import struct
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
import orjson
from fastapi import Response
from pydantic import BaseModel, Field, NonNegativeInt, PrivateAttr

from softassay.api.http.direct import json_response, parse
from softassay.errors import InvalidInputError, TooLargeError
from softassay.signals.lines import LineName
from softassay.signals.values import Value

JSON_LENGTH = "Inference-Header-Content-Length"

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "FP32", "FP64", "BYTES",
]  # fmt: skip
_LENGTH = struct.Struct("<I")
# Parsing takes about 60 bytes a value, and 350 a field, before any check. A tag needs six fields.
_MOST_MARKS = {b",": (5_000_000, "values"), b"{": (100_000, "objects"), b'":': (100_000, "fields")}
_COUNTED_AT_ONCE = 2**17
T = TypeVar("T")
# The first wrong item ends the check. Reporting millions of them would take gigabytes.
Many = Annotated[list[T], Field(fail_fast=True)]


class TensorSpec(BaseModel):
    """A tensor's name, type and shape. -1 stands for the number of rows."""

    name: str
    datatype: Datatype
    shape: list[int]


class InputParameters(BaseModel):
    """Set where the tensor's data follows the JSON."""

    binary_data_size: NonNegativeInt | None = None


class InputTensor(BaseModel):
    """One tag's values, or a matrix of rows × tags. A null or NaN is a gap."""

    name: str
    datatype: Datatype
    shape: Many[Annotated[int, Field(ge=0, le=2**31)]] = Field(max_length=2)
    parameters: InputParameters | None = None
    data: Many[Value] | Many[Many[Value]] | None = None
    _binary: memoryview | None = PrivateAttr(None)

    def cells(self) -> list[Value]:
        """Return the values, row after row."""
        count = math.prod(self.shape)
        cells = self._from_json() if self._binary is None else self._from_binary(self._binary, count)
        if len(cells) != count:
            raise InvalidInputError(
                f"Input {self.name!r} has the shape {self.shape}, but its data is not {count:,} values of "
                f"{self.datatype} in that shape. Correct the one or the other."
            )
        return cells

    def _from_json(self) -> list[Value]:
        data: list[Any] = self.data or []
        if not data or not isinstance(data[0], list):
            return data
        if any([len(row)] != self.shape[1:] for row in data):
            raise InvalidInputError(
                f"Input {self.name!r} has a row that does not fit its shape {self.shape}."
            )
        return [cell for row in data for cell in row]

    def _from_binary(self, data: memoryview, count: int) -> list[Value]:
        try:
            if self.datatype == "BYTES":
                return list(_texts(data, count))
            kind = np.dtype(self.datatype.lower().replace("fp", "float")).newbyteorder("<")
            cells: list[Value] = np.frombuffer(data, kind).tolist()
        except (ValueError, struct.error):
            raise InvalidInputError(
                f"The binary data of input {self.name!r} is not {self.datatype} of the shape {self.shape}. "
                "Check its datatype, and that texts are UTF-8."
            ) from None
        return cells


class OutputParameters(BaseModel):
    """How an output is to be sent."""

    binary_data: bool | None = None


class RequestedOutput(BaseModel):
    """An output that the caller wants."""

    name: str
    parameters: OutputParameters | None = None


class RequestParameters(BaseModel):
    """Parameters that other servers take are ignored."""

    role: Literal["sample", "reading"] | None = Field(None, alias="as", description="As in POST /predict.")
    tags: Many[str] | str | None = Field(
        None, description="The tag in each column of a matrix: a list, or one text with commas between."
    )
    line: LineName = ""
    binary_data_output: bool = False


class InferenceRequest(BaseModel):
    """One tensor for each tag, named after it, or one matrix."""

    id: str | None = None
    parameters: RequestParameters | None = None
    inputs: Many[InputTensor]
    outputs: Many[RequestedOutput] | None = Field(None, description="By default all.")


class OutputTensor(TensorSpec):
    """A value that is absent is null here, and NaN in binary data."""

    data: list[float | str | None]


class InferenceResponse(BaseModel):
    """One estimate for each row."""

    model_name: str
    model_version: str
    id: str | None = None
    outputs: list[OutputTensor]


def read_request(body: bytes, headers: Mapping[str, str]) -> InferenceRequest:
    """Parse a request, and hand each binary tensor its bytes."""
    if headers.get("content-encoding", "identity") != "identity":
        raise InvalidInputError("Compressed requests are not supported. Send the body as it is.")
    length = headers.get(JSON_LENGTH, str(len(body)))
    if not (length.isdecimal() and len(length) < 12 and (end := int(length)) <= len(body)):
        raise InvalidInputError(f"{JSON_LENGTH} must be the length of the JSON that begins the body.")
    _check_size(body, end)
    request, view = parse(InferenceRequest, body[:end]), memoryview(body)
    for tensor in request.inputs:
        if tensor.parameters and (size := tensor.parameters.binary_data_size) is not None:
            tensor._binary, end = view[end : end + size], end + size
    if end != len(body):
        raise InvalidInputError(
            f"The JSON and each input's `binary_data_size` add up to {end:,} bytes, but the body has "
            f"{len(body):,}. Correct those sizes or {JSON_LENGTH}."
        )
    return request


def _check_size(body: bytes, end: int) -> None:
    """Count a part at a time, so that polls get in between. A shorter body cannot hold too much."""
    counts = Counter[bytes]()
    for start in range(0, end if end > _COUNTED_AT_ONCE else 0, _COUNTED_AT_ONCE):
        for mark, (most, what) in _MOST_MARKS.items():
            if body.find(mark[:1], start, stop := min(start + _COUNTED_AT_ONCE, end)) >= 0:
                counts[mark] += body.count(mark, start, stop)
            if counts[mark] > most:
                raise TooLargeError(
                    f"The JSON holds more than {most:,} {what}. Send fewer, or binary tensors."
                )


def respond(
    request: InferenceRequest, model: str, version: int, outputs: Sequence[tuple[TensorSpec, Sequence[Any]]]
) -> Response:
    """Send those of `outputs` that were asked for, each in the form that was asked for."""
    offered = {spec.name: (spec, cells) for spec, cells in outputs}
    wanted = {each.name: each.parameters for each in request.outputs or ()} or dict.fromkeys(offered)
    if unknown := wanted.keys() - offered.keys():
        raise InvalidInputError(f"There is no output {min(unknown)[:100]!r}. Ask for {', '.join(offered)}.")
    tensors, blobs = [], []
    for name, asked in wanted.items():
        spec, cells = offered[name]
        tensor: dict[str, object] = {
            "name": name,
            "datatype": spec.datatype,
            "shape": [len(cells) // math.prod(spec.shape[1:]), *spec.shape[1:]],
        }
        by_default = request.parameters and request.parameters.binary_data_output
        if by_default if asked is None or asked.binary_data is None else asked.binary_data:
            blobs.append(_as_binary(spec, cells))
            tensors.append(tensor | {"parameters": {"binary_data_size": len(blobs[-1])}})
        else:
            tensors.append(tensor | {"data": cells})
    echo = {} if request.id is None else {"id": request.id}
    message = {"model_name": model, "model_version": str(version), **echo, "outputs": tensors}
    if not blobs:
        return json_response(message)
    head = orjson.dumps(message)
    return Response(b"".join([head, *blobs]), 200, {JSON_LENGTH: str(len(head))}, "application/octet-stream")


def _texts(data: memoryview, count: int) -> Iterator[str]:
    at = 0
    for _ in range(count):
        (size,), at = _LENGTH.unpack_from(data, at), at + _LENGTH.size
        yield str(data[at : at + size], "utf-8")
        at += size
    if at != len(data):
        raise ValueError


def _as_binary(spec: TensorSpec, cells: Sequence[Any]) -> bytes:
    if spec.datatype == "BYTES":
        return b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, cells))
    return np.array(cells, "<f8").tobytes()
