"""A version's estimates for a stored dataset, beside that dataset's assays."""

from dataclasses import replace

import numpy as np

from softassay.samples.training_set.building import build_scoring_set
from softassay.serving.sensors import Sensors
from softassay.settings import Settings
from softassay.store.database import database_of
from softassay.store.dataset_rows import open_table
from softassay_models.sensor.scoring import score
from softassay_models.validation.report import Validation


def score_dataset(settings: Settings, name: str, number: int, dataset_id: str) -> Validation:
    """Score a stored version, which reads the rows as it would read them in a request."""
    database = database_of(settings)
    served = Sensors(database).load(name, number)
    version, sensor = served.version, served.sensor
    selection = version.recipe.model_copy(update={"line": served.line_column})
    with open_table(database, dataset_id) as table:
        samples = build_scoring_set(
            table, selection, served.reader, sensor.labels, version.unit, served.lines
        )
    values = np.where(served.usable(samples.values), samples.values, np.nan)
    return score(sensor, replace(samples, values=values))
