"""A model's versions, with their fitted arrays and λ tables."""

import hashlib
import uuid
from dataclasses import asdict
from typing import Any
from weakref import WeakValueDictionary

import sqlalchemy as sa

from softassay.errors import ConflictError, NotFoundError
from softassay.schemas.audit import Author
from softassay.schemas.models import UNFINISHED, Fitted, Origin, Recipe, Status, Version
from softassay.schemas.pages import Page, Paging
from softassay.store import audit, jobs, models, schema
from softassay.store.pages import page_of
from softassay.store.schema import lambda_rows, versions
from softassay_models.artifact.file import loads
from softassay_models.ensemble.pool import Candidate, Member
from softassay_models.errors import ArtifactError
from softassay_models.sensor.fitted import Sensor

_VERSIONS = sa.select(
    *(column for column in versions.c if column.name != "artifact"), schema.models.c.active_version
).select_from(versions.join(schema.models))
# A sensor never changes, so copies of one, and each new load of one that serves, share it.
_IN_MEMORY = WeakValueDictionary[bytes, Sensor]()


def add(
    connection: sa.Connection,
    author: Author,
    name: str,
    dataset: str | None,
    recipe: Recipe,
    origin: Origin,
    updates: int | None = None,
) -> Version:
    """Add a version that is yet to be completed."""
    number = models.next_number(connection, name)
    connection.execute(
        versions.insert().values(
            id=uuid.uuid4().hex,
            model=name,
            number=number,
            dataset=dataset,
            origin=origin,
            updates=updates,
            status="queued",
            recipe=recipe.model_dump(mode="json"),
        )
    )
    audit.record(connection, author, "version_created", name, number, origin=origin, dataset=dataset)
    return get(connection, name, number)


def complete(connection: sa.Connection, version_id: str, fitted: Fitted) -> bool:
    """Store the model, its λ table and the job's success. False means that the job had already ended."""
    row = connection.execute(
        jobs.change(
            version_id,
            status="succeeded",
            progress=1.0,
            finished=schema.now(),
            outcome=fitted.outcome.model_dump(mode="json"),
            artifact=fitted.artifact,
        ).returning(versions.c.model)
    ).first()
    if row is None:
        return False
    connection.execute(
        lambda_rows.insert(),
        [
            {"version": version_id, "position": at, **asdict(each)}
            for at, each in enumerate(fitted.candidates)
        ],
    )
    models.activate_first(connection, row.model)
    return True


def get(connection: sa.Connection, name: str, number: int) -> Version:
    """Return one version."""
    row = connection.execute(_VERSIONS.where(versions.c.model == name, versions.c.number == number)).first()
    if row is None:
        models.get(connection, name)
        raise NotFoundError(f"Model {name!r} has no version {number}.", "no_version", model=name)
    return _version(row)


def of_job(connection: sa.Connection, job: str) -> Version:
    """Return the version that a job fits."""
    state = jobs.get(connection, job)
    return get(connection, state.model or "", state.version or 0)


def automatic(connection: sa.Connection, name: str) -> dict[int, Status]:
    """Return the status of each version that upkeep made, by its number, newest first."""
    query = sa.select(versions.c.number, versions.c.status).order_by(versions.c.number.desc())
    rows = connection.execute(query.where(versions.c.model == name, versions.c.origin == "upkeep"))
    return {row.number: row.status for row in rows}


def finished(connection: sa.Connection, name: str, number: int) -> Version:
    """Return a version that holds a fitted model."""
    version = get(connection, name, number)
    if version.status != "succeeded":
        raise ConflictError(
            f"Version {number} of {name!r} holds no model: its fit has the status {version.status!r}.",
            "not_fitted",
            job=version.job,
        )
    return version


def latest_finished(connection: sa.Connection, name: str) -> int:
    """Return the number of a model's latest version that holds a fitted model."""
    own = versions.c.model == name, versions.c.status == "succeeded"
    number: int | None = connection.scalar(sa.select(sa.func.max(versions.c.number)).where(*own))
    if number is None:
        raise ConflictError(f"Model {name!r} has no fitted version.", "not_fitted")
    return number


def listing(connection: sa.Connection, name: str, paging: Paging) -> Page[Version]:
    """List a model's versions, newest first."""
    models.get(connection, name)
    query = _VERSIONS.where(versions.c.model == name).order_by(versions.c.number.desc())
    return page_of(connection, query, paging, _version)


def artifact(connection: sa.Connection, version: Version) -> bytes:
    """Return the fitted model's bytes."""
    data: bytes | None = connection.scalar(sa.select(versions.c.artifact).where(versions.c.id == version.job))
    if data is None:
        raise NotFoundError(
            f"Version {version.version} of {version.name!r} has been deleted.",
            "no_version",
            model=version.name,
        )
    return data


def sensor(connection: sa.Connection, version: Version) -> Sensor:
    """Load the fitted model, which must reproduce the check values stored with it."""
    data = artifact(connection, version)
    digest = hashlib.sha256(data).digest()
    try:
        return _IN_MEMORY.get(digest) or _IN_MEMORY.setdefault(digest, loads(data))
    except ArtifactError as error:
        raise ConflictError(
            f"Version {version.version} of {version.name!r} cannot be loaded. {error}", "unloadable"
        ) from error


def candidates(connection: sa.Connection, version: Version) -> list[Candidate]:
    """Return the rows of the λ table, which hold for any λ."""
    query = lambda_rows.select().where(lambda_rows.c.version == version.job).order_by(lambda_rows.c.position)
    return [
        Candidate(row.rmse, row.complexity, tuple(Member(**member) for member in row.members))
        for row in connection.execute(query)
    ]


def delete(connection: sa.Connection, author: Author, name: str, number: int) -> None:
    """Remove a version that neither serves nor is being fitted."""
    version = get(connection, name, number)
    if version.active:
        raise ConflictError(
            f"Version {number} of {name!r} is in service. Promote another one first.", "version_in_service"
        )
    if version.status in UNFINISHED:
        raise ConflictError(f"Version {number} of {name!r} is being fitted.", "being_fitted", job=version.job)
    connection.execute(versions.delete().where(versions.c.id == version.job))
    audit.record(connection, author, "version_deleted", name, number)


def _version(row: Any) -> Version:
    recipe = Recipe.model_validate(row.recipe)
    return Version(
        name=row.model,
        version=row.number,
        job=row.id,
        status=row.status,
        error=row.error,
        active=row.number == row.active_version,
        origin=row.origin,
        updates=row.updates,
        dataset=row.dataset,
        created=row.created,
        recipe=recipe,
        **recipe.model_dump(include={"method", "task", "target", "unit", "limit"}),
        **(row.outcome or {}),
    )
