"""New versions that follow a model's ledger."""

from softassay.errors import ConflictError
from softassay.feedback.ledger import Ledger
from softassay.feedback.sheet import POSTED_COLUMN
from softassay.schemas.audit import Author
from softassay.schemas.models import Recipe, Version
from softassay.store.database import Database
from softassay.training.queue import FitQueue


def retrain(database: Database, queue: FitQueue, author: Author, active: Version) -> Version:
    """Queue a whole new fit of the version in service. Like every fit, it follows the ledger."""
    with database.read() as connection:
        ledger = Ledger(connection, active)
    had_assays = (active.assays and active.assays.state) or POSTED_COLUMN in active.recipe.exclude
    dataset = dataset_of(active)
    if not (ledger.state or had_assays or ledger.with_status("accepted")):
        raise ConflictError(
            f"Model {active.name!r} has no new assay, correction or exclusion to learn from.",
            "nothing_new",
            model=active.name,
        )
    return queue.submit(author, active.name, dataset, _recipe_after(active))


def _recipe_after(version: Version) -> Recipe:
    """The same tags go in again, so that the plant's feed goes on sufficing."""
    return version.recipe.model_copy(update={"features": version.features})


def dataset_of(version: Version) -> str:
    """Return the id of the dataset that a version was fitted on."""
    if version.dataset is None:
        raise ConflictError(
            f"Version {version.version} of {version.name!r} was imported without its training rows. "
            "Fit the model here, from its log and lab sheet.",
            "no_training_rows",
        )
    return version.dataset
