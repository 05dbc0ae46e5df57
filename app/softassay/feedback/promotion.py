"""Which version of a model serves, and under which settings."""

from softassay.errors import ConflictError
from softassay.samples.checks import find_column
from softassay.schemas.audit import Author
from softassay.schemas.models import Model, ModelSettings, Version
from softassay.store import models, versions
from softassay.store.database import Database
from softassay.tables.columns import Column


def promote(database: Database, author: Author, name: str, number: int | None) -> Model:
    """Put a version in service once it has proved that it loads. None takes the model out of service."""
    if number is not None:
        with database.read() as connection:
            versions.sensor(connection, versions.finished(connection, name, number))
    with database.write(models.LOCK) as connection:
        if number is not None:
            version = versions.finished(connection, name, number)
            if serving := models.get(connection, name).active_version:
                _check_unit(versions.get(connection, name, serving), version)
        models.activate(connection, author, name, number)
        return models.get(connection, name)


def configure(database: Database, author: Author, name: str, settings: ModelSettings) -> Model:
    """Replace a model's settings. A limit on a tag that the model does not use is taken for a typo."""
    with database.write(models.LOCK) as connection:
        model = models.get(connection, name)
        if added := settings.tag_limits.keys() - model.settings.tag_limits.keys():
            version = versions.finished(connection, name, model.active_version or model.latest_version or 1)
            numbers = [Column(name=tag.name, kind="number") for tag in version.tags if not tag.categories]
            for tag in added:
                find_column(numbers, tag, "tag_limits", "the model's set of number tags")
        models.configure(connection, author, name, settings)
    return model.model_copy(update={"settings": settings})


def _check_unit(serving: Version, version: Version) -> None:
    """A control system reads the bare number, so its unit must not change unnoticed."""
    if serving.unit and version.unit and serving.unit != version.unit:
        raise ConflictError(
            f"Version {version.version} estimates in {version.unit!r}, but the version in service in "
            f"{serving.unit!r}. If the control system is ready for that, take the model out of service "
            f"first (DELETE /models/{version.name}/active), and promote again."
        )
