"""Readings in, live estimates out."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from softassay.api.http.context import App, services_of
from softassay.api.http.direct import DirectRoute, json_body, json_response, parse, parsed
from softassay.api.http.examples import DEMO_INPUTS, DEMO_MODEL
from softassay.api.http.fields import Line, ModelName
from softassay.api.http.long_lists import CutBody
from softassay.api.http.times import QueryTime, instant, past_instant
from softassay.errors import ConflictError, InvalidInputError, NotFoundError
from softassay.serving.estimate import Estimate
from softassay.serving.live import Reading
from softassay.serving.live.loading import stored_window
from softassay.serving.live.needs import ReadingsNeeded
from softassay.serving.live.replay import named
from softassay.settings import Settings
from softassay.signals.durations import moment
from softassay.signals.lines import LineName
from softassay.signals.values import Value

router = APIRouter(tags=["estimates"])


class TagValues(BaseModel, extra="forbid"):
    """Tag values at one time. A null or a status text is a gap; a tag left out keeps its last value."""

    time: datetime | None = Field(
        None, description="By default now. Without an offset, in the service's zone."
    )
    line: LineName = Field("", description="A reading without a line serves every line.")
    values: dict[str, Value]


class Readings(BaseModel, extra="forbid"):
    """Readings in any order. Of two for one tag and time, the later counts."""

    readings: list[TagValues] = Field(fail_fast=True)
    line: LineName = Field("", description="The line of those that name none.")


class WindowMeans(BaseModel):
    """The inputs that the active version takes from the stored readings."""

    model: str
    version: int
    start: datetime
    end: datetime
    values: dict[str, float | str | None]
    coverage: dict[str, float]


_PIECE = TypeAdapter(Annotated[list[TagValues], Field(fail_fast=True)])


def _read_batch(body: bytes, settings: Settings) -> Iterable[Reading]:
    """Return the readings. Those of a large body are parsed as they are asked for."""
    cut = CutBody(body, "readings", settings.max_columns)
    batch, zone = parse(Readings, cut.rest), settings.timezone
    given = (
        Reading(
            each.values,
            None if each.time is None else past_instant(each.time, zone, f"readings.{place}.time"),
            each.line or batch.line,
        )
        for place, each in enumerate(_in_pieces(cut) if cut.pieces else batch.readings)
    )
    return given if cut.pieces else list(given)


def _in_pieces(cut: CutBody) -> Iterator[TagValues]:
    before = 0
    for number in range(cut.pieces):
        try:
            piece = _PIECE.validate_json(cut.piece(number))
        except ValidationError as error:
            faults = error.errors(include_input=False)
            for fault in faults:
                place, *within = fault["loc"] or (0,)
                fault["loc"] = ("readings", before + int(place), *within)
            raise RequestValidationError(faults) from None
        before += len(piece)
        yield from piece


async def add_readings(request: Request) -> Response:
    """Store readings, all or none. They serve every model that uses their tags."""
    services = services_of(request)
    await services.live.record(await parsed(request, partial(_read_batch, settings=services.settings)))
    return Response(status_code=204)


async def live_estimate(request: Request) -> Response:
    """Estimate from the stored readings. When they stop, the estimate turns `bad`."""
    asked = request.query_params
    explain = asked.get("contributions", "false").lower()
    if (
        "model" not in asked
        or len(asked) > 1 + ("contributions" in asked) + ("line" in asked)
        or explain not in ("true", "false")
    ):
        raise InvalidInputError(
            "GET /predict takes `model`, and if wanted `line` and `contributions=true`. "
            "For example, /predict?model=NAME. "
            "To send tag values or choose a version, use POST /predict."
        )
    return json_response(
        await services_of(request).estimating.live(
            asked["model"], None, explain == "true", asked.get("line", "")
        )
    )


router.add_api_route(
    "/readings",
    add_readings,
    methods=["POST"],
    status_code=204,
    route_class_override=DirectRoute,
    openapi_extra=json_body(Readings, the_present_values={"readings": [{"values": DEMO_INPUTS}]}),
)
router.add_api_route(
    "/predict",
    live_estimate,
    response_model=Estimate,
    route_class_override=DirectRoute,
    openapi_extra={
        "parameters": [
            {
                "name": "model",
                "in": "query",
                "required": True,
                "schema": {"type": "string"},
                "example": DEMO_MODEL,
            },
            {"name": "line", "in": "query", "schema": {"type": "string"}},
            {"name": "contributions", "in": "query", "schema": {"type": "boolean", "default": False}},
        ]
    },
)


@router.get("/models/{name}/window")
async def window_means(
    app: App,
    name: ModelName,
    end: Annotated[QueryTime | None, Query(description="By default the newest reading's time.")] = None,
    line: Line = "",
) -> WindowMeans:
    """Show the means behind the live estimate, now or at an earlier time."""
    served = (await app.sensors.get(name)).on(line, live=True)
    window = served.window.model_copy(update={"memory": False})
    needs = ReadingsNeeded(window, served.reader.names, served.settings.tag_limits, line=served.feed)
    if end is None:
        found = await app.live.window(served)
    else:
        until = instant(end, app.settings.timezone, "end")
        found = await app.children.run(stored_window, app.settings, needs, until)
    if found is None:
        raise ConflictError(f"No reading of the tags of {name!r} is stored for then.")
    return WindowMeans(
        model=name,
        version=served.version.version,
        start=moment(found.end - window.length),
        end=moment(found.end),
        values=named(needs, found.means),
        coverage=dict(zip(needs.names, found.means.coverage.tolist(), strict=True)),
    )


@router.get("/sensors")
async def list_sensors(app: App) -> list[Estimate]:
    """List the live estimate of every model in service, one for each line."""
    found = []
    for served in sorted(app.sensors.active.values(), key=lambda each: each.version.name):
        # A model may leave service while we wait for another's estimate.
        with suppress(ConflictError, InvalidInputError, NotFoundError):
            found.append(await app.live.polled(served.version.name, served.line))
    return found
