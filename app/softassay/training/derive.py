"""Versions that need no fit: another λ for a stored version, and a version moved between services."""

import io
import zipfile
import zlib

from pydantic import BaseModel, ValidationError

from softassay.errors import InvalidInputError
from softassay.schemas.audit import Author
from softassay.schemas.models import Fitted, Origin, Outcome, Recipe, Version
from softassay.schemas.training_set import Preparation
from softassay.signals.records import Window
from softassay.store import models, versions
from softassay.store.database import Database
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


def with_lambda(database: Database, author: Author, name: str, number: int, tradeoff: float) -> Version:
    """Add a version that takes another row of a stored version's λ table."""
    with database.read() as connection:
        source = versions.finished(connection, name, number)
        sensor = versions.sensor(connection, source)
    recipe = source.recipe.model_copy(update={"options": source.recipe.options | {"lambda": tradeoff}})
    fitted = package(sensor.with_tradeoff(tradeoff), source)
    return _add(database, author, name, source.dataset, recipe, "lambda", fitted)


def export(database: Database, name: str, number: int) -> bytes:
    """Return a version as one zip file of JSON and arrays."""
    with database.read() as connection:
        version = versions.finished(connection, name, number)
        model = versions.artifact(connection, version)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(_MANIFEST, _Manifest.model_validate(version, from_attributes=True).model_dump_json())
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
    return _add(database, author, name, None, recipe, "import", package(sensor, source))


def _member(archive: zipfile.ZipFile, name: str, most: int) -> bytes:
    entry = archive.getinfo(name)
    if entry.file_size > most or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(name)
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)


def _add(
    database: Database,
    author: Author,
    name: str,
    dataset: str | None,
    recipe: Recipe,
    origin: Origin,
    fitted: Fitted,
) -> Version:
    with database.write(models.LOCK) as connection:
        version = versions.add(connection, author, name, dataset, recipe, origin)
        versions.complete(connection, version.job, fitted)
        return versions.get(connection, name, version.version)
