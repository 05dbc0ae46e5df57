"""What a sensor has estimated: the log, and the accounts that are summed from it."""

import asyncio
import time
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, Header, Query, Response
from pydantic import BaseModel, Field

from softassay.accounts import cartridge, downloads
from softassay.accounts.periods import edges_of
from softassay.accounts.summary import Statement, summarise
from softassay.api.http.context import App, Editor, Paged, Services
from softassay.api.http.downloads import Download, named, scratch_file
from softassay.api.http.fields import Line, ModelName
from softassay.api.http.times import QueryTime, past_instant, period
from softassay.errors import UnavailableError
from softassay.schemas.accounts import Accounts, Cartridge, PeriodKind
from softassay.schemas.history import Logged
from softassay.schemas.models import Model
from softassay.schemas.pages import Page, Paging
from softassay.serving.sensors import line_in
from softassay.signals.durations import moment
from softassay.store import accounts, history
from softassay.store.history import LogQuery

router = APIRouter(tags=["accounts"])

_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}
_USUAL_DAYS = {"hour": 1, "day": 31, "month": 365, "year": 5 * 365}
_USUAL_WAIT = 30.0

Accept = Annotated[str, Header(include_in_schema=False)]
End = Annotated[QueryTime | None, Query(description="By default now.")]
Detail = Annotated[bool, Query(description="False leaves one a minute and each change of state.")]
Patience = Annotated[
    float, Query(ge=0, le=3600, description="The most seconds to wait for late readings to be worked in.")
]


class CartridgeChange(BaseModel, extra="forbid"):
    """When a cartridge went in."""

    start: datetime | None = Field(description="Null if none is in the stack.", examples=["2025-03-01T08:00"])


def _line(app: App, name: ModelName, line: Line = "") -> str:
    with app.database.read() as connection:
        return line_in(connection, name, line)


KnownLine = Annotated[str, Depends(_line)]


async def _statement(
    app: App,
    name: ModelName,
    line: KnownLine,
    kind: Annotated[PeriodKind, Query(alias="period")] = "day",
    start: Annotated[
        QueryTime | None, Query(description="By default a day, a month, a year or five years before `end`.")
    ] = None,
    end: End = None,
    wait: Patience = _USUAL_WAIT,
) -> Statement:
    zone = ZoneInfo(app.settings.timezone)
    first, last = period(start, end, zone.key, _USUAL_DAYS[kind])
    now = time.time()
    edges = edges_of(kind, first, min(last, now), zone) if first < now else []
    pending = not await app.accounts.catch_up(name, line, wait)

    def first_known() -> float:
        with app.database.read() as connection:
            return accounts.first_start(connection, name, line) or now

    if start is None and not pending:
        # The time before the sensor existed would only count as uncovered.
        begun = bisect_right(edges[:-1], await asyncio.to_thread(first_known))
        edges = edges[max(begun - 1, 0) :]
    return Statement(name, line, edges, zone, now, pending)


Asked = Annotated[Statement, Depends(_statement)]


@router.get("/models/{name}/summary", response_model=Accounts, responses=_CSV)
async def summary(
    app: App,
    asked: Asked,
    offset: Annotated[int, Query(ge=0, le=2**31, description="How many periods to pass over.")] = 0,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most periods to return.")] = 1000,
    accept: Accept = "",
) -> Accounts | Response:
    """Account for each whole hour, day, month or year of the service's zone that overlaps a span.

    `Accept: text/csv` downloads them all.
    """
    if "text/csv" in accept.lower():
        return await summary_csv(app, asked)

    def read() -> Accounts:
        with app.database.read() as connection:
            return summarise(connection, asked, Paging(offset, limit))

    return await asyncio.to_thread(read)


@router.get("/models/{name}/summary/csv", response_class=Response, responses=_CSV)
async def summary_csv(app: App, asked: Asked) -> Response:
    """Download the accounts."""
    return await _download(app, asked, "accounts", downloads.write_accounts)


@router.put("/models/{name}/cartridge")
def change_cartridge(
    app: App, author: Editor, name: ModelName, line: KnownLine, asked: CartridgeChange
) -> Model:
    """Note when the long-term sampler's cartridge went in."""
    start = asked.start and moment(
        min(past_instant(asked.start, app.settings.timezone, "start"), time.time())
    )
    model = cartridge.change(app.database, author, name, line, start)
    app.sensors.refresh()
    return model


@router.get("/models/{name}/cartridge")
async def get_cartridge(
    app: App,
    name: ModelName,
    line: Line = "",
    start: Annotated[QueryTime | None, Query(description="By default when the cartridge went in.")] = None,
    wait: Patience = _USUAL_WAIT,
) -> Cartridge:
    """Show the running mean of a long-term sample: the estimates since its start, weighted by the flow."""
    served = (await app.sensors.get(name)).on(line, live=True)
    first, now = period(start or cartridge.start_of(served), None, app.settings.timezone, days=0)
    pending = not await app.accounts.catch_up(name, served.line, wait)
    return await asyncio.to_thread(cartridge.running_mean, app.database, served, first, now, pending)


@router.get("/models/{name}/estimates", response_model=Page[Logged], responses=_CSV, tags=["estimates"])
async def list_estimates(
    app: App,
    name: ModelName,
    line: KnownLine,
    paging: Paged,
    start: Annotated[QueryTime | None, Query(description="By default a day before `end`.")] = None,
    end: End = None,
    detail: Detail = True,
    recomputed: Annotated[bool | None, Query(description="Add those made from late readings.")] = None,
    accept: Accept = "",
) -> Page[Logged] | Response:
    """List the live estimates that were published in a period, oldest first.

    `Accept: text/csv` answers as /estimates/csv does.
    """
    if "text/csv" in accept.lower():
        return await estimates_csv(app, name, line, start, end, detail, recomputed is not False)
    await _complete_log(app, name, line, bool(recomputed))
    asked = LogQuery(name, line, *period(start, end, app.settings.timezone, days=1), detail, bool(recomputed))

    def read() -> Page[Logged]:
        with app.database.read() as connection:
            return history.listing(connection, asked, paging)

    return await asyncio.to_thread(read)


@router.get("/models/{name}/estimates/csv", response_class=Response, responses=_CSV, tags=["estimates"])
async def estimates_csv(
    app: App,
    name: ModelName,
    line: KnownLine,
    start: Annotated[QueryTime | None, Query(description="By default the log's beginning.")] = None,
    end: End = None,
    detail: Detail = True,
    recomputed: Annotated[bool, Query(description="False leaves only what was published.")] = True,
) -> Response:
    """Download the log of estimates in one file."""
    await _complete_log(app, name, line, recomputed)
    first, last = period(start, end, app.settings.timezone, days=time.time() / 86400)
    return await _download(
        app, LogQuery(name, line, first, last, detail, recomputed), "estimates", downloads.write_log
    )


async def _complete_log(app: Services, name: str, line: str, recomputed: bool) -> None:
    with suppress(UnavailableError):
        await asyncio.to_thread(app.live.flush)
        if recomputed:
            await app.accounts.catch_up(name, line, _USUAL_WAIT)


async def _download(
    app: Services, asked: Statement | LogQuery, what: str, write: Callable[..., None]
) -> Response:
    with scratch_file() as (path, cleanup):
        await app.children.run(write, app.settings, asked, path)
        name = "-".join(filter(None, [asked.model, asked.line, what]))
        return Download(path, cleanup, "text/csv", named(f"{name}.csv"))
