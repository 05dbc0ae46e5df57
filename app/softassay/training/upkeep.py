"""New versions that follow a model's ledger: when a user asks, or under `auto` by themselves.

A change to the ledger leaves a note on its model, in the same transaction. The worker answers the notes, so
a crash loses none and a burst of changes makes one version.
"""

from datetime import timedelta

import sqlalchemy as sa

from softassay.errors import ConflictError
from softassay.feedback import promotion
from softassay.feedback.ledger import Ledger, dataset_of
from softassay.feedback.sheet import POSTED_COLUMN
from softassay.schemas.audit import Author
from softassay.schemas.models import UNFINISHED, Fitted, Recipe, Version
from softassay.store import audit, models, versions
from softassay.store.database import Database
from softassay.training.queue import JobQueue

# Enough to roll back past a bad week of daily assays.
KEPT_VERSIONS = 10
# Results that never stop coming must not put the fit off for ever.
_LONGEST_WAIT = timedelta(minutes=2)
_UPKEEP = Author("softassay")


def retrain(database: Database, queue: JobQueue, author: Author, active: Version) -> Version:
    """Queue a whole new fit of the version in service. Like every fit, it follows the ledger."""
    dataset = dataset_of(active)
    with database.read() as connection:
        ledger = Ledger(connection, active)
    had_assays = (active.assays and active.assays.state) or POSTED_COLUMN in active.recipe.exclude
    if not (ledger.state or had_assays or ledger.with_status("accepted")):
        raise ConflictError(
            f"Model {active.name!r} has no new assay, correction or exclusion to learn from.",
            "nothing_new",
            model=active.name,
        )
    return queue.submit(author, active.name, dataset, recipe_after(active))


def recipe_after(version: Version) -> Recipe:
    """Return the recipe for a successor. It takes the same tags, so that the plant's feed still suffices."""
    return version.recipe.model_copy(update={"features": version.features})


def answer_changes(database: Database, queue: JobQueue, quiet_seconds: float) -> None:
    """Queue an update for each model under `auto` whose ledger has changed and then come to rest."""
    waits = timedelta(seconds=quiet_seconds), _LONGEST_WAIT
    with database.read() as connection:
        names = models.due(connection, *waits)
    for name in names:
        with database.write(models.LOCK) as connection:
            is_busy = not set(versions.automatic(connection, name).values()).isdisjoint(UNFINISHED)
            if is_busy or name not in models.due(connection, *waits):
                continue
            models.forget_changes(connection, name)
            model = models.get(connection, name)
            if model.settings.upkeep != "auto" or model.active_version is None:
                continue
            active = versions.get(connection, name, model.active_version)
            if active.dataset and Ledger(connection, active).state != (
                active.assays.state if active.assays else ""
            ):
                recipe = recipe_after(active)
                version = versions.add(
                    connection, _UPKEEP, name, active.dataset, recipe, "upkeep", active.version
                )
                queue.enqueue(connection, version.job)
                _thin_out(connection, name, active.version)


def complete(connection: sa.Connection, job: str, fitted: Fitted) -> None:
    """Store a fitted version. An automatic one goes into service if it passes the guards of a promotion."""
    if not versions.complete(connection, job, fitted):
        return
    version = versions.of_job(connection, job)
    model = models.get(connection, version.name)
    # A user who has meanwhile chosen another version, or ended `auto`, has the last word.
    if version.origin == "upkeep" and (model.settings.upkeep, model.active_version) == (
        "auto",
        version.updates,
    ):
        try:
            promotion.put_in_service(connection, _UPKEEP, model.name, version.version)
        except ConflictError as error:
            audit.record(
                connection, _UPKEEP, "promotion_refused", model.name, version.version, why=error.cause
            )


def _thin_out(connection: sa.Connection, name: str, active: int) -> None:
    """Delete the older automatic versions. What a user made stays."""
    for number in list(versions.automatic(connection, name))[KEPT_VERSIONS:]:
        if number != active:
            versions.delete(connection, _UPKEEP, name, number)
