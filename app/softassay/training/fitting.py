"""The work on a dataset's rows: a fit, or a score. It runs in a child process.

What needs scipy is imported where it is used, so that the API process can name these functions without it.
"""

from contextlib import suppress

import softassay_models
from softassay.errors import UnavailableError
from softassay.feedback import inputs
from softassay.feedback.following import follow_ledger
from softassay.schemas.assays import Cells, LedgerEntry
from softassay.schemas.models import Fitted, Outcome
from softassay.serving.sensors import Sensors
from softassay.settings import Settings
from softassay.store import datasets, jobs, models, versions
from softassay.store.database import database_of
from softassay.store.dataset_rows import open_table
from softassay.training.outcome import package


def load_estimators() -> None:
    """Import the estimators, which takes longer than a small fit."""
    for name in softassay_models.__all__:
        getattr(softassay_models, name)


def fit(settings: Settings, job: str) -> Fitted:
    """Fit the job's version. Storing the result is left to the caller."""
    from softassay.samples.training_set.building import build_training_set
    from softassay_models.sensor.fitting import fit_sensor

    database = database_of(settings)
    with database.read() as connection:
        state = jobs.get(connection, job)
        version = versions.get(connection, state.model, state.version)
        dataset = datasets.get(connection, str(version.dataset))
        active = models.get(connection, version.name).active_version
    recipe = version.recipe

    def cells_of(entry: LedgerEntry) -> Cells | None:
        served = Sensors(database).load(version.name, active or 1)
        if inputs.averaging_of(served.version.window) != inputs.averaging_of(dataset.window):
            return entry.inputs if entry.inputs_version is None else None
        with database.read() as connection:
            return inputs.cells_for(connection, served, entry)

    with open_table(database, dataset.id) as table:
        table, use = follow_ledger(database, version, dataset, table, cells_of)
        samples, preparation = build_training_set(table, recipe, dataset.window)

    def progress(fraction: float) -> None:
        with suppress(UnavailableError), database.write() as connection:
            jobs.advance(connection, job, min(fraction, 0.99))

    sensor = fit_sensor(samples, version.method, recipe.options, recipe.level, progress)
    source = Outcome(
        preparation=preparation,
        window=dataset.window,
        assays=use,
        censored=dataset.conventions.censored,
        fingerprint=dataset.fingerprint,
    )
    return package(sensor, source)
