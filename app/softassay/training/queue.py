"""Puts fits on the durable queue."""

from collections.abc import Callable

from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from softassay.errors import BusyError
from softassay.samples.checks import check_selection, find_column
from softassay.schemas.audit import Author
from softassay.schemas.models import Recipe, Version
from softassay.store import datasets, jobs, models, versions
from softassay.store.database import Database
from softassay_models.sensor import catalog

APPLICATION = "softassay"
QUEUE = "fits"
WORKFLOW = "fit"
# DBOS runs a job only on the application version that queued it, so this never changes with a release.
APPLICATION_VERSION = "1"


class FitQueue:
    """Accepts fits. `on_submit` lets a worker in the same process start without waiting for its next poll."""

    def __init__(self, database: Database, most: int, on_submit: Callable[[], None]) -> None:
        self._database = database
        self._most = most
        self._on_submit = on_submit
        self._client = DBOSClient(
            system_database_engine=database.engine,
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            retry_connection_errors=False,
            lazy=True,
        )

    def submit(self, author: Author, name: str, dataset_id: str, recipe: Recipe) -> Version:
        """Check the recipe against the dataset, then add a version and its job in one transaction."""
        with self._database.write(models.LOCK) as connection:
            dataset = datasets.get(connection, dataset_id)
            task = check_selection(dataset.columns, recipe, dataset.window)
            method = recipe.method or ("pls-ols" if task == "classification" else "amlsen-lssvm")
            catalog.check(method, task, recipe.options)
            unit = recipe.unit or find_column(dataset.columns, recipe.target, "target").unit
            if jobs.count(connection, "queued") >= self._most:
                raise BusyError(f"{self._most} fits are waiting, which is the limit. Wait, or cancel some.")
            settled = recipe.model_copy(update={"task": task, "method": method, "unit": unit})
            version = versions.add(connection, author, name, dataset.id, settled, "fit")
            options = EnqueueOptions(
                workflow_name=WORKFLOW,
                queue_name=QUEUE,
                workflow_id=version.job,
                app_version=APPLICATION_VERSION,
            )
            self._client.enqueue_in_transaction(connection, options, version.job)
        self._on_submit()
        return version
