"""Fits in progress."""

from fastapi import APIRouter

from softassay.api.http.context import App, Paged, Signed
from softassay.schemas.models import Job, Status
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
    """Show how far a fit has come, or why it failed."""
    with app.database.read() as connection:
        return jobs.get(connection, id)


@router.delete("/jobs/{id}")
def cancel_job(app: App, author: Signed, id: str) -> Job:
    """Cancel a fit that is queued or running."""
    with app.database.write(models.LOCK) as connection:
        return jobs.cancel(connection, author, id)
