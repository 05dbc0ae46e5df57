"""A fit, from its job to a model that is ready to store. It runs in a child process.

What needs scipy is imported where it is used, so that the API process can name these functions without it.
"""

import time
from collections.abc import Callable
from contextlib import suppress

import softassay_models
from softassay.errors import UnavailableError
from softassay.feedback.basis import quantity_in
from softassay.feedback.following import follow_ledger
from softassay.feedback.inputs import cells_for
from softassay.schemas.assays import Cells, LedgerEntry
from softassay.schemas.datasets import Dataset
from softassay.schemas.models import Fitted, Outcome, Recipe
from softassay.serving.windows import window_of
from softassay.settings import Settings
from softassay.store import datasets, jobs, models, versions
from softassay.store.database import Database, database_of
from softassay.store.dataset_rows import open_table
from softassay.tables.table import Table
from softassay.training.outcome import package
from softassay.training.relations import window_after
from softassay_models.sensor.fitted import Sensor

Progress = Callable[[float], None]

# Each report is a write to the database, and no progress bar needs more.
_REPORT_SECONDS = 0.2


def load_estimators() -> None:
    """Import the estimators, which takes longer than a small fit."""
    for name in softassay_models.__all__:
        getattr(softassay_models, name)


def fit(settings: Settings, job: str) -> Fitted:
    """Fit the job's version. Storing the result is left to the caller."""
    database, previous, lineage = database_of(settings), None, None
    with database.read() as connection:
        version = versions.of_job(connection, job)
        dataset = datasets.get(connection, str(version.dataset))
        model, window = models.get(connection, version.name), dataset.window
        if window:
            window = window.model_copy(update={"tag_map": (*window.tag_map, *model.settings.tag_map)})
        elif model.active_version:
            window = window_of(versions.get(connection, model.name, model.active_version), model.settings)
        if version.updates:
            parent = versions.finished(connection, version.name, version.updates)
            previous, lineage = versions.sensor(connection, parent), parent.lineage or parent.version

    def cells_of(entry: LedgerEntry) -> Cells | None:
        if window is None:
            return entry.cells or None
        with database.read() as connection:
            return cells_for(
                connection, window, version.recipe.features or window.tags, model.settings, entry
            )

    with open_table(database, dataset.id) as table:
        table, use = follow_ledger(database, version, dataset, table, cells_of)
        sensor, source = learn(table, dataset, version.recipe, previous, reporter(database, job))
    return package(sensor, source.model_copy(update={"assays": use, "lineage": lineage}))


def learn(
    table: Table, dataset: Dataset, recipe: Recipe, previous: Sensor | None, progress: Progress | None = None
) -> tuple[Sensor, Outcome]:
    """Fit a sensor on a table, or update the `previous` one. The outcome tells only of the training data."""
    from softassay.samples.training_set.building import build_training_set
    from softassay_models.sensor.fitting import fit_sensor, update_sensor

    samples, preparation = build_training_set(table, recipe, dataset.window)
    if previous:
        sensor = update_sensor(previous, samples, progress)
    else:
        sensor = fit_sensor(samples, str(recipe.method), recipe.options, recipe.level, progress)
    quantity = quantity_in(dataset, recipe.target)
    return sensor, Outcome(
        preparation=preparation,
        window=window_after(dataset, samples),
        censored=dataset.conventions.censored,
        teq=quantity.teq,
        oxygen_reference=quantity.oxygen_reference,
        fingerprint=dataset.fingerprint,
    )


def reporter(database: Database, job: str) -> Progress:
    """Return a function that notes how far a job has come. The job goes on while the database is away."""
    last = 0.0

    def report(fraction: float) -> None:
        nonlocal last
        if time.monotonic() - last > _REPORT_SECONDS:
            with suppress(UnavailableError), database.write() as connection:
                jobs.advance(connection, job, min(fraction, 0.99))
            last = time.monotonic()

    return report
