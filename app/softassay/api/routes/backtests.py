"""Backtests: how a sensor would have done, forward in time, under each policy of upkeep."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response
from pydantic import Field

from softassay.api.http.context import App, Paged, Services, Signed
from softassay.api.http.examples import DEMO_DATASET
from softassay.api.http.fields import MAX_NUMBER, NewName, Wait
from softassay.api.routes.fits import FitRequest
from softassay.api.routes.jobs import wait_for_job
from softassay.errors import ConflictError
from softassay.schemas.audit import Author
from softassay.schemas.backtests import Backtest, BacktestPlan, BacktestRow, Policy, Yardstick
from softassay.schemas.pages import Page, page_from
from softassay.signals.durations import Duration, format_duration
from softassay.signals.lines import LineName, choose_line
from softassay.store import backtests, datasets, models
from softassay.training.history import checked_first

router = APIRouter(prefix="/backtests", tags=["backtests"])

_EXAMPLE = {"dataset": DEMO_DATASET, "target": "dioxin", "first": 40, "lab_delay": "14d"}


class BacktestRequest(FitRequest, frozen=True, extra="forbid"):
    """A fit, and the pace of the lab. Every policy is replayed, whatever `upkeep` says."""

    name: NewName | None = Field(None, description="A model whose settings, corrections and exclusions hold.")
    first: int | None = Field(
        None,
        ge=1,
        le=MAX_NUMBER,
        description="How many assays, from the earliest, are not scored. By default 40, and at most half.",
    )
    lab_delay: Duration = Field(description="From the end of sampling until the result is known.")
    clock: str | None = Field(None, description="The log's time column, if it has several.")


@router.post("", status_code=202, responses={201: {"model": Backtest, "description": "Done within `wait`."}})
async def start_backtest(
    app: App,
    author: Signed,
    asked: Annotated[BacktestRequest, Body(examples=[_EXAMPLE])],
    response: Response,
    wait: Wait = 0,
) -> Backtest:
    """Replay a dataset's log and assays in the background, with each result arriving late."""
    job = (await asyncio.to_thread(_submit, app, author, asked)).id
    await wait_for_job(app, job, wait, response, "The backtest", f"/backtests/{job}")
    return await asyncio.to_thread(get_backtest, app, job)


def _submit(app: Services, author: Author, asked: BacktestRequest) -> Backtest:
    with app.database.read() as connection:
        first = checked_first(datasets.get(connection, asked.dataset), asked.target, asked.first)
    delay = format_duration(asked.lab_delay)
    plan = BacktestPlan(
        dataset=asked.dataset,
        first=first,
        lab_delay=delay,
        name=asked.name,
        clock=asked.clock,
        recipe=asked.recipe,
    )
    return app.fits.submit_backtest(author, plan)


@router.get("")
def list_backtests(app: App, paging: Paged, dataset: str | None = None) -> Page[Backtest]:
    """List backtests, newest first."""
    with app.database.read() as connection:
        return backtests.listing(connection, paging, dataset)


@router.get("/{id}")
def get_backtest(app: App, id: str) -> Backtest:
    """Show how far a backtest has come, or what it found."""
    with app.database.read() as connection:
        return backtests.get(connection, id)


@router.get("/{id}/rows")
def list_backtest_rows(
    app: App,
    id: str,
    paging: Paged,
    policy: Annotated[
        Policy | Yardstick | None, Query(description="Or a baseline. By default the recommended policy.")
    ] = None,
    line: Annotated[LineName, Query(description="By default every line.")] = "",
) -> Page[BacktestRow]:
    """List each scored assay beside what would have been published as its sampling ended."""
    with app.database.read() as connection:
        backtest = backtests.get(connection, id)
        if backtest.recommended is None:
            raise ConflictError(f"The backtest has the status `{backtest.status}`.", "not_fitted", job=id)
        rows = backtests.rows(connection, id, policy or backtest.recommended)
    line = line and choose_line(backtest.name or id, line, backtest.lines, "")
    return page_from([row for row in rows if not line or row.line == line], paging)


@router.delete("/{id}", status_code=204)
def delete_backtest(app: App, author: Signed, id: str) -> None:
    """Delete a backtest, and stop it if it runs."""
    with app.database.write(models.LOCK) as connection:
        backtests.delete(connection, author, id)
