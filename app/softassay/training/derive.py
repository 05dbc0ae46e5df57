"""Versions that need no fit: another λ for a stored version, and a version moved between services."""

import io
import zipfile
import zlib
from pathlib import Path

import sqlalchemy as sa
from pydantic import BaseModel, ValidationError

from softassay.errors import InvalidInputError
from softassay.schemas.audit import Author
from softassay.schemas.models import Fitted, ModelSettings, Origin, Outcome, Recipe, Version
from softassay.schemas.training_set import Preparation
from softassay.settings import Settings
from softassay.signals.records import Window
from softassay.store import models, versions
from softassay.store.database import Database, database_of
from softassay.tables.options import Censored
from softassay.training.outcome import package
from softassay_models import artifact

_MANIFEST, _MODEL = "version.json", "model.npz"
_MOST_MANIFEST_BYTES = 2**24


class _Manifest(BaseModel):
    """What an export holds beside the fitted model. All else is worked out again from the model."""

    recipe: Recipe
    preparation: Preparation | None
    window: Window | None
    censored: Censored = "half"
    fingerprint: str | None
    settings: ModelSettings = ModelSettings()


def with_lambda(database: Database, author: Author, name: str, number: int, tradeoff: float) -> Version:
    """Add a version that takes another row of a stored version's λ table."""
    with database.read() as connection:
        source = versions.finished(connection, name, number)
        sensor = versions.sensor(connection, source)
    recipe = source.recipe.model_copy(update={"options": source.recipe.options | {"lambda": tradeoff}})
    fitted = package(sensor.with_tradeoff(tradeoff), source.model_copy(update={"lineage": None}))
    with database.write(models.LOCK) as connection:
        return _add(connection, author, name, source.dataset, recipe, "lambda", fitted)


def export(database: Database, name: str, number: int) -> bytes:
    """Return a version as one zip file of JSON and arrays."""
    with database.read() as connection:
        version = versions.finished(connection, name, number)
        model = versions.artifact(connection, version)
        settings = models.get(connection, name).settings
    limits = {tag: each for tag, each in settings.tag_limits.items() if tag in version.features}
    manifest = _Manifest(
        **dict(version), settings=settings.model_copy(update={"tag_limits": limits, "upkeep": "fixed"})
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(_MANIFEST, manifest.model_dump_json())
        archive.writestr(_MODEL, model)
    return buffer.getvalue()


def import_(database: Database, author: Author, name: str, data: bytes) -> Version:
    """Add an exported version under `name`."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            manifest = _Manifest.model_validate_json(_member(archive, _MANIFEST, _MOST_MANIFEST_BYTES))
            model = _member(archive, _MODEL, artifact.MAX_BYTES)
    except ValidationError:
        raise InvalidInputError("The file's description is damaged or from a newer softassay.") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, ValueError, OverflowError):
        raise InvalidInputError("The file is damaged, or was not made by `softassay export`.") from None
    sensor = artifact.loads(model)
    recipe, window = manifest.recipe, manifest.window
    if (recipe.method, recipe.task) != (sensor.method, sensor.task) or (
        window is not None and any(tag.name not in window.tags for tag in sensor.tags)
    ):
        raise InvalidInputError("The file's description does not belong to the model in it. Export it again.")
    source = Outcome.model_validate(manifest, from_attributes=True)
    fitted = package(sensor, source)
    with database.write(models.LOCK) as connection:
        version = _add(connection, author, name, None, recipe, "import", fitted)
        _take_settings(connection, author, version, manifest.settings)
        return version


def _take_settings(
    connection: sa.Connection, author: Author, version: Version, brought: ModelSettings
) -> None:
    """A new model takes the export's settings. Any other only gains the limits that it lacks."""
    own = models.get(connection, version.name).settings
    limits = brought.tag_limits | own.tag_limits
    settings = (brought if version.version == 1 else own).model_copy(update={"tag_limits": limits})
    if settings != own:
        models.configure(connection, author, version.name, settings)


def import_file(settings: Settings, author: Author, name: str, path: Path) -> Version:
    """Import in a child process, since a large model takes several times its size to check."""
    return import_(database_of(settings), author, name, path.read_bytes())


def _member(archive: zipfile.ZipFile, name: str, most: int) -> bytes:
    entry = archive.getinfo(name)
    if entry.file_size > most or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(name)
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)


def _add(
    connection: sa.Connection,
    author: Author,
    name: str,
    dataset: str | None,
    recipe: Recipe,
    origin: Origin,
    fitted: Fitted,
) -> Version:
    version = versions.add(connection, author, name, dataset, recipe, origin)
    versions.complete(connection, version.job, fitted)
    return versions.get(connection, name, version.version)
