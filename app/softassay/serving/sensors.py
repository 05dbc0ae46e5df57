"""The versions in service, held in memory and kept in step with the store."""

import asyncio
import logging
import threading
from collections.abc import Mapping

from softassay.errors import ConflictError, NotFoundError, SoftassayError, UnavailableError
from softassay.samples.checks import find_column
from softassay.schemas.audit import Author
from softassay.schemas.models import InService, Model, ModelSettings, Version
from softassay.serving.served import Served
from softassay.store import audit, models, versions
from softassay.store.database import Database
from softassay.tables.columns import Column

log = logging.getLogger(__name__)

_MOST_PINNED = 32


class Sensors:
    """Answers from memory. A new version is loaded and checked before the old one is let go."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._refreshing = threading.Lock()
        self._revision = -1
        self._loaded: dict[str, InService] = {}
        self._pinned: dict[tuple[str, int], Served] = {}
        # Both are replaced whole, never changed, so readers need no lock.
        self.active: Mapping[str, Served] = {}
        self.unloadable: Mapping[str, str] = {}

    async def get(self, name: str, number: int | None = None) -> Served:
        """Return the active version or the one numbered. Only a miss goes to the database."""
        served = self.active.get(name)
        if number is not None and (served is None or served.version.version != number):
            served = self._pinned.get((name, number))
        return served or await asyncio.to_thread(self._find, name, number)

    def load(self, name: str, number: int) -> Served:
        """Load any finished version from the store."""
        with self._database.read() as connection:
            version = versions.finished(connection, name, number)
            return Served(
                version, versions.sensor(connection, version), models.get(connection, name).settings
            )

    def refresh(self) -> None:
        """Follow promotions, rollbacks, deletions and changed settings, whichever process made them."""
        with self._refreshing:
            with self._database.read() as connection:
                revision = audit.revision(connection)
                if revision == self._revision:
                    return
                wanted = {each.name: each for each in models.in_service(connection)}
            active = {name: served for name, served in self.active.items() if name in wanted}
            loaded = {name: self._loaded[name] for name in active}
            unloadable = {}
            for name, state in wanted.items():
                if loaded.get(name) == state:
                    continue
                try:
                    active[name], loaded[name] = self.load(name, state.version), state
                except (ConflictError, NotFoundError) as error:
                    log.error("%s", error)
                    unloadable[name] = str(error)
                except UnavailableError:
                    raise
                except Exception:
                    # One damaged version must not keep the other models from loading.
                    unloadable[name] = f"Version {state.version} of {name!r} cannot be loaded; see the log."
                    log.exception("%s", unloadable[name])
            self.active, self.unloadable, self._loaded = active, unloadable, loaded
            self._pinned, self._revision = {}, revision

    def promote(self, author: Author, name: str, number: int | None) -> Model:
        """Put a version in service once it has proved that it loads. None takes the model out of service."""
        if number is not None:
            self.load(name, number)
        with self._database.write(models.LOCK) as connection:
            if number is not None:
                version = versions.finished(connection, name, number)
                if serving := models.get(connection, name).active_version:
                    _check_unit(versions.get(connection, name, serving), version)
            models.activate(connection, author, name, number)
            model = models.get(connection, name)
        self.refresh()
        return model

    def configure(self, author: Author, name: str, settings: ModelSettings) -> Model:
        """Replace a model's settings. A limit on a tag that the model does not use is taken for a typo."""
        with self._database.write(models.LOCK) as connection:
            model = models.get(connection, name)
            if added := settings.tag_limits.keys() - model.settings.tag_limits.keys():
                version = versions.finished(
                    connection, name, model.active_version or model.latest_version or 1
                )
                numbers = [Column(name=tag.name, kind="number") for tag in version.tags if not tag.categories]
                for tag in added:
                    find_column(numbers, tag, "tag_limits", "the model's set of number tags")
            models.configure(connection, author, name, settings)
        self.refresh()
        return model.model_copy(update={"settings": settings})

    def _find(self, name: str, number: int | None) -> Served:
        self.refresh()
        if number is not None:
            with self._refreshing:
                served = self.load(name, number)
                self._pinned = dict([*self._pinned.items(), ((name, number), served)][-_MOST_PINNED:])
            return served
        if name in self.active:
            return self.active[name]
        raise self._absence(name)

    def _absence(self, name: str) -> SoftassayError:
        if name in self.unloadable:
            return UnavailableError(f"{self.unloadable[name]} Promote another version.")
        with self._database.read() as connection:
            models.get(connection, name)
        return ConflictError(
            f"Model {name!r} has no version in service. GET /models/{name}/versions shows how its fits "
            f"stand, and PUT /models/{name}/active promotes one."
        )


def _check_unit(serving: Version, version: Version) -> None:
    """A control system reads the bare number, so its unit must not change unnoticed."""
    if serving.unit and version.unit and serving.unit != version.unit:
        raise ConflictError(
            f"Version {version.version} estimates in {version.unit!r}, but the version in service in "
            f"{serving.unit!r}. If the control system is ready for that, take the model out of service "
            f"first (DELETE /models/{version.name}/active), and promote again."
        )
