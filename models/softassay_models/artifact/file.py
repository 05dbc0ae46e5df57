"""A sensor as bytes: versioned JSON and raw arrays, with nothing in them that can run.

magic (16) · format (u32) · manifest length (u64) · manifest (JSON) · arrays · SHA-256 of all that (32)
"""

import hashlib
import json
import math
import struct
from typing import Any, Literal

import numpy as np
from pydantic_core import from_json

from softassay_models.amlsen.learned.pool import LearnedPool
from softassay_models.amlsen.paper.pool import PaperPool
from softassay_models.artifact import codec
from softassay_models.artifact.upgrades import FORMAT, upgrade
from softassay_models.ensemble.pool import Pool
from softassay_models.errors import ArtifactError
from softassay_models.pls_ols.pool import NetworkPool
from softassay_models.sensor.fitted import Sensor

MAX_BYTES = 2**29
POOLS: tuple[type, ...] = (PaperPool, LearnedPool, NetworkPool)

_MAGIC = b"softassay-model\n"
_HEADER = struct.Struct("<16sIQ")
_DIGEST_BYTES = 32
_MAX_MANIFEST_BYTES = 2**25
_ELEMENT_TYPES = ("<f8", "<f4", "<i8", "<i4", "|b1")


def dumps(sensor: Sensor) -> bytes:
    """Return the sensor's file. The same sensor always gives the same bytes."""
    places: dict[tuple[str, tuple[int, ...], str, bytes], int] = {}

    def place(array: codec.Array) -> int:
        """Equal arrays are stored once, as a small table's rows are both a pool's centres and the probes."""
        # The memory order is kept because it decides the order of BLAS's sums, and so the last digits.
        steps = [abs(step) for step in array.squeeze().strides]
        order: Literal["C", "F"] = "F" if array.size > 1 and steps[0] < steps[-1] else "C"
        stored = array.astype(array.dtype.newbyteorder("<"), copy=False)
        return places.setdefault((stored.dtype.str, array.shape, order, stored.tobytes(order)), len(places))

    tree = codec.encode(sensor, place)
    entries = [{"type": kind, "shape": shape, "order": order} for kind, shape, order, _ in places]
    contents = [content for *_, content in places]
    manifest = json.dumps({"arrays": entries, "sensor": tree}, separators=(",", ":")).encode()
    body = b"".join([_HEADER.pack(_MAGIC, FORMAT, len(manifest)), manifest, *contents])
    _check_size(len(body) + _DIGEST_BYTES, len(manifest))
    return body + hashlib.sha256(body).digest()


def loads(data: bytes) -> Sensor:
    """Return the sensor, once it has reproduced its check values."""
    version, manifest, contents = _unwrap(data)
    try:
        described = from_json(manifest)
        arrays = _arrays(described["arrays"], contents)
        upgrade(described["sensor"], version)
        sensor: Sensor = codec.decode(described["sensor"], Sensor, arrays, {Pool: POOLS})
        with np.errstate(all="ignore"):
            reproduced = sensor.reproduces_checks()
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError, MemoryError) as error:
        raise ArtifactError(
            f"This model file does not hold a model that this release can read ({error}). "
            "Export it again, or fit the model again."
        ) from error
    if not reproduced:
        raise ArtifactError(
            "This model does not reproduce the check values that were stored with it, so its estimates "
            "cannot be trusted here. Fit the model again with this release."
        )
    return sensor


def _unwrap(data: bytes) -> tuple[int, bytes, memoryview]:
    if not data.startswith(_MAGIC):
        raise ArtifactError("This is not a softassay model file.")
    damaged = ArtifactError(
        "This model file is damaged or incomplete: its checksum does not match. Copy or export it again."
    )
    if len(data) < _HEADER.size + _DIGEST_BYTES:
        raise damaged
    _check_size(len(data))
    body = memoryview(data)[:-_DIGEST_BYTES]
    if hashlib.sha256(body).digest() != data[-_DIGEST_BYTES:]:
        raise damaged
    _, version, length = _HEADER.unpack_from(data)
    if not 1 <= version <= FORMAT:
        raise ArtifactError(
            f"This model file has format {version}, and this release reads 1 to {FORMAT}. Upgrade softassay."
        )
    _check_size(len(data), length)
    end = _HEADER.size + length
    return version, bytes(body[_HEADER.size : end]), body[end:]


def _check_size(total: int, manifest: int = 0) -> None:
    if total > MAX_BYTES or manifest > _MAX_MANIFEST_BYTES:
        raise ArtifactError(
            f"This model is too large: a model file may hold {MAX_BYTES >> 20} MiB, of which "
            f"{_MAX_MANIFEST_BYTES >> 20} MiB of JSON. Fit it on fewer rows, tags or categories."
        )


def _arrays(entries: list[dict[str, Any]], contents: memoryview) -> list[codec.Array]:
    """Cut the arrays out end to end, so that together they are no larger than the file."""
    arrays, start = [], 0
    for entry in entries:
        shape = entry["shape"]
        if entry["type"] not in _ELEMENT_TYPES or len(shape) > 8 or not all(type(n) is int for n in shape):
            raise ValueError("an array has an unknown element type or shape")
        element = np.dtype(entry["type"])
        end = start + math.prod(shape) * element.itemsize
        if min(shape, default=0) < 0 or max(end, *shape, 0) > len(contents):
            raise ValueError("an array reaches past the end of the file")
        flat = np.frombuffer(contents[start:end], element).astype(element.newbyteorder("="))
        arrays.append(flat.reshape(shape, order=entry["order"]))
        start = end
    return arrays
