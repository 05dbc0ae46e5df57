"""The Open Inference Protocol, which KServe's and Triton's clients speak."""

import asyncio
from collections.abc import Sequence
from functools import partial, reduce
from importlib.metadata import version as package_version
from operator import attrgetter, iadd
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, JsonValue

from softassay.api.http.context import App, Services
from softassay.api.http.direct import json_body, parsed
from softassay.api.http.examples import DEMO_INPUTS
from softassay.api.http.fields import ModelName, VersionNumber
from softassay.api.routes import health
from softassay.api.v2.tensor_layout import TensorLayout
from softassay.api.v2.tensors import (
    InferenceRequest,
    InferenceResponse,
    RequestParameters,
    TensorSpec,
    read_request,
    respond,
)
from softassay.errors import InvalidInputError, TooLargeError
from softassay.serving.entry import in_threads, slices
from softassay.serving.estimate import Estimates
from softassay.serving.served import Served
from softassay.signals.values import Value

router = APIRouter(prefix="/v2", tags=["open inference protocol"])

_MOST_INLINE_ROWS = 32
_SAMPLE = {
    "parameters": {"as": "sample"},
    "inputs": [
        {"name": tag, "datatype": "FP64", "shape": [1], "data": [value]} for tag, value in DEMO_INPUTS.items()
    ],
}
_LIVE = {"parameters": {"as": "reading"}, "inputs": []}


class ServerMetadata(BaseModel):
    """What answers here."""

    name: str = "softassay"
    version: str = package_version("softassay")
    extensions: list[str] = ["binary_tensor_data"]


class Liveness(BaseModel):
    """The process is alive."""

    live: bool = True


class Readiness(Liveness):
    """The protocol's text names this `live`, and KServe's client reads `ready`."""

    ready: bool = True


class ModelReadiness(BaseModel):
    """A model that is not ready answers with an error."""

    name: str
    ready: bool = True


class ModelMetadata(BaseModel):
    """One version's tensors. `parameters` has its unit, limit, labels and window."""

    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorSpec]
    outputs: list[TensorSpec]
    parameters: dict[str, JsonValue]


@router.get("")
async def v2_server_metadata() -> ServerMetadata:
    """Name the server and its extensions."""
    return ServerMetadata()


@router.get("/health/live")
async def v2_live() -> Liveness:
    """Answers whenever the process is alive."""
    return Liveness()


@router.get("/health/ready")
async def v2_ready(app: App) -> Readiness:
    """Answers 200 when /ready does."""
    await health.ready(app)
    return Readiness()


@router.get("/models/{name}")
async def v2_model_metadata(app: App, name: ModelName) -> ModelMetadata:
    """Describe the active version's tensors."""
    return _metadata(await app.sensors.get(name))


@router.get("/models/{name}/versions/{number}")
async def v2_version_metadata(app: App, name: ModelName, number: VersionNumber) -> ModelMetadata:
    """Describe one version's tensors."""
    return _metadata(await app.sensors.get(name, number))


@router.get("/models/{name}/ready")
async def v2_model_ready(app: App, name: ModelName) -> ModelReadiness:
    """Answers 200 when the model has a version in service."""
    await app.sensors.get(name)
    return ModelReadiness(name=name)


@router.get("/models/{name}/versions/{number}/ready")
async def v2_version_ready(app: App, name: ModelName, number: VersionNumber) -> ModelReadiness:
    """Answers 200 when this version can estimate."""
    await app.sensors.get(name, number)
    return ModelReadiness(name=name)


@router.post(
    "/models/{name}/infer",
    response_model=InferenceResponse,
    openapi_extra=json_body(InferenceRequest, one_sample=_SAMPLE, the_live_estimate=_LIVE),
)
async def v2_infer(app: App, name: ModelName, request: Request) -> Response:
    """Estimate with the active version. Read the `quality` output with every `value`."""
    return await _infer(app, name, None, request)


