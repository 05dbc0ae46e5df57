"""Puts fits and backtests on the durable queue."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from softassay.errors import BusyError
from softassay.samples.checks import check_selection, find_column
from softassay.schemas.audit import Author
from softassay.schemas.backtests import Backtest, BacktestPlan
from softassay.schemas.datasets import Dataset
from softassay.schemas.models import Recipe, Upkeep, Version
from softassay.store import backtests, datasets, jobs, models, versions
from softassay.store.database import Database
from softassay_models.sensor import catalog

APPLICATION = "softassay"
QUEUE = "fits"
WORKFLOW = "fit"
# DBOS runs a job only on the application version that queued it, so this never changes with a release.
APPLICATION_VERSION = "1"


class JobQueue:
    """Accepts jobs. `on_submit` lets a worker in the same process start without waiting for its next poll."""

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

    def submit(
        self, author: Author, name: str, dataset_id: str, recipe: Recipe, upkeep: Upkeep | None = None
    ) -> Version:
        """Check the recipe against the dataset, then add a version and its job in one transaction."""
        with self._submitting() as connection:
            dataset = datasets.get(connection, dataset_id)
            version = versions.add(connection, author, name, dataset.id, _settled(recipe, dataset), "fit")
            settings = models.get(connection, name).settings
            if upkeep not in (None, settings.upkeep):
                models.configure(connection, author, name, settings.model_copy(update={"upkeep": upkeep}))
            self.enqueue(connection, version.job)
        return version

    def submit_backtest(self, author: Author, plan: BacktestPlan) -> Backtest:
        """Do the same for a backtest."""
        with self._submitting() as connection:
            recipe = _settled(plan.recipe, datasets.get(connection, plan.dataset))
            backtest = backtests.add(connection, author, plan.model_copy(update={"recipe": recipe}))
            self.enqueue(connection, backtest.id)
        return backtest

    def enqueue(self, connection: sa.Connection, job: str) -> None:
        """Put a job on the queue, in the transaction that adds its row."""
        options = EnqueueOptions(
            workflow_name=WORKFLOW, queue_name=QUEUE, workflow_id=job, app_version=APPLICATION_VERSION
        )
        self._client.enqueue_in_transaction(connection, options, job)

    @contextmanager
    def _submitting(self) -> Iterator[sa.Connection]:
        with self._database.write(models.LOCK) as connection:
            yield connection
            if jobs.count(connection, "queued") > self._most:
                raise BusyError(f"{self._most} jobs are waiting, which is the limit. Wait, or cancel some.")
        self._on_submit()


def _settled(recipe: Recipe, dataset: Dataset) -> Recipe:
    """Refuse a recipe that the dataset cannot satisfy, and fill in what it leaves open."""
    task = check_selection(dataset.columns, recipe, dataset.window)
    method = recipe.method or ("pls-ols" if task == "classification" else "amlsen-lssvm")
    catalog.check(method, task, recipe.options)
    unit = recipe.unit or find_column(dataset.columns, recipe.target, "target").unit
    return recipe.model_copy(update={"task": task, "method": method, "unit": unit})
