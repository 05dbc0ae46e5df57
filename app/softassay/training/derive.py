"""Versions that need no fit: another λ for a stored version, and a version moved between services."""

import io
import zipfile
import zlib
from pathlib import Path

import sqlalchemy as sa
from pydantic import BaseModel, ValidationError

from softassay.errors import ConflictError, Fix, InvalidInputError
from softassay.schemas.audit import Author
from softassay.schemas.models import Fitted, Imported, ModelSettings, Origin, Outcome, Recipe, Version
from softassay.schemas.training_set import Preparation
from softassay.serving.windows import window_of
from softassay.settings import Settings
from softassay.signals.records import Window
from softassay.signals.tag_map import feeds_of
from softassay.store import models, versions
from softassay.store.database import Database, database_of
from softassay.tables.options import Censored, Scheme
from softassay.training.outcome import package
from softassay.wording import listed
from softassay_models import artifact

_MANIFEST, _MODEL = "version.json", "model.npz"
_MOST_MANIFEST_BYTES = 2**24


class _Manifest(BaseModel):
    """What an export holds beside the fitted model. All else is worked out again from the model."""

    recipe: Recipe
    preparation: Preparation | None
    window: Window | None
    censored: Censored = "half"
    teq: Scheme | None = None
    oxygen_reference: float | None = None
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
    read = window_of(version, settings).read_by(version.features)
    limits = {tag: each for tag, each in settings.tag_limits.items() if tag in read}
    manifest = _Manifest(
        **dict(version), settings=settings.model_copy(update={"tag_limits": limits, "upkeep": "fixed"})
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(_MANIFEST, manifest.model_dump_json())
        archive.writestr(_MODEL, model)
    return buffer.getvalue()


def import_(
    database: Database, author: Author, name: str, data: bytes, reads_line: str | None = None
) -> Imported:
    """Add an exported version under `name`. `reads_line` says whose readings it takes; "" keeps that."""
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
        own = models.get(connection, name).settings
        # A new model takes the export's settings. Any other only gains the limits that it lacks.
        settings = (manifest.settings if version.version == 1 else own).model_copy(
            update={"tag_limits": manifest.settings.tag_limits | own.tag_limits}
        )
        if reads_line is not None:
            line = reads_line or settings.reads_line
            settings = settings.model_copy(update={"reads_line": line, "tags_confirmed": True})
        settings, notes = _whose_tags(connection, version, settings, reads_line is not None)
        if settings != own:
            models.configure(connection, author, name, settings)
        return Imported(**dict(version), notes=notes)


def _whose_tags(
    connection: sa.Connection, version: Version, settings: ModelSettings, stated: bool
) -> tuple[ModelSettings, list[str]]:
    """Say what an import will read. Unless that was `stated`, it must not pass for another line's sensor."""
    tags, name = _plant_tags(version, settings), version.name
    names = listed(sorted({tag for _, tag in tags}))
    notes = [f"It reads {names}" + (f" of line {settings.reads_line!r}." if settings.reads_line else ".")]
    if stated:
        return settings, notes
    sharing, serves = [], False
    for each in models.in_service(connection):
        if each.id != version.job:
            serves |= each.name == name
            theirs = _plant_tags(versions.get(connection, each.name, each.version), each.settings)
            sharing += [each.name] if len(tags & theirs) > len(tags) / 2 else []
    if not sharing or name in sharing:
        return settings, notes
    cause = f"These are the tags of {listed(sharing)}."
    if serves:
        fix = Fix("same_tags", "true", say="Map this model's inputs to its own tags first, or give {}.")
        raise ConflictError(f"{notes[0]} {cause}", "whose_tags", fix, model=name)
    notes.append(f"{cause} Its live estimate is uncertain until its tags are mapped or confirmed.")
    return settings.model_copy(update={"tags_confirmed": False}), notes


def _plant_tags(version: Version, settings: ModelSettings) -> set[tuple[str, str]]:
    """Return each line and plant tag that feeds an input today."""
    tag_map = window_of(version, settings).tag_map
    lines = version.lines or [settings.reads_line]
    return {(line, feeds_of(tag, tag_map, line)[-1].tag) for line in lines for tag in version.features}


def import_file(
    settings: Settings, author: Author, name: str, path: Path, reads_line: str | None
) -> Imported:
    """Import in a child process, since a large model takes several times its size to check."""
    return import_(database_of(settings), author, name, path.read_bytes(), reads_line)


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
