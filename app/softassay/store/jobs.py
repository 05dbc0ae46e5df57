"""The state of jobs. A job's id is that of the version that it fits, or of its backtest."""

import secrets
from typing import Any

import sqlalchemy as sa

from softassay.errors import ConflictError, NotFoundError, SoftassayError
from softassay.schemas.audit import Author
from softassay.schemas.models import UNFINISHED, Job, Status
from softassay.schemas.pages import Page, Paging
from softassay.store import audit, models, schema
from softassay.store.pages import page_of
from softassay.store.schema import backtests, versions

# A version's id is hexadecimal, and so never begins like this.
_BACKTEST = "bt"
_STATE = ("id", "status", "progress", "error", "problem", "created", "started", "finished")
_FITS = sa.select(versions.c.model, versions.c.number.label("version"), *versions.c[_STATE])


def new_backtest_id() -> str:
    """Return an id that no job has."""
    return _BACKTEST + secrets.token_hex(6)


def is_backtest(job: str) -> bool:
    """Say whether a job is a backtest, and not a fit."""
    return job.startswith(_BACKTEST)


def get(connection: sa.Connection, job: str) -> Job:
    """Return one job."""
    query = sa.select(*backtests.c[_STATE]) if is_backtest(job) else _FITS
    row = connection.execute(query.where(_table(job).c.id == job)).first()
    if row is None:
        raise NotFoundError(f"There is no job {job[:100]!r}.", "no_job")
    return Job.model_validate(row)


def listing(connection: sa.Connection, paging: Paging, status: Status | None = None) -> Page[Job]:
    """List fits, newest first."""
    query = _FITS.where(versions.c.origin.in_(["fit", "upkeep"]))
    if status is not None:
        query = query.where(versions.c.status == status)
    return page_of(
        connection, query.order_by(versions.c.created.desc(), versions.c.id), paging, Job.model_validate
    )


def count(connection: sa.Connection, status: Status) -> int:
    """Count the jobs with this status."""
    queries = (sa.select(sa.func.count()).where(table.c.status == status) for table in (versions, backtests))
    return sum(connection.scalar(query) or 0 for query in queries)


def start(connection: sa.Connection, job: str) -> int | None:
    """Mark a job as running. Return how often it has now started, or None if it has ended."""
    column = _table(job).c.starts
    values = {"status": "running", "progress": 0.0, "started": schema.now(), "starts": column + 1}
    starts: int | None = connection.scalar(change(job, **values).returning(column))
    return starts


def advance(connection: sa.Connection, job: str, progress: float) -> None:
    """Note how far a job has come."""
    connection.execute(change(job, progress=progress))


def beat(connection: sa.Connection, job: str) -> bool:
    """Show that the job's worker is alive. Return whether the job is still wanted."""
    return bool(connection.execute(change(job, heartbeats=_table(job).c.heartbeats + 1)).rowcount)


def heartbeats(connection: sa.Connection, job: str) -> int | None:
    """Return how often the job's workers have shown that they are alive."""
    table = _table(job)
    beats: int | None = connection.scalar(sa.select(table.c.heartbeats).where(table.c.id == job))
    return beats


def fail(connection: sa.Connection, job: str, error: SoftassayError) -> None:
    """End a job with an error. Hold `models.LOCK`."""
    text = str(error).replace("\0", r"\x00").encode(errors="backslashreplace").decode()
    problem = (error if text == str(error) else SoftassayError(text, error.code)).as_data()
    _end(connection, job, status="failed", error=text, problem=problem)


def cancel(connection: sa.Connection, author: Author, job: str) -> Job:
    """End a job that is queued or running. Its worker notices at the next heartbeat. Hold `models.LOCK`."""
    state = get(connection, job)
    if state.status in UNFINISHED:
        action = "backtest_cancelled" if is_backtest(job) else "fit_cancelled"
        audit.record(connection, author, action, state.model, state.version, job=job)
        _end(connection, job, status="cancelled")
    elif state.status != "cancelled":
        about: dict[str, Any] = {"model": state.model, "version": state.version} if state.model else {}
        raise ConflictError(f"The job has already {state.status}.", "job_ended", **about)
    return get(connection, job)


def change(job: str, **values: Any) -> sa.Update:
    """Return an update of a job's row. Only an unfinished job changes, so a late worker can do no harm."""
    table = _table(job)
    return table.update().where(table.c.id == job, table.c.status.in_(UNFINISHED)).values(**values)


def _end(connection: sa.Connection, job: str, **values: Any) -> None:
    ended = connection.execute(change(job, finished=schema.now(), **values)).rowcount
    if ended and (name := get(connection, job).model):
        models.activate_first(connection, name)


def _table(job: str) -> sa.Table:
    return backtests if is_backtest(job) else versions
