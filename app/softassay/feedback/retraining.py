"""Make the dataset for a retraining: the active version's rows and the assays that came back since."""

from softassay.errors import ConflictError
from softassay.feedback.extension import store_extended
from softassay.feedback.ledger import inputs_for, truth
from softassay.schemas.models import Recipe
from softassay.serving.sensors import Sensors
from softassay.settings import Settings
from softassay.store import assays, datasets
from softassay.store.database import database_of

# Marks the rows that came from feedback. Each retraining replaces them, so a deleted assay drops out.
ASSAY_COLUMN = "feedback assay"


def prepare(settings: Settings, name: str, number: int) -> tuple[str, Recipe]:
    """Store the new dataset, and return its id with the recipe to fit on it. It runs in a child process."""
    database = database_of(settings)
    served = Sensors(database).load(name, number)
    version = served.version
    if version.dataset is None:
        raise ConflictError(
            f"Version {number} of {name!r} was imported without its training rows. Fit it with POST /models."
        )
    usable, unusable = [], []
    with database.read() as connection:
        base = datasets.get(connection, version.dataset)
        for assay in assays.every(connection, name):
            inputs = inputs_for(connection, served, assay)
            if inputs is None or truth(version, assay.value) is None:
                unusable.append(str(assay.id))
            else:
                usable.append(assay.model_copy(update={"inputs": inputs}))
    if not usable and all(column.name != ASSAY_COLUMN for column in base.columns):
        raise ConflictError(
            f"Model {name!r} has no new assay with inputs. POST /models/{name}/assays takes one for a period "
            "that the stored readings cover, or with its `inputs`."
        )
    notes = [f"Left out for want of readings: assays {', '.join(unusable)}."] if unusable else []
    dataset = store_extended(database, base, version, usable, ASSAY_COLUMN, notes)
    exclude = list(dict.fromkeys([*version.recipe.exclude, ASSAY_COLUMN]))
    return dataset.id, version.recipe.model_copy(update={"exclude": exclude, "features": version.features})
