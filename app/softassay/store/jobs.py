"""The state of fits. A job's id is that of the version that it fits."""

from typing import Any

import sqlalchemy as sa

from softassay.errors import ConflictError, NotFoundError
from softassay.schemas.audit import Author
from softassay.schemas.models import UNFINISHED, Job, Status
from softassay.schemas.pages import Page, Paging
from softassay.store import audit, models, schema
from softassay.store.pages import page_of
from softassay.store.schema import versions

_JOBS = sa.select(
    versions.c.number.label("version"),
    *versions.c["id", "model", "status", "progress", "error", "created", "started", "finished"],
)


def get(connection: sa.Connection, job: str) -> Job:
    """Return one job."""
    row = connection.execute(_JOBS.where(versions.c.id == job)).first()
    if row is None:
        raise NotFoundError(f"There is no job {job[:100]!r}.", "no_job")
    return Job.model_validate(row)


def listing(connection: sa.Connection, paging: Paging, status: Status | None = None) -> Page[Job]:
    """List jobs, newest first."""
    query = _JOBS.where(versions.c.origin == "fit").order_by(versions.c.created.desc(), versions.c.id)
    if status is not None:
        query = query.where(versions.c.status == status)
    return page_of(connection, query, paging, Job.model_validate)


def count(connection: sa.Connection, status: Status) -> int:
    """Count the jobs with this status."""
    return connection.scalar(sa.select(sa.func.count()).where(versions.c.status == status)) or 0


def start(connection: sa.Connection, job: str) -> int | None:
    """Mark a job as running. Return how often it has now started, or None if it has ended."""
    values = {"status": "running", "progress": 0.0, "started": schema.now(), "starts": versions.c.starts + 1}
    starts: int | None = connection.scalar(_change(job, **values).returning(versions.c.starts))
    return starts


def advance(connection: sa.Connection, job: str, progress: float) -> None:
    """Note how far a fit has come."""
    connection.execute(_change(job, progress=progress))


def beat(connection: sa.Connection, job: str) -> bool:
    """Show that the job's worker is alive. Return whether the job is still wanted."""
    return bool(connection.execute(_change(job, heartbeats=versions.c.heartbeats + 1)).rowcount)


def heartbeats(connection: sa.Connection, job: str) -> int | None:
    """Return how often the job's workers have shown that they are alive."""
    beats: int | None = connection.scalar(sa.select(versions.c.heartbeats).where(versions.c.id == job))
    return beats


def fail(connection: sa.Connection, job: str, error: str) -> None:
    """End a job with a message. Hold `models.LOCK`."""
    storable = error.replace("\0", r"\x00").encode(errors="backslashreplace").decode()
    change = _change(job, status="failed", error=storable, finished=schema.now())
    if name := connection.scalar(change.returning(versions.c.model)):
        models.activate_first(connection, name)


def cancel(connection: sa.Connection, author: Author, job: str) -> Job:
    """End a job that is queued or running. Its worker notices at the next heartbeat. Hold `models.LOCK`."""
    changed = connection.execute(_change(job, status="cancelled", finished=schema.now())).rowcount
    state = get(connection, job)
    if changed:
        audit.record(connection, author, "fit_cancelled", state.model, state.version)
        models.activate_first(connection, state.model)
    elif state.status != "cancelled":
        raise ConflictError(
            f"The job has already {state.status}.", "job_ended", model=state.model, version=state.version
        )
    return state


def _change(job: str, **values: Any) -> sa.Update:
    """Only an unfinished job changes, so a worker that wakes late can do no harm."""
    return versions.update().where(versions.c.id == job, versions.c.status.in_(UNFINISHED)).values(**values)
