"""Fits and backtests in progress."""

import asyncio
import time

from fastapi import APIRouter, Response

from softassay.api.http.context import App, Paged, Services, Signed
from softassay.errors import ConflictError, InvalidInputError
from softassay.schemas.models import UNFINISHED, Job, Status
from softassay.schemas.pages import Page
from softassay.store import jobs, models

router = APIRouter(tags=["jobs"])


@router.get("/jobs")
def list_jobs(app: App, paging: Paged, status: Status | None = None) -> Page[Job]:
    """List fits, newest first."""
    with app.database.read() as connection:
        return jobs.listing(connection, paging, status)


@router.get("/jobs/{id}")
def get_job(app: App, id: str) -> Job:
    """Show how far a fit or a backtest has come, or why it failed."""
    with app.database.read() as connection:
        return jobs.get(connection, id)


@router.delete("/jobs/{id}")
def cancel_job(app: App, author: Signed, id: str) -> Job:
    """Cancel a job that is queued or running."""
    with app.database.write(models.LOCK) as connection:
        return jobs.cancel(connection, author, id)


async def wait_for_job(
    app: Services, job: str, wait: float, response: Response, what: str, result: str
) -> None:
    """Wait up to `wait` seconds. Answer 201 with the `result`'s path, or 202 while the job goes on."""
    began, status, state = time.monotonic(), "queued", None
    while status in UNFINISHED and (waited := time.monotonic() - began) < wait:
        await asyncio.sleep(min(0.01 + waited / 20, 0.5, wait - waited))
        state = await asyncio.to_thread(get_job, app, job)
        status = state.status
    if state and state.problem:
        raise InvalidInputError.from_data(state.problem).within(f"{what} failed. ")
    if status == "cancelled":
        raise ConflictError(f"{what} was cancelled.")
    response.status_code = 201 if status == "succeeded" else 202
    response.headers["Location"] = result if status == "succeeded" else f"/jobs/{job}"
