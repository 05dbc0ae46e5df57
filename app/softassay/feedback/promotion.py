"""Which version of a model serves, and under which settings."""

from collections.abc import Iterable

import sqlalchemy as sa

from softassay.errors import ConflictError, Fix
from softassay.feedback import verdicts
from softassay.feedback.ledger import dataset_of
from softassay.schemas.audit import Author
from softassay.schemas.models import Model, ModelSettings, Promoted, Version
from softassay.schemas.verdict import Verdict
from softassay.serving.settings import check_settings
from softassay.signals.lines import find_line, lines_in_service
from softassay.store import assays, audit, models, versions
from softassay.store.database import Database


def promote(database: Database, author: Author, name: str, number: int | None) -> Promoted:
    """Put a version in service once it has proved that it loads. None takes the model out of service."""
    if number is not None:
        with database.read() as connection:
            versions.sensor(connection, versions.finished(connection, name, number))
    with database.write(models.LOCK) as connection:
        audit.refuse_stale(connection, author, name)
        notes = put_in_service(connection, author, name, number)
        return Promoted(**dict(models.get(connection, name)), notes=notes)


def put_in_service(connection: sa.Connection, author: Author, name: str, number: int | None) -> list[str]:
    """Pass the guards, change the version that serves, and return what else that changed. Hold the lock."""
    model, notes = models.get(connection, name), []
    version = None if number is None else versions.finished(connection, name, number)
    if version and model.active_version not in (None, number):
        serving = versions.get(connection, name, model.active_version or 0)
        check_meaning(serving, version)
        if not (author.reason or "").strip():
            check_skill(serving, assays.verdicts_of(connection, serving).values(), version)
        notes = _consequences(connection, serving, version)
    if version and not version.active and (cause := _end_of_auto(connection, model, version)):
        models.configure(connection, author, name, model.settings.model_copy(update={"upkeep": "fixed"}))
        notes.append(f"{cause} ends automatic upkeep: the version in service now stays fixed.")
    models.activate(connection, author, name, number, notes)
    verdicts.renew(connection, author, name)
    models.note_change(connection, name)
    return notes


def _end_of_auto(connection: sa.Connection, model: Model, version: Version) -> str | None:
    """Upkeep would undo a rollback within seconds, also one made while the model is out of service."""
    if model.settings.upkeep != "auto":
        return None
    if version.version < max([model.active_version or 0, *versions.automatic(connection, model.name)]):
        return "A rollback"
    return None if version.dataset else "A version without its training rows"


def check_meaning(serving: Version, version: Version) -> None:
    """A control system reads the bare number, so what it means must not change unnoticed."""
    if change := _change_of_meaning(serving, version):
        raise ConflictError(
            f"Version {version.version} does not mean what the version in service means: {change}. If the "
            "control system is ready for that, take the model out of service first, and promote again.",
            "other_meaning",
            model=version.name,
        )


def check_skill(serving: Version, judged: Iterable[Verdict], version: Version) -> None:
    """Refuse to put a version without skill in the place of one that has shown skill, then or since."""
    earned = (each.track.skill for each in judged if each.track)
    if not _has_skill(version) and (_has_skill(serving) or any(earned)):
        raise ConflictError(
            f"Version {version.version} has shown no skill, and the version in service has.",
            "reason_needed",
            Fix("reason", say="To promote it all the same, give a {}."),
        )


def _has_skill(version: Version) -> bool:
    """One line's skill counts, as it does in the verdicts on the version in service."""
    found = version.validation
    return bool(found and (found.skill or any(each.skill for each in (found.lines or {}).values())))


def _change_of_meaning(serving: Version, version: Version) -> str | None:
    if conflict := version.quantity.conflict_with(serving.quantity):
        return conflict
    if bool(version.lines) != bool(serving.lines):
        return "it has lines, and that has none" if version.lines else "it has no lines, and that has"
    if version.task != serving.task:
        return f"it is a {version.task}, and not a {serving.task}"
    for name, stated in (*serving.quantity, ("limit", serving.limit)):
        if stated is not None and (dict(version.quantity) | {"limit": version.limit})[name] is None:
            return f"it has no {name}, where that has {stated!r}"
    if serving.labels and version.limit != serving.limit:
        return f"its labels stand for a limit of {version.limit}, and not {serving.limit}"
    if serving.labels and not set(serving.labels) & set(version.labels or ()):
        return "it has none of that version's labels"
    return None


def _consequences(connection: sa.Connection, serving: Version, version: Version) -> list[str]:
    notes, biases = [], assays.biases_of(connection, version.name)
    for line, bias in biases.get(serving.version, {}).items():
        where = line and f" on line {line}"
        notes.append(
            f"This ends the bias update of version {serving.version}{where}, which added {bias.value:.3g}."
        )
    for line, bias in biases.get(version.version, {}).items():
        where = line and f" on line {line}"
        notes.append(
            f"Version {version.version} has a bias update of its own{where}, which adds {bias.value:.3g}."
        )
    lines = lines_in_service(version.lines, models.get(connection, version.name).settings.lines)
    notes += [f"Line {line} goes out of service." for line in serving.lines if not find_line(line, lines)]
    if serving.limit is not None and version.limit != serving.limit:
        notes.append(f"The limit changes from {serving.limit:g} to {version.limit:g}.")
    if version.recipe.level != serving.recipe.level:
        notes.append(
            f"The intervals' level changes from {serving.recipe.level:g} to {version.recipe.level:g}."
        )
    return notes


def configure(database: Database, author: Author, name: str, asked: ModelSettings) -> Model:
    """Change the settings that were sent; none restores the defaults."""
    with database.write(models.LOCK) as connection:
        audit.refuse_stale(connection, author, name)
        model = models.get(connection, name)
        sent = {field: getattr(asked, field) for field in asked.model_fields_set}
        settings = model.settings.model_copy(update=sent) if sent else asked
        if (settings.tag_map, settings.reads_line) != (model.settings.tag_map, model.settings.reads_line):
            settings = settings.model_copy(update={"tags_confirmed": True})
        if not sent:  # restoring the defaults does not say whose tags an import reads
            settings = settings.model_copy(update={"tags_confirmed": model.settings.tags_confirmed})
        if any(sent.get(field) for field in ("tag_limits", "levers", "lines", "tag_map", "reads_line")):
            number = model.active_version or model.latest_version or 1
            check_settings(settings, model.settings, versions.finished(connection, name, number))
        if settings.upkeep == "auto" and model.active_version:
            dataset_of(versions.get(connection, name, model.active_version))
        models.configure(connection, author, name, settings)
    return model.model_copy(update={"settings": settings})
