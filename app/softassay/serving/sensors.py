"""The versions in service, held in memory and kept in step with the store."""

import asyncio
import logging
import sys
import threading
from collections.abc import Mapping
from functools import lru_cache

import sqlalchemy as sa

from softassay.errors import ConflictError, NotFoundError, SoftassayError, UnavailableError
from softassay.schemas.models import InService, Version
from softassay.serving.served import Served
from softassay.signals.lines import choose_line, lines_in_service
from softassay.signals.records import MOST_SHARED_TAGS, TagRhythm
from softassay.store import audit, models, versions
from softassay.store.database import Database
from softassay_models.sensor.fitted import Sensor

log = logging.getLogger(__name__)

_MOST_PINNED = 32


class Sensors:
    """Answers from memory. A new version is loaded and checked before the old one is let go.

    `active` holds the live sensors by their keys: one for a model, or one for each of its lines.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._refreshing = threading.Lock()
        self._revision = -1
        self._loaded: dict[str, InService] = {}
        self._pinned: dict[tuple[str, int], Served] = {}
        # These are replaced whole, never changed, so readers need no lock.
        self.by_model: Mapping[str, Served] = {}
        self.active: Mapping[str, Served] = {}
        self.unloadable: Mapping[str, str] = {}

    async def get(self, name: str, number: int | None = None) -> Served:
        """Return the active version or the one numbered. Only a miss goes to the database."""
        served = self.by_model.get(name)
        if number is not None and (served is None or served.version.version != number):
            served = self._pinned.get((name, number))
        return served or await asyncio.to_thread(self._find, name, number)

    def load(self, name: str, number: int) -> Served:
        """Load any finished version from the store."""
        with self._database.read() as connection:
            version = versions.finished(connection, name, number)
            sensor, settings = versions.sensor(connection, version), models.get(connection, name).settings
        return Served(_without_copies(version, sensor), sensor, settings)

    def refresh(self) -> None:
        """Follow promotions, rollbacks, deletions and changed settings, whichever process made them."""
        with self._refreshing:
            with self._database.read() as connection:
                revision = audit.revision(connection)
                if revision == self._revision:
                    return
                wanted = {each.name: each for each in models.in_service(connection)}
            active = {name: served for name, served in self.by_model.items() if name in wanted}
            loaded = {name: self._loaded[name] for name in active}
            unloadable = {}
            for name, state in wanted.items():
                if loaded.get(name) == state:
                    continue
                try:
                    served = self.load(name, state.version)
                    served.each_line()
                    active[name], loaded[name] = served, state
                except (ConflictError, NotFoundError) as error:
                    log.error("%s", error)
                    unloadable[name] = str(error)
                except UnavailableError:
                    raise
                except Exception:
                    # One damaged version must not keep the other models from loading.
                    unloadable[name] = f"Version {state.version} of {name!r} cannot be loaded; see the log."
                    log.exception("%s", unloadable[name])
            self.active = {each.key: each for served in active.values() for each in served.each_line()}
            self.by_model, self.unloadable, self._loaded = active, unloadable, loaded
            self._pinned, self._revision = {}, revision

    def _find(self, name: str, number: int | None) -> Served:
        self.refresh()
        if number is not None:
            with self._refreshing:
                served = self.load(name, number)
                self._pinned = dict([*self._pinned.items(), ((name, number), served)][-_MOST_PINNED:])
            return served
        if name in self.by_model:
            return self.by_model[name]
        raise self._absence(name)

    def _absence(self, name: str) -> SoftassayError:
        if name in self.unloadable:
            return UnavailableError(f"{self.unloadable[name]} Promote another version.")
        with self._database.read() as connection:
            models.get(connection, name)
        return ConflictError(f"Model {name!r} has no version in service.", "not_in_service", model=name)


def _without_copies(version: Version, sensor: Sensor) -> Version:
    """Keep once what the version and its sensor both hold, and the rhythms that sensors of one log share."""
    shared: dict[str, object] = {"tags": list(sensor.tags), "statistics": list(sensor.statistics)}
    if window := version.window:
        rhythms = {sys.intern(tag): _first_like(rhythm) for tag, rhythm in window.tags.items()}
        shared["window"] = window.model_copy(update={"tags": rhythms})
    return version.model_copy(update=shared)


@lru_cache(maxsize=MOST_SHARED_TAGS)
def _first_like(rhythm: TagRhythm) -> TagRhythm:
    return rhythm


def line_in(connection: sa.Connection, name: str, line: str) -> str:
    """Check the line of a question about a model's past, which needs no version in service."""
    model, fitted = models.get(connection, name), []
    if number := model.active_version or model.latest_version:
        fitted = versions.get(connection, name, number).lines
    return choose_line(name, line, lines_in_service(fitted, model.settings.lines), model.settings.reads_line)
