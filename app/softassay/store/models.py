"""Named models: which version serves, and the settings that outlast versions."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from softassay.errors import ConflictError, NotFoundError
from softassay.schemas.audit import Author
from softassay.schemas.models import UNFINISHED, InService, Model, ModelSettings
from softassay.schemas.pages import Page, Paging
from softassay.store import audit
from softassay.store.pages import page_of
from softassay.store.schema import UtcTime, models, now, versions

# Every transaction that adds, promotes or deletes models or versions holds this lock.
LOCK = "models"

_ACTIVE = (versions.c.model == models.c.name) & (versions.c.number == models.c.active_version)
_LATEST = sa.select(sa.func.max(versions.c.number)).where(versions.c.model == models.c.name).correlate(models)
_MODELS = sa.select(models, _LATEST.scalar_subquery().label("latest_version")).order_by(models.c.name)


def get(connection: sa.Connection, name: str) -> Model:
    """Return one model."""
    row = connection.execute(_MODELS.where(models.c.name == name)).first()
    if row is None:
        raise NotFoundError(f"There is no model named {name[:100]!r}.", "no_model")
    return Model.model_validate(row)


def listing(connection: sa.Connection, paging: Paging) -> Page[Model]:
    """List models by name."""
    return page_of(connection, _MODELS, paging, Model.model_validate)


def in_service(connection: sa.Connection) -> list[InService]:
    """List the models that have an active version."""
    query = sa.select(models.c.name, versions.c.number.label("version"), versions.c.id, models.c.settings)
    rows = connection.execute(query.select_from(models.join(versions, _ACTIVE)))
    return [InService.model_validate(row) for row in rows]


def next_number(connection: sa.Connection, name: str) -> int:
    """Take the model's next version number, creating the model if it is new."""
    last = connection.scalar(sa.select(models.c.last_version).where(models.c.name == name))
    if last is None:
        connection.execute(models.insert().values(name=name))
    number: int = (last or 0) + 1
    _update(connection, name, last_version=number)
    return number


def activate_first(connection: sa.Connection, name: str) -> None:
    """If no version ever served, put the first successful one in service once all before it have ended."""
    if connection.scalar(sa.select(models.c.has_served).where(models.c.name == name)):
        return
    hopeful = (versions.c.model == name) & versions.c.status.in_([*UNFINISHED, "succeeded"])
    query = sa.select(versions.c.number, versions.c.status).where(hopeful).order_by(versions.c.number)
    first = connection.execute(query).first()
    if first and first.status == "succeeded":
        activate(connection, Author("softassay", "The first version activates itself."), name, first.number)


def activate(
    connection: sa.Connection, author: Author, name: str, number: int | None, notes: Sequence[str] = ()
) -> None:
    """Make a version the one that serves or, with None, take the model out of service."""
    previous = get(connection, name).active_version
    if number == previous:
        return
    action = "retired" if number is None else "promoted" if number > (previous or 0) else "rolled_back"
    _update(connection, name, active_version=number, has_served=True)
    audit.record(connection, author, action, name, number, previous=previous, notes=" ".join(notes) or None)


def configure(connection: sa.Connection, author: Author, name: str, settings: ModelSettings) -> None:
    """Replace a model's settings."""
    before, after = get(connection, name).settings.model_dump(mode="json"), settings.model_dump(mode="json")
    _update(connection, name, settings=after)
    audit.record(connection, author, "settings_changed", name, before=before, after=after)
    note_change(connection, name)


def note_change(connection: sa.Connection, name: str) -> None:
    """If a model is under automatic upkeep, have that look at it soon."""
    if get(connection, name).settings.upkeep == "auto":
        present = now()
        first = sa.func.coalesce(models.c.first_changed, sa.literal(present, UtcTime))
        _update(connection, name, first_changed=first, last_changed=present)


def due(connection: sa.Connection, quiet: timedelta, longest: timedelta) -> list[str]:
    """List the models whose noted changes have ceased for `quiet`, or began `longest` ago."""
    waited = (models.c.last_changed <= now() - quiet) | (models.c.first_changed <= now() - longest)
    return list(connection.scalars(sa.select(models.c.name).where(waited)))


def forget_changes(connection: sa.Connection, name: str) -> None:
    """Note that upkeep has looked at a model."""
    _update(connection, name, first_changed=None, last_changed=None)


def delete(connection: sa.Connection, author: Author, name: str) -> None:
    """Remove a model that is out of service, with its versions and history."""
    if get(connection, name).active_version is not None:
        raise ConflictError(f"Model {name!r} is in service.", "model_in_service", model=name)
    fits = sa.select(versions.c.number, versions.c.id).where(versions.c.status.in_(UNFINISHED))
    if fit := connection.execute(fits.where(versions.c.model == name)).first():
        raise ConflictError(f"Version {fit.number} of {name!r} is being fitted.", "being_fitted", job=fit.id)
    connection.execute(models.delete().where(models.c.name == name))
    audit.record(connection, author, "model_deleted", name)


def _update(connection: sa.Connection, name: str, /, **values: Any) -> None:
    connection.execute(models.update().where(models.c.name == name).values(**values))
