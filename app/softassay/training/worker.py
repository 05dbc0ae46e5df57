"""Takes jobs from the DBOS queue, and takes over those of workers that have gone quiet."""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from dbos import DBOS, DBOSPortableJSONSerializer

from softassay.children import Children
from softassay.errors import SoftassayError
from softassay.settings import Settings
from softassay.store import jobs, models
from softassay.store.database import Database, database_of
from softassay.training import fitting, upkeep
from softassay.training.job import Attempt
from softassay.training.queue import APPLICATION, APPLICATION_VERSION, QUEUE, WORKFLOW, JobQueue

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_SWEEP_SECONDS = 1.0
_FORGET_AT_ONCE = 500
_running = threading.Event()


def wake() -> None:
    """Have this process's worker, if it has one, look at the queue now."""
    if _running.is_set():
        DBOS.wake_queue(QUEUE)


@contextmanager
def fit_worker(settings: Settings, children: Children) -> Iterator[None]:
    """Run fits in the background. A fit that is cut off by leaving is taken over like any other."""
    database = database_of(settings)

    @DBOS.step()
    async def attempt(job: str) -> None:
        await Attempt(settings, children, job).run()

    # The job counts its own starts, so that giving up is recorded where users look.
    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
    async def fit(job: str) -> None:
        await attempt(job)

    children.warm(fitting.load_estimators)
    dbos = DBOS(
        config={
            "name": APPLICATION,
            "application_version": APPLICATION_VERSION,
            "executor_id": uuid.uuid4().hex,
            "system_database_url": database.url.render_as_string(hide_password=False),
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "enable_otlp": False,
            "log_level": "WARNING",
            "sys_db_pool_size": 4,
            "db_engine_kwargs": {} if database.is_sqlite else {"connect_args": dict(database.connect_args)},
        }
    )
    _take_at_once(dbos, settings.concurrent_fits)
    DBOS.launch()
    DBOS.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=_POLL_SECONDS)
    stop = threading.Event()
    threading.Thread(target=_sweep, args=(settings, stop), daemon=True).start()
    _running.set()
    try:
        yield
    finally:
        _running.clear()
        stop.set()
        DBOS.destroy(destroy_registry=True)


def _take_at_once(dbos: DBOS, most: int) -> None:
    """Give this worker a limit of its own.

    DBOS stores one limit for all workers, and has no setting for a single one. So the stored limit is 1, and
    each worker leaves its further places out of the count of what it runs.
    """
    active = dbos._active_workflows_set
    count = active.count_for_queue
    active.count_for_queue = lambda name: count(name) - (most - 1)  # type: ignore[method-assign, assignment]


def _sweep(settings: Settings, stop: threading.Event) -> None:
    """Requeue a job whose heartbeat count stands still, by this machine's clock alone, and queue upkeep."""
    database, patience = database_of(settings), settings.takeover_seconds
    queue = JobQueue(database, settings.max_queued_jobs, wake)
    first_seen: dict[tuple[str, str, int | None], float] = {}
    while not stop.wait(_SWEEP_SECONDS):
        try:
            _forget_ended(database)
            states = _claims(database)
            now = time.monotonic()
            first_seen = {state: first_seen.get(state, now) for state in states}
            if quiet := {worker for (worker, _, _), since in first_seen.items() if now - since > patience}:
                log.warning("taking over the fits of a worker that has gone quiet")
                DBOS.recover_workflows(list(quiet))
            upkeep.answer_changes(database, queue, settings.upkeep_quiet_seconds)
        except Exception as error:
            # While the database is away, nobody can send a heartbeat.
            first_seen = {}
            log.debug("sweep: %s", error)


def _forget_ended(database: Database) -> None:
    """Delete the workflows that have ended, which DBOS would keep for ever. The job's row tells the rest."""
    ended = DBOS.list_workflows(status=["SUCCESS", "ERROR"], load_input=False, limit=_FORGET_AT_ONCE)
    # DBOS never runs a workflow again once it has raised, so nothing else would end its job.
    for each in (each for each in ended if each.status == "ERROR"):
        log.error("the queue dropped a fit: %s", each.error, extra={"fields": {"job": each.workflow_id}})
        with database.write(models.LOCK) as connection:
            error = SoftassayError("The queue dropped this job; see the log. Start it again.")
            jobs.fail(connection, each.workflow_id, error)
    if ended:
        DBOS.delete_workflows([each.workflow_id for each in ended])


def _claims(database: Database) -> list[tuple[str, str, int | None]]:
    claimed = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
    with database.read() as connection:
        return [
            (str(each.executor_id), each.workflow_id, jobs.heartbeats(connection, each.workflow_id))
            for each in claimed
        ]