@router.post(
    "/models/{name}/versions/{number}/infer",
    response_model=InferenceResponse,
    openapi_extra=json_body(InferenceRequest, one_sample=_SAMPLE),
)
async def v2_version_infer(app: App, name: ModelName, number: VersionNumber, request: Request) -> Response:
    """Estimate with one version."""
    return await _infer(app, name, number, request)


async def _infer(app: Services, name: str, number: int | None, request: Request) -> Response:
    asked = await parsed(request, lambda body: read_request(body, request.headers))
    served, parameters = await app.sensors.get(name, number), asked.parameters or RequestParameters()
    layout = TensorLayout(asked.inputs, served, parameters.tags, pinned=number is not None)
    if len(layout.tags) > app.settings.max_columns:
        raise TooLargeError(
            f"A request holds at most {app.settings.max_columns:,} tags. Send the model's own."
        )
    app.estimating.check_samples(served, layout.count, parameters.role)

    def answer(served: Served, parts: list[Estimates]) -> Response:
        return respond(asked, name, served.version.version, _outputs(served, parts))

    def estimate(cells: list[Value], part: slice) -> Estimates:
        width = len(layout.tags)
        some = cells[part.start * width : part.stop * width]

        def column(name: str) -> list[Value]:
            return some[layout.tags.index(name) :: width] if name in layout.tags else [None] * len(values)

        values = served.reader.read_table(layout.tags, some)
        return app.estimating.of_lines(served, values, parameters.line, column, explain=False)

    if parameters.role != "reading":
        if not asked.inputs:
            raise InvalidInputError(
                '`inputs` is empty. For the live estimate, add the parameter "as": "reading".'
            )
        if layout.count <= _MOST_INLINE_ROWS:
            return answer(served, [estimate(layout.cells(), slice(0, layout.count))] if layout.count else [])
        parts = await in_threads(
            partial(estimate, await asyncio.to_thread(layout.cells)), slices(layout.count)
        )
        return await asyncio.to_thread(answer, served, parts)
    if number is not None or layout.count > 1:
        raise InvalidInputError(
            "A reading is one row, and takes no version. POST /readings stores many at once."
        )
    reading = dict(zip(layout.tags, layout.cells(), strict=False))
    live = await app.estimating.live(name, reading or None, line=parameters.line)
    return answer(await app.sensors.get(name, live.version), [Estimates.of(live)])


def _spec(name: str, is_text: bool, *width: int) -> TensorSpec:
    return TensorSpec(name=name, datatype="BYTES" if is_text else "FP64", shape=[-1, *width])


def _outputs(served: Served, parts: Sequence[Estimates]) -> list[tuple[TensorSpec, Sequence[Any]]]:
    def column(name: str) -> list[Any]:
        return reduce(iadd, map(attrgetter(name), parts), [])

    outputs: list[tuple[TensorSpec, Sequence[Any]]]
    if labels := [str(label) for label in served.sensor.labels or ()]:
        shares = [(each or {}).get(label) for each in column("probabilities") for label in labels]
        outputs = [
            (_spec("value", True), ["" if each is None else str(each) for each in column("value")]),
            (_spec("probabilities", False, len(labels)), shares),
        ]
    else:
        outputs = [(_spec(name, False), column(name)) for name in ("value", "lower", "upper")]
    if served.version.limit is not None:
        outputs.append((_spec("limit_status", True), column("limit_status")))
    return [
        *outputs,
        (_spec("quality", True), column("quality")),
        (
            _spec("reasons", True),
            [orjson.dumps(each).decode() if each else "[]" for each in column("reasons")],
        ),
    ]


def _metadata(served: Served) -> ModelMetadata:
    version = served.version
    facts = version.model_dump(
        mode="json", include={"unit": True, "limit": True, "labels": True, "window": {"length"}}
    )
    return ModelMetadata(
        name=version.name,
        versions=[str(version.version)],
        platform=f"softassay_{version.method}",
        inputs=[_spec(tag.name, tag.categories is not None) for tag in served.sensor.tags],
        outputs=[spec for spec, _ in _outputs(served, [])],
        parameters=facts | ({"lines": list(served.lines)} if served.lines else {}),
    )
